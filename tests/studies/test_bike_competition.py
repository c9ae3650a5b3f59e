"""The bundled job on the embedded sample, against XGBoost used directly."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import root_mean_squared_log_error
from xgboost import XGBRegressor

import nightcast
from nightcast.config.load import load_job

JOB = load_job("bike-competition")


@pytest.fixture(scope="module")
def rows(hours):
    return hours.query("'2011-05-01' <= dteday < '2011-07-01'").reset_index(drop=True)


@pytest.fixture(scope="module")
def test(rows):
    return rows["time"].dt.day > 19


@pytest.fixture(scope="module")
def board(rows):
    return nightcast.backtest(JOB, data=rows, models=["published", "best"])


@pytest.mark.parametrize(
    ("name", "targets"), [("one-model", ["cnt"]), ("two-parts", ["casual", "registered"])]
)
def test_the_untuned_models_are_xgboost_on_log_counts(hours, name, targets):
    time, spec = hours["time"].dt, next(spec for spec in JOB.models if spec.name == name)
    X = hours[list(JOB.data.known)].assign(hr=time.hour, day=time.day_of_week, month=time.month)
    # Training origins lie one horizon (12 days) apart, back from the end of the 364th day. The
    # four days before the first of them are in no training horizon.
    train, test = (time.day <= 19) & (time.day_of_year > 364 % 12), time.day > 19
    model = XGBRegressor(**spec.params, random_state=0, n_jobs=1)
    expected = sum(
        np.expm1(model.fit(X[train], np.log1p(hours[y][train])).predict(X[test])).clip(0)
        for y in targets
    )
    found = nightcast.backtest(JOB, data=hours, models=[name]).forecasts()["forecast"]
    np.testing.assert_allclose(found, expected, rtol=1e-4)


def test_the_split_is_by_day_of_month_and_is_labelled(board, rows, test):
    assert list(board.forecasts("published")["time"]) == list(rows["time"][test])
    assert set(board.scores()["optimistic"]) == {"interpolation"}


def test_no_model_reads_a_count_of_the_test_days(board, rows, test):
    changed = rows.copy()
    changed.loc[test, ["casual", "registered", "cnt"]] *= 3
    found = nightcast.backtest(JOB, data=changed, models=["published", "best"])
    for name in "published", "best":
        assert list(found.forecasts(name)["forecast"]) == list(board.forecasts(name)["forecast"])


def test_the_exported_file_has_the_leaderboard_s_score(board, rows, test):
    written = board.exports()["submission.csv"]
    assert list(written) == ["datetime", "count"]
    assert list(pd.to_datetime(written["datetime"])) == list(rows["time"][test])
    rmsle = root_mean_squared_log_error(rows["cnt"][test], written["count"])
    assert board["best"].metrics["rmsle"] == pytest.approx(rmsle)
