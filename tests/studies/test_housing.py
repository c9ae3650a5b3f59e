"""The bundled job on generated rows, against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Lasso, LinearRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import nightcast

COLUMNS = "crim zn indus chas nox rm age dis rad tax ptratio lstat".split()  # noqa: SIM905


@pytest.mark.parametrize(
    ("name", "model", "columns"),
    [
        ("naive", DummyRegressor(), COLUMNS),
        ("rooms", LinearRegression(), ["rm"]),
        ("linear", LinearRegression(), COLUMNS),
        ("lasso", make_pipeline(StandardScaler(), Lasso(0.5, tol=1e-8)), COLUMNS),
    ],
)
def test_each_model_is_scikit_learn_s_on_its_split_and_never_reads_column_b(name, model, columns):
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.gamma(4, size=(506, 13)), columns=[*COLUMNS, "b"])
    rows["medv"] = 20 + 4 * rows["rm"] - rows["lstat"] + 2 * rows["b"] + random.normal(size=506)
    train, test = train_test_split(rows, train_size=2 / 3, random_state=0)
    expected = model.fit(train[columns], train["medv"]).predict(test.sort_index()[columns])
    found = nightcast.backtest("housing", data=rows, models=[name]).forecasts()["forecast"]
    np.testing.assert_allclose(found, expected, rtol=1e-5)
