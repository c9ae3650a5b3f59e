import io

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import root_mean_squared_log_error

from nightcast import backtest


@pytest.fixture(scope="module")
def board(study):
    return backtest(study("bike-competition"))


def test_the_split_is_the_competition_s_and_is_labelled(board):
    assert len(board.rows) == 6_493
    assert "(10,886 rows)" in board.method.description
    assert (board.method.optimistic, board.promotable) == ("interpolation", ())


@pytest.mark.parametrize(
    ("name", "rmsle", "deviation"), [("one-model", 0.400, 0.0020), ("published", 0.411, 0.0035)]
)
def test_the_reference_scores_are_within_the_spread_over_seeds(board, name, rmsle, deviation):
    """The reference gives no seed. `deviation` is the standard deviation over seeds 0 to 7."""
    assert board[name].metrics["rmsle"] == pytest.approx(rmsle, abs=3 * deviation)


def test_the_summed_parts_keep_their_own_score(board):
    """The mean and deviation over seeds 0 to 7. No seed of these gives the reference's 0.398."""
    assert board["two-parts"].metrics["rmsle"] == pytest.approx(0.4033, abs=3 * 0.0013)


def test_the_exported_file_scores_under_0_370_against_the_source(board, public_data):
    written = pd.read_csv(io.StringIO(board.exports()["submission.csv"].to_csv(index=False)))
    hours = pd.read_csv(public_data("hour.csv"))
    hours = hours[hours["dteday"].str[-2:] > "19"]
    assert list(written) == ["datetime", "count"]
    assert np.array_equal(
        written["datetime"], hours["dteday"] + hours["hr"].map(" {:02}:00:00".format)
    )
    assert root_mean_squared_log_error(hours["cnt"], written["count"]) <= 0.370
