import numpy as np
import pandas as pd
import pytest

from nightcast import backtest
from nightcast.backtesting.cross_validation import tuning_rows
from nightcast.backtesting.tuning import tune
from nightcast.backtesting.tuning_spaces import SPACES
from nightcast.config.load import load_job
from nightcast.config.model import ModelSpec
from nightcast.data.load import load
from nightcast.errors import InputError, NightcastError
from shops import shop_frame, shop_job

FRAME = shop_frame(160)
STIFF = ModelSpec(
    model="linear", params={"penalty": "ridge", "alpha": 1e7}, features={"rolling": False}
)


def search(job=None, spec=STIFF, frame=FRAME, trials=4, seconds=None):
    job = job or shop_job()
    return tune(job, spec, load(job, frame).data, trials=trials, seconds=seconds)


def outcomes(tuning):
    return [(trial.params, trial.score) for trial in tuning.trials]


@pytest.mark.parametrize(("metric", "best"), [("mae", min), ("r2", max)])
def test_the_search_starts_from_the_entry_and_improves_a_poor_one(metric, best, capfd):
    tuning = search(shop_job(metric=metric))
    assert [trial.number for trial in tuning.trials] == [0, 1, 2, 3]
    assert tuning.trials[0].params == STIFF.params
    assert tuning.best.score == best(trial.score for trial in tuning.trials)
    assert capfd.readouterr() == ("", "")

    stored = tuning.spec.model_dump(mode="json", exclude_unset=True)
    assert stored["features"] == {"rolling": False}
    board = backtest(shop_job(metric=metric, models=[STIFF, stored]), data=FRAME)
    assert [result.name for result in board.results] == ["linear-tuned", "linear"]


def test_the_origins_that_rank_the_result_do_not_move_the_search():
    first = backtest(shop_job(), data=FRAME, models=["naive"]).rows["origin"].min()

    def tripled_from(time):
        frame = FRAME.copy()
        frame.loc[frame["time"] >= time, ["sold", "online", "counter"]] *= 3
        return frame

    tuning = search()
    assert pd.Timestamp(tuning.seen_until) == first
    assert outcomes(search(frame=tripled_from(first))) == outcomes(tuning)
    assert outcomes(search(frame=tripled_from(first - pd.Timedelta(days=1)))) != outcomes(tuning)


def test_the_rows_of_a_table_either_tune_or_rank():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.random((200, 2)), columns=["x", "noise"]).eval("y = x + noise")
    frame = frame.drop(columns="noise")
    data = {"source": "rows.csv", "target": "y", "known": ["x"]}
    job = load_job({"name": "table", "data": data})
    seen, tuning = tuning_rows(load(job, frame).data), search(job, frame=frame)
    assert 70 < seen.sum() < 130
    assert outcomes(search(job, frame=frame[seen])) == outcomes(tuning)
    np.testing.assert_array_equal(tuning_rows(load(job, frame[50:]).data), seen[50:])

    board = backtest(job.model_copy(update={"models": (STIFF, tuning.spec)}), data=frame)
    for result in board.results:
        assert set(board.rows_of(result)["actual"]) == set(frame["y"][~seen])


def test_only_the_first_trial_starts_once_the_seconds_are_up():
    tuning = search(trials=50, seconds=0)
    assert len(tuning.trials) == 1
    assert tuning.spec.params == STIFF.params


def test_tuning_a_tuned_entry_keeps_its_name():
    assert search(spec=search(trials=1).spec, trials=1).spec.name == "linear-tuned"


@pytest.mark.parametrize("model", SPACES)
def test_a_model_takes_and_heeds_the_parameters_of_its_space(model):
    params = {n: d[0] if isinstance(d, tuple) else d.low for n, d in SPACES[model].items()}
    job = shop_job(models=[model, {"name": "lowest", "model": model, "params": params}])
    board = backtest(job, data=FRAME)
    assert board["lowest"].error is None
    assert board["lowest"].metrics["mae"] != board[model].metrics["mae"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"spec": ModelSpec(model="naive")}, "nothing to tune"),
        ({"job": shop_job(origins=19)}, "only data that the leaderboard does not score"),
        ({"job": shop_job(backtest={"method": "in_sample"})}, "rolling backtest"),
    ],
)
def test_a_search_that_cannot_be_honest_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        search(**arguments)


def test_an_entry_that_fails_as_given_is_reported():
    with pytest.raises(NightcastError, match=r"cannot be tuned.*criterion"):
        search(spec=ModelSpec(model="random_forest", params={"criterion": "none"}))
