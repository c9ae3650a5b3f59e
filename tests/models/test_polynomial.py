import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.preprocessing import PolynomialFeatures, minmax_scale

from nightcast import backtest
from nightcast.models.polynomial import Polynomial
from regressions import flats, flats_job, one_hot_problem


@pytest.mark.parametrize("degree", [1, 2, 3])
def test_it_is_ridge_on_all_products_of_scaled_features(degree):
    random = np.random.default_rng(0)
    X, weights = random.normal(100, 20, (2000, 4)), random.uniform(0.5, 2, 2000)
    y = X[:, 0] * X[:, 1] + random.standard_normal(2000)
    terms = PolynomialFeatures(degree, include_bias=False).fit_transform(minmax_scale(X))
    expected = Ridge(0.1).fit(terms, y, weights).predict(terms)
    assert Polynomial(degree, 0.1).fit(X, y, weights).predict(X) == pytest.approx(expected)


def test_skipping_the_zero_products_of_one_hot_columns_changes_nothing():
    X, y = one_hot_problem(rows=4000)
    terms = PolynomialFeatures().fit_transform(X)
    model = Polynomial(alpha=1e-6).fit(X, y)
    assert model.predict(X) == pytest.approx(LinearRegression().fit(terms, y).predict(terms))
    # The constant, 8 features, x², x with 7 flags, and 4 × 3 pairs of flags.
    assert len(model.terms_) == 1 + 8 + 1 + 7 + 12
    assert np.abs(model.weights_[1:]).max() < np.ptp(y)


def test_with_many_columns_only_the_strongest_are_multiplied():
    X = np.random.default_rng(0).random((3000, 300))
    y = 10 * X[:, 150] * X[:, 299] + 0.1 * X[:, 7]
    model = Polynomial(alpha=1e-6, max_terms=100).fit(X, y)
    assert len(model.terms_) <= 1 + 300 + 100
    assert model.predict(X) == pytest.approx(y, abs=1e-3)


def test_limiting_the_products_is_reported():
    spec = {"model": "polynomial", "params": {"max_terms": 3}}
    (warning,) = backtest(flats_job(models=[spec]), data=flats())["polynomial"].findings.warnings
    assert warning.startswith("Only the 2 strongest of 4 features")


def test_a_wild_input_is_not_squared():
    x = np.linspace(0, 1, 200)[:, None]
    near, wild = Polynomial(alpha=1e-9).fit(x, x[:, 0] ** 2).predict([[1.4], [1000]])
    assert [near, wild] == pytest.approx([1.4**2, 1.5**2], abs=1e-3)
