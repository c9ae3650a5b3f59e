"""The bundled job on part of the embedded sample, against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, PolynomialFeatures

import nightcast
from nightcast.config.backtest import Backtest
from nightcast.config.load import load_job

WEATHER = ["temp", "hum", "windspeed"]
CODES = ["season", "yr", "workingday", "weathersit", "holiday", "month", "weekday", "hr"]
REDUCED = ["season", "workingday", "weathersit", "holiday", "hr"]
RAW = [*WEATHER, *CODES, "trend"]


@pytest.fixture(scope="module")
def rows(hours):
    rows = hours.query("'2011-03-15' <= dteday < '2011-05-15'").reset_index(drop=True)
    time = rows["time"].dt
    return rows.assign(month=time.month, weekday=time.day_of_week, trend=time.day_of_year)


def predicted(name, rows):
    return nightcast.backtest("bike-ablation", data=rows, models=[name]).forecasts()["forecast"]


def one_hot(rows, numbers, codes):
    """Trees break ties by column, so the columns are in the encoder's order, without constants."""
    seen = {name: pd.factorize(rows[name])[0] for name in CODES[:5]}
    X = pd.get_dummies(rows.assign(**seen)[numbers + codes], columns=codes, dtype=float)
    return X.loc[:, X.nunique() > 1]


def holdout(model, X, y, seed):
    train, test = train_test_split(np.arange(len(y)), test_size=0.2, random_state=seed)
    return model.fit(X.iloc[train], y.iloc[train]).predict(X.iloc[np.sort(test)])


@pytest.mark.parametrize(
    ("name", "numbers", "codes"),
    [
        ("temperature", ["temp"], []),
        ("hour", [], ["hr"]),
        ("all", WEATHER, CODES),
        ("trimmed", WEATHER, ["season", "yr", "workingday", "weathersit", "hr"]),
        ("most-trimmed", ["temp"], ["season", "yr", "workingday", "hr"]),
        ("final", ["temp"], ["season", "workingday", "hr"]),
    ],
)
def test_each_feature_set_gives_least_squares_on_its_columns(rows, name, numbers, codes):
    X = one_hot(rows, numbers, codes)
    expected = LinearRegression().fit(X, rows["cnt"]).predict(X)
    np.testing.assert_allclose(predicted(name, rows), expected, atol=1e-6)


def test_batch_descent_reaches_least_squares(rows):
    expected = LinearRegression().fit(rows[RAW], rows["cnt"]).predict(rows[RAW])
    found, best = (
        root_mean_squared_error(rows["cnt"], y) for y in (predicted("raw", rows), expected)
    )
    assert found == pytest.approx(best, rel=1e-6)


def test_absolute_loss_reaches_median_regression(rows):
    best = (
        sm.QuantReg(rows["cnt"], sm.add_constant(rows[RAW])).fit(max_iter=5000).resid.abs().mean()
    )
    found = (predicted("raw-absolute-loss", rows) - rows["cnt"]).abs().mean()
    assert found == pytest.approx(best, rel=1e-4)


def test_the_holdout_is_that_of_train_test_split(rows):
    expected = holdout(LinearRegression(), rows[RAW], rows["cnt"], seed=1)
    np.testing.assert_allclose(predicted("raw-normal-equation", rows), expected, atol=1e-6)


def test_lags_are_of_the_true_previous_hours(rows):
    counts = rows.set_index("time")["cnt"]
    last, before = (counts.shift(lag, "h").reindex(counts.index).to_numpy() for lag in (1, 2))
    X = one_hot(rows, WEATHER, CODES).assign(last=last, slope=last - before).dropna()
    assert len(X) < len(rows) - 2
    expected = LinearRegression().fit(X, rows["cnt"][X.index]).predict(X)
    np.testing.assert_allclose(predicted("slope-and-memory", rows), expected, atol=1e-6)


def test_the_polynomial_is_ridge_on_all_products(rows):
    X = one_hot(rows, WEATHER, REDUCED)
    ridge = make_pipeline(MinMaxScaler(), PolynomialFeatures(), Ridge(0.001))
    actual = rows["cnt"][np.sort(train_test_split(rows.index, test_size=0.2, random_state=3)[1])]
    found = root_mean_squared_error(actual, predicted("polynomial-reduced", rows))
    # Not exact: scikit-learn also squares each one-hot column, which halves its penalty.
    expected = root_mean_squared_error(actual, holdout(ridge, X, rows["cnt"], seed=3))
    assert found == pytest.approx(expected, rel=0.005)


@pytest.mark.parametrize(("suffix", "codes"), [("", CODES), ("-reduced", REDUCED)])
@pytest.mark.parametrize(
    ("name", "model"), [("boosting", GradientBoostingRegressor), ("forest", RandomForestRegressor)]
)
def test_the_trees_are_scikit_learn_s_defaults(rows, name, model, suffix, codes):
    X = one_hot(rows, WEATHER, codes)
    expected = holdout(model(random_state=0), X, rows["cnt"], seed=1)
    np.testing.assert_allclose(predicted(name + suffix, rows), expected, atol=1e-6)


def test_a_rolling_score_trains_on_earlier_days_only_and_ranks_before_a_shuffled_one(hours):
    rows, job = hours.query("dteday < '2011-07-01'"), load_job("bike-ablation")
    specs = {spec.name: spec for spec in job.models}
    last_day = {"backtest": Backtest(origins=1, refit_every=1), "name": "rolling"}
    models = specs["final"].model_copy(update=last_day), specs["boosting-reduced"]
    board = nightcast.backtest(job.model_copy(update={"models": models}), data=rows)

    X = one_hot(rows, ["temp"], ["season", "workingday", "hr"])
    # The first day has no actual before it, so it is no training row.
    train, test = rows["dteday"].between("2011-01-02", "2011-06-29"), rows["dteday"] == "2011-06-30"
    expected = LinearRegression().fit(X[train], rows["cnt"][train]).predict(X[test])
    np.testing.assert_allclose(board.forecasts("rolling")["forecast"], expected.clip(0), atol=1e-6)
    assert list(board.scores()["model"]) == ["rolling", "boosting-reduced"]
    assert list(board.scores()["optimistic"].fillna("")) == ["", "shuffled"]
