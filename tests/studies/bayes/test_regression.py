import sys

import numpy as np
import pytest

from nightcast import backtest
from nightcast.errors import InputError
from nightcast.models.linear import Linear
from nightcast.models.moments import Moments
from nightcast.studies.bayes.posterior import Posterior, Prior
from nightcast.studies.bayes.regression import Bayesian
from regressions import flats, flats_job, one_hot_problem, posterior_by_quadrature, problem


def summary(model):
    mean = np.array([model.intercept_, *model.coef_, model.sigma_])
    return mean, np.sqrt(np.diag(model.covariance_))


@pytest.mark.parametrize(("width", "sigma"), [(100, 5), (2, 1)])
def test_the_exact_engine_matches_the_textbook_even_on_collinear_columns(width, sigma):
    X, y = one_hot_problem(rows=25)
    mean, sd = summary(Bayesian(coefficients=width, sigma=sigma).fit(X, y))
    expected_mean, expected_sd = posterior_by_quadrature(
        X, y, 0, width, sigma, np.linspace(0.05, 40, 800)
    )
    assert mean == pytest.approx(expected_mean, rel=1e-4)
    assert sd == pytest.approx(expected_sd, rel=1e-4)


def test_nuts_agrees_with_the_exact_engine():
    pytest.importorskip("pymc")
    X, y = one_hot_problem(rows=40)
    mean, sd = summary(Bayesian(coefficients=10, sigma=1).fit(X, y))
    sampled = Bayesian("nuts", 10, 1, chains=2, warm_up=300, draws=1500, target_accept=0.8).fit(
        X, y
    )
    assert np.abs((summary(sampled)[0] - mean) / sd).max() < 0.1
    assert summary(sampled)[1] == pytest.approx(sd, rel=0.1)
    assert not sampled.diagnostics_["flag"].any()


def test_without_pymc_the_message_has_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pymc", None)
    job = flats_job(models=[{"model": "bayesian", "params": {"engine": "nuts"}}])
    with pytest.raises(InputError, match=r"pip install 'nightcast\[bayes\]'"):
        backtest(job, data=flats())
    assert backtest(flats_job(models=["bayesian"]), data=flats())["bayesian"].error is None


def test_default_priors_are_weak_whatever_the_units():
    X, y = problem()
    expected = Bayesian().fit(X, y).predict(X)
    assert expected == pytest.approx(Linear().fit(X, y).predict(X), abs=0.01)
    moved = X * [1e6, 1e-6, 1] - 7
    assert Bayesian().fit(moved, 1e9 * y).predict(moved) == pytest.approx(1e9 * expected)


@pytest.mark.parametrize("rows", [12, 300_000])
def test_draws_have_the_posterior_s_moments(rows):
    moments = Moments.of(*problem(rows))
    posterior = Posterior.of(Prior.of(moments), moments)
    mean, covariance = posterior.moments()
    draws = posterior.draw(40_000, np.random.default_rng(0))
    assert np.abs((draws.mean(axis=0) - mean) / draws.std(axis=0)).max() < 0.02
    assert draws.var(axis=0) == pytest.approx(np.diag(covariance), rel=0.05)


def test_a_perfect_fit_has_a_finite_posterior():
    x = np.arange(50.0)[:, None]
    model = Bayesian().fit(x, 3 + 2 * x[:, 0])
    assert [model.intercept_, *model.coef_, model.sigma_] == pytest.approx([3, 2, 0], abs=1e-4)
