"""The bundled job on the embedded sample's days, against statsmodels and plain quadrature."""

import numpy as np
import pytest
import statsmodels.api as sm
from statsmodels.stats.diagnostic import het_breuschpagan

import nightcast
from nightcast.config.load import load_job
from nightcast.data.load import load
from nightcast.studies.bayes.analysis import analyse
from regressions import posterior_by_quadrature

PRIORS = {"A": (10_000, 3_000), "B": (100_000, 30_000), "C": (1_000, 300)}


@pytest.fixture(scope="module")
def days(hours):
    return hours.groupby("dteday", as_index=False).agg(
        {"cnt": "sum", "temp": "mean", "hum": "mean"}
    )


@pytest.fixture(scope="module")
def sample(days):
    return days.sample(360, random_state=42).sort_index()


@pytest.fixture(scope="module")
def tables(days):
    job = load_job("bike-bayes")
    return analyse(job, load(job, days).data).tables


def posterior(rows, mean, sd, sigma_scale):
    X, y = rows[["temp", "hum"]].to_numpy(), rows["cnt"].to_numpy()
    return np.array(posterior_by_quadrature(X, y, mean, sd, sigma_scale, np.arange(100, 4000, 5.0)))


def test_the_sample_s_least_squares_fit_and_checks(tables, sample):
    fit = sm.OLS(sample["cnt"], sm.add_constant(sample[["temp", "hum"]])).fit()
    assert list(tables["least_squares"]["estimate"]) == pytest.approx([*fit.params, fit.scale**0.5])
    statistic = het_breuschpagan(fit.resid, fit.model.exog)[0]
    dispersion = sample["cnt"].var() / sample["cnt"].mean()
    assert list(tables["checks"]["value"]) == pytest.approx([statistic, dispersion])


@pytest.mark.parametrize("prior", PRIORS)
def test_the_posterior_under_each_prior(tables, sample, prior):
    found = tables["sensitivity"].query("prior == @prior")[["mean", "sd"]].to_numpy().T
    np.testing.assert_allclose(found, posterior(sample, 0, *PRIORS[prior]), rtol=1e-5)


def test_moment_matching_starts_each_block_from_the_last_one_s_marginals(tables, sample):
    prior = 0, *PRIORS["A"]
    for number in range(4):
        mean, sd = posterior(sample[90 * number : 90 * (number + 1)], *prior)
        block = tables["sequential"].query("updating == 'moment_matched' and block == @number + 1")
        np.testing.assert_allclose(block[["mean", "sd"]].T, [mean, sd], rtol=1e-5)
        prior = mean[:-1], sd[:-1], mean[-1] / np.sqrt(2 / np.pi)


def test_exact_updating_and_the_leaderboard_s_model_give_the_first_posterior(tables, days, sample):
    expected = posterior(sample, 0, *PRIORS["A"])[0]
    last = tables["sequential"].query("updating == 'exact' and block == 4")
    np.testing.assert_allclose(last["mean"], expected, rtol=1e-5)
    found = nightcast.backtest("bike-bayes", data=days).forecasts("bayesian")["forecast"]
    fitted = expected[0] + sample[["temp", "hum"]] @ expected[1:3]
    np.testing.assert_allclose(found, fitted.clip(0), atol=0.1)
