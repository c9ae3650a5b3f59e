import pytest

from nightcast.backtesting.local import backtest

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
    ("name", "rmse", "rows", "label"),
    [
        ("forest-with-copies", 0.34, 47_840 / 5, "copies leak"),
        ("forest-distinct-rows", 3.33, 9_527, None),
        ("xgboost", 3.23, 47_840, None),
    ],
)
def test_trees_score_as_reported(board, name, rmse, rows, label):
    """The seeds and settings behind these three figures are unknown, hence the wider margin."""
    assert board[name].metrics["rmse"] == pytest.approx(rmse, abs=0.06)
    assert (len(board[name].forecast), board[name].method.optimistic) == (rows, label)


def test_the_winner_is_under_3_2_by_5x2_cross_validation(board):
    assert board.rows["origin"].nunique() == 10
    assert board.contenders[0].metrics["rmse"] <= 3.2
