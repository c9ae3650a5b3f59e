import pytest

from nightcast import backtest

SQUARED = [502.6995, -69.8062, -13.1461, 2.5088, -11.7908], 3.625, 4.557, 0.929
ABSOLUTE = [504.09, -71.91, -13.00, 1.38, -11.74], 3.613, 4.574, 0.928


@pytest.fixture(scope="module")
def board(study):
    return backtest(study("powerplant"))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("normal-equation", SQUARED),
        ("batch-descent", SQUARED),
        ("stochastic-descent", SQUARED),
        ("absolute-loss", ABSOLUTE),
    ],
)
def test_each_solver_gives_the_published_fit(board, name, expected):
    (weights, mae, rmse, r2), result = expected, board[name]
    table = result.findings.tables["coefficients"]
    assert list(table["feature"]) == ["intercept", "AT", "V", "AP", "RH"]
    assert list(table["scaled"]) == pytest.approx(weights, abs=0.02)
    assert [result.metrics["mae"], result.metrics["rmse"]] == pytest.approx([mae, rmse], rel=0.005)
    assert result.metrics["r2"] == pytest.approx(r2, abs=0.005)
    assert (result.method.optimistic, result.findings.warnings) == ("in-sample", ())


@pytest.mark.parametrize(
    ("name", "rmse", "deviation", "rows", "label"),
    [
        ("forest-with-copies", 0.34, 0.023, 47_840 / 5, "copies leak"),
        ("forest-distinct-rows", 3.33, 0.012, 9_527, None),
    ],
)
def test_the_forests_are_within_the_spread_over_seeds(board, name, rmse, deviation, rows, label):
    """The reference gives no seed. `deviation` is the standard deviation over seeds 0 to 5."""
    assert board[name].metrics["rmse"] == pytest.approx(rmse, abs=3 * deviation)
    assert (len(board[name].forecast), board[name].method.optimistic) == (rows, label)


def test_xgboost_keeps_its_own_score(board):
    """The mean and deviation over seeds 0 to 5. The reference's 3.23 has unknown settings."""
    assert board["xgboost"].metrics["rmse"] == pytest.approx(3.282, abs=3 * 0.0022)
    assert (len(board["xgboost"].forecast), board["xgboost"].method.optimistic) == (47_840, None)


def test_the_winner_is_under_3_2_by_5x2_cross_validation(board):
    assert board.rows["origin"].nunique() == 10
    assert board.promotable[0].metrics["rmse"] <= 3.2
