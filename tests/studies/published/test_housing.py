import pytest

from nightcast import backtest


@pytest.fixture(scope="module")
def board(study):
    return backtest(study("housing"))


@pytest.mark.parametrize(
    ("name", "mae", "rmse"), [("rooms", 4.321, 6.642), ("linear", 3.657, 5.223)]
)
def test_the_published_scores(board, name, mae, rmse):
    scores = board[name].metrics
    assert [scores["mae"], scores["rmse"]] == pytest.approx([mae, rmse], abs=0.001)


def test_lasso_zeroes_a_weight_and_no_model_sees_column_b(board):
    weights = board["lasso"].findings.tables["coefficients"].set_index("feature")["scaled"]
    assert len(weights) == 1 + 12
    assert "b" not in weights
    assert (weights == 0).any()
