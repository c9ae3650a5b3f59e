import pytest

from nightcast import backtest

SCORES = {
    "raw": (106.10, 141.96, 0.387),
    "raw-normal-equation": (106.45, 141.72, 0.398),
    "raw-absolute-loss": (101.14, 147.69, 0.337),
    "temperature": (125.52, 165.86, 0.164),
    "hour": (88.10, 128.07, 0.502),
    "all": (75.27, 101.63, 0.686),
    "trimmed": (75.61, 102.51, 0.681),
    "most-trimmed": (77.37, 105.57, 0.661),
    "final": (82.44, 114.41, 0.602),
    "slope-and-memory": (41.49, 60.42, 0.889),
    "polynomial": (35.20, 51.24, 0.919),
    "polynomial-reduced": (54.69, 76.91, 0.818),
}
TREES = {"boosting": 0.793, "boosting-reduced": 0.731, "forest": 0.925, "forest-reduced": 0.820}
# The two rolling forests have no published figure, and would double the time of this module.
ROLLING = ["polynomial", "polynomial-reduced", "boosting", "boosting-reduced"]


@pytest.fixture(scope="module")
def board(study):
    names = [*SCORES, *TREES, *(f"{name}-rolling" for name in ROLLING)]
    return backtest(study("bike-ablation"), models=names)


def assert_scores(result, mae, rmse, r2):
    assert [result.metrics["mae"], result.metrics["rmse"]] == pytest.approx([mae, rmse], rel=0.005)
    assert result.metrics["r2"] == pytest.approx(r2, abs=0.005)


@pytest.mark.parametrize("name", SCORES)
def test_the_linear_and_polynomial_scores(board, name):
    assert_scores(board[name], *SCORES[name])
    assert board[name].method.optimistic in {"in-sample", "shuffled"}
    assert board[name].findings.warnings == ()


@pytest.mark.parametrize("name", TREES)
def test_the_trees_scores(board, name):
    assert board[name].metrics["r2"] == pytest.approx(TREES[name], abs=0.01)


@pytest.mark.parametrize("name", ROLLING)
def test_shuffling_flatters_and_the_honest_score_ranks_first(board, name):
    shuffled, rolling = board[name], board[f"{name}-rolling"]
    assert (shuffled.method.optimistic, rolling.method.optimistic) == ("shuffled", None)
    assert rolling.metrics["rmse"] > 1.2 * shuffled.metrics["rmse"]
    assert board.results.index(rolling) < board.results.index(shuffled)


def test_lags_are_of_the_true_previous_hours(board):
    assert len(board["slope-and-memory"].forecast) == 17_228


def test_one_hot_weights_are_on_the_target_s_scale(board):
    assert board["all"].findings.tables["coefficients"]["unscaled"].abs().max() < 400


def test_batch_descent_reaches_least_squares(board, study):
    job = study("bike-ablation")
    exact = board["raw"].spec.model_copy(update={"params": {"solver": "normal"}})
    best = backtest(job.model_copy(update={"models": (exact,)}))["raw"].metrics["rmse"]
    assert board["raw"].metrics["rmse"] == pytest.approx(best, rel=1e-4)


def test_the_source_s_own_copy_runs_as_a_plain_table(public_data):
    codes = ["season", "yr", "mnth", "hr", "holiday", "workingday", "weathersit", "dayOfWeek"]
    data = {
        "source": str(public_data("Bike Rental UCI dataset.csv")),
        "target": "demand",
        "known": ["temp", "hum", "windspeed", *codes],
        "categorical": codes,
    }
    scoring = {"method": "in_sample", "clip": False}
    board = backtest({"name": "copy", "data": data, "backtest": scoring, "models": ["linear"]})
    assert_scores(board["linear"], *SCORES["all"])
