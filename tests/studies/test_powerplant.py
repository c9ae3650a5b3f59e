"""The bundled job on five shuffles of generated rows, against scikit-learn and XGBoost."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import minmax_scale
from xgboost import XGBRegressor

import nightcast

FEATURES, ROWS = ["AT", "V", "AP", "RH"], 200


@pytest.fixture(scope="module")
def sheets():
    random = np.random.default_rng(0)
    rows = pd.DataFrame(
        random.normal([20, 54, 1013, 73], [7, 12, 6, 14], (ROWS, 4)), columns=FEATURES
    )
    rows["PE"] = 455 + rows @ [-2, -0.2, 0.06, -0.16] + random.laplace(0, 3, ROWS)
    return [rows.sample(frac=1, random_state=seed) for seed in range(5)]


@pytest.fixture(scope="module")
def stacked(sheets):
    return pd.concat(sheets, ignore_index=True)


@pytest.fixture(scope="module")
def board(stacked):
    return nightcast.backtest("powerplant", data=stacked)


@pytest.mark.parametrize("name", ["normal-equation", "batch-descent", "stochastic-descent"])
def test_each_solver_reaches_least_squares_on_min_max_features(board, stacked, name):
    fit = sm.OLS(stacked["PE"], sm.add_constant(minmax_scale(stacked[FEATURES]))).fit()
    weights = board[name].findings.tables["coefficients"]["scaled"].to_numpy()
    assert (np.abs(weights - fit.params) < 0.1 * fit.bse).all()
    assert board[name].metrics["r2"] == pytest.approx(fit.rsquared, abs=1e-5)


def test_absolute_loss_reaches_median_regression(board, stacked):
    fit = sm.QuantReg(stacked["PE"], sm.add_constant(minmax_scale(stacked[FEATURES]))).fit()
    assert board["absolute-loss"].metrics["mae"] == pytest.approx(fit.resid.abs().mean(), rel=1e-4)


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("linear", LinearRegression()),
        (
            "xgboost",
            XGBRegressor(
                n_estimators=400, learning_rate=0.06, max_depth=7, subsample=0.8, n_jobs=1
            ),
        ),
    ],
    ids=["linear", "xgboost"],
)
def test_5x2_cross_validation_uses_each_sheet_s_halves(board, sheets, name, model):
    expected = []
    for sheet in sheets:
        halves = sheet[: ROWS // 2], sheet[ROWS // 2 :]
        for train, test in halves, halves[::-1]:
            expected.extend(model.fit(train[FEATURES], train["PE"]).predict(test[FEATURES]))
    np.testing.assert_allclose(board.forecasts(name)["forecast"], expected, rtol=1e-6)


def test_a_split_that_ignores_copies_is_scikit_learn_s_and_flatters(board, stacked):
    train, test = train_test_split(stacked, test_size=0.2, random_state=0)
    forest = RandomForestRegressor(random_state=0).fit(train[FEATURES], train["PE"])
    expected = forest.predict(test.sort_index()[FEATURES])
    np.testing.assert_allclose(board.forecasts("forest-with-copies")["forecast"], expected)

    leaky, honest = (
        board.scores().set_index("model").loc[name]
        for name in ("forest-with-copies", "forest-distinct-rows")
    )
    assert leaky["optimistic"] == "copies leak"
    assert leaky["rmse"] < 3 * np.sqrt(2) < honest["rmse"]  # The noise's deviation.
    assert sorted(board.forecasts("forest-distinct-rows")["actual"]) == sorted(set(stacked["PE"]))
