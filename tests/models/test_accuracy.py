"""The default models' accuracy on the embedded sample."""

import numpy as np
import pytest

import nightcast

# MAE's mean and standard deviation over seeds 0 to 5. A new library version may draw other random
# numbers, which acts like a new seed, so three deviations are allowed.
MAE = {
    "ensemble": (24.383, 0.142),
    "hybrid": (24.516, 0.095),
    "xgboost": (26.354, 0.152),
    "autoregressive": (27.407, 0.383),
    "gbr": (28.873, 0.398),
    "random_forest": (29.665, 0.084),
    "polynomial": (31.203, 0),
    "linear": (31.324, 0),
    "naive": (48.380, 0),
}


@pytest.fixture(scope="module")
def board():
    return nightcast.backtest("bikes")


def test_these_are_the_default_models(board):
    assert set(board.scores()["model"]) == set(MAE)


@pytest.mark.parametrize("name", MAE)
def test_the_mae_is_unchanged(board, name):
    mean, deviation = MAE[name]
    assert board[name].metrics["mae"] == pytest.approx(mean, abs=3 * deviation + 0.001)


@pytest.mark.parametrize("name", MAE)
def test_intervals_cover_80_percent(board, name):
    """A day's errors are correlated, so the standard error is taken over days."""
    rows = board.forecasts(name)
    by_day = rows["actual"].between(rows["lower"], rows["upper"]).groupby(rows["origin"]).mean()
    assert by_day.mean() == pytest.approx(0.8, abs=3 * by_day.std() / np.sqrt(len(by_day)))
