import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import train_test_split

from nightcast import backtest
from nightcast.backtesting.cross_validation import random_splits
from nightcast.config.backtest import Backtest
from nightcast.errors import InputError
from regressions import flats, flats_job, visits, visits_job

MEMORISER = {"name": "tree", "model": "sklearn.tree.DecisionTreeRegressor"}


def five_shuffles():
    return pd.concat([flats().sample(frac=1, random_state=seed) for seed in range(5)])


@given(seed=st.integers(0, 2**32 - 1), share=st.floats(0.05, 0.9), count=st.integers(30, 300))
def test_a_holdout_is_scikit_learn_s(seed, share, count):
    rows = np.arange(count)
    (split,) = random_splits(rows, rows, Backtest(holdout=share), seed)
    train, test = train_test_split(rows, test_size=share, random_state=seed)
    assert (list(split.train), list(split.test)) == (list(train), sorted(test))


@pytest.mark.parametrize(("method", "times_scored"), [("kfold", 1), ("5x2", 5)])
@given(seed=st.integers(0, 1000))
def test_every_row_is_scored_and_never_by_a_fit_on_its_copy(method, times_scored, seed):
    copies = np.random.default_rng(seed).integers(40, size=200)
    splits = list(random_splits(np.arange(200), copies, Backtest(method=method), seed))
    assert set(np.bincount(np.concatenate([split.test for split in splits]))) == {times_scored}
    for split in splits:
        assert len(split.train) + len(split.test) == 200
        assert not set(copies[split.train]) & set(copies[split.test])


def test_scores_are_those_of_the_same_fit_in_scikit_learn():
    frame = flats()
    X = pd.get_dummies(frame.drop(columns="rent"))
    X_train, X_test, y_train, y_test = train_test_split(
        X, frame["rent"], test_size=0.3, random_state=7
    )
    board = backtest(flats_job(backtest={"holdout": 0.3, "seed": 7}), data=frame)
    expected = LinearRegression().fit(X_train, y_train).score(X_test, y_test)
    assert board["linear"].metrics["r2"] == pytest.approx(expected)
    assert board.promotable == board.results


def test_copies_leak_only_on_request_and_are_then_labelled():
    specs = [
        MEMORISER | {"name": copies, "backtest": {"copies": copies}}
        for copies in ("together", "once", "apart")
    ]
    board = backtest(flats_job(models=specs), data=five_shuffles())
    assert board["apart"].metrics["mae"] < 1 < 30 < board["together"].metrics["mae"]
    assert board["once"].metrics["mae"] == pytest.approx(board["together"].metrics["mae"], rel=0.05)
    assert len(board["once"].forecast) == 120
    assert [result.method.optimistic for result in board.results] == [None, None, "copies leak"]


def test_stacked_shuffles_are_cut_into_their_own_halves():
    job = flats_job(backtest={"method": "5x2", "stacked": True})
    folds = backtest(job, data=five_shuffles()).rows.groupby("origin")["time"].agg(["min", "max"])
    assert folds.to_numpy()[:4].tolist() == [[61, 120], [1, 60], [181, 240], [121, 180]]
    with pytest.raises(InputError, match="five shuffles of the same rows"):
        backtest(job, data=flats())


@pytest.mark.parametrize(
    ("method", "label"),
    [("in_sample", "in-sample"), ("holdout", "shuffled"), ("kfold", "shuffled")],
)
def test_timed_data_scored_as_rows_is_labelled_and_cannot_win(method, label):
    frame = visits()
    board = backtest(visits_job(backtest={"method": method}), data=frame)
    assert list(board.scores()["optimistic"]) == [label]
    assert board.promotable == ()
    rows = board.forecasts()
    assert list(rows["actual"]) == list(frame.set_index("day")["visits"][rows["time"]])


def test_rows_that_lack_a_lag_can_be_left_out():
    frame = visits().drop([40, 90])
    spec = {"model": "linear", "features": {"defaults": False, "columns": [], "lags": [1]}}
    job = visits_job(models=[spec], backtest={"method": "in_sample", "complete_rows": True})
    y = frame.set_index("day")["visits"].asfreq("D")
    result = backtest(job, data=frame)["linear"]
    assert len(result.forecast) == len(frame) - 3
    assert result.metrics["r2"] == pytest.approx(y.corr(y.shift()) ** 2)


@pytest.mark.parametrize(
    ("job", "frame", "message"),
    [
        (visits_job(backtest={"holdout": 0.2}), visits(), "set `backtest.method` to holdout"),
        (flats_job(backtest={"origins": 3}), flats(), "`backtest.origins` means nothing"),
        (flats_job(backtest={"method": "rolling"}), flats(), "needs timed data"),
        (flats_job(backtest={"holdout": 0.999}), flats(), "under 2 rows to train on"),
        (flats_job(), pd.concat([flats(6)] * 9), "Too few rows: 6 distinct"),
        (visits_job(backtest={"method": "calendar"}), visits(), "needs `train`"),
        (
            visits_job(backtest={"method": "kfold"}, models=["ensemble"]),
            visits(),
            "forecasts from an origin",
        ),
    ],
)
def test_a_method_that_does_not_fit_is_refused(job, frame, message):
    with pytest.raises(InputError, match=message):
        backtest(job, data=frame)
