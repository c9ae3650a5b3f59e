import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from statsmodels.stats.diagnostic import het_breuschpagan

from nightcast.config.load import load_job
from nightcast.data.load import load
from nightcast.errors import InputError
from nightcast.studies.bayes.analysis import analyse
from nightcast.studies.bayes.regression import Bayesian
from regressions import flats, flats_job, visits, visits_job


def analysed(job, frame):
    job = load_job(job)
    return analyse(job, load(job, frame).data)


@pytest.fixture(scope="module")
def analysis():
    return analysed(flats_job(), flats())


@pytest.fixture(scope="module")
def features():
    return pd.get_dummies(flats().drop(columns="rent"), drop_first=True, dtype=float)


def test_least_squares_and_breusch_pagan_match_statsmodels(analysis, features):
    fit = sm.OLS(flats()["rent"], sm.add_constant(features)).fit()
    table = analysis.tables["least_squares"]
    assert analysis.parameters == ("intercept", "area", "district=south", "district=west", "sigma")
    assert list(table["estimate"]) == pytest.approx([*fit.params, fit.scale**0.5])
    assert table[["low", "high"]].to_numpy()[:-1] == pytest.approx(fit.conf_int().to_numpy())
    found = analysis.tables["checks"].loc[0, ["value", "p_value"]]
    assert list(found) == pytest.approx(het_breuschpagan(fit.resid, fit.model.exog)[:2])


def test_the_draws_are_of_the_posterior_in_the_table(analysis):
    table, draws = analysis.tables["posterior"].set_index("parameter"), analysis.draws
    assert len(draws) == 4 * 2000
    for name, row in table.iterrows():
        assert draws[name].mean() == pytest.approx(row["mean"], abs=0.05 * row["sd"])
        assert draws[name].between(row["hdi_low"], row["hdi_high"]).mean() == pytest.approx(
            0.95, 1e-3
        )
    assert analysis.warnings == ()


def test_exact_updating_is_the_default_and_equals_one_fit_on_the_rows_so_far(features):
    prior = {"coefficients": 100, "sigma": 30}
    job = flats_job(analysis={"priors": {"tight": prior}, "blocks": 3})
    table = analysed(job, flats()).tables["sequential"]
    assert list(table["rows"].unique()) == [40, 80, 120]
    for rows, block in table.groupby("rows"):
        fit = Bayesian(**prior).fit(features[:rows], flats()["rent"][:rows])
        assert list(block["mean"]) == pytest.approx([fit.intercept_, *fit.coef_, fit.sigma_])


def test_a_narrow_prior_moves_the_posterior_and_a_wide_one_does_not(analysis):
    shifts = analysis.tables["sensitivity"].groupby("prior")["shift"].agg(lambda s: s.abs().max())
    assert shifts["default"] == 0 < shifts["wide"] < 0.1 < shifts["narrow"]


def test_the_prior_predictive_has_the_spread_that_the_prior_implies(features):
    job = flats_job(
        analysis={"priors": {"p": {"coefficients": 2, "sigma": 150}}, "prior_draws": 5000}
    )
    simulated = analysed(job, flats()).prior_predictive
    expected = np.sqrt(2**2 * (1 + (features**2).sum(axis=1)) + 150**2)
    assert simulated.std(axis=0) == pytest.approx(expected.to_numpy(), rel=0.08)


def test_too_few_draws_are_flagged_for_each_prior_and_block():
    found = analysed(flats_job(analysis={"draws": 20, "blocks": 2}), flats())
    assert found.tables["posterior"]["flag"].str.contains("ESS under 400").all()
    assert len(found.warnings) == 3 + 2


def test_a_timed_job_gains_its_calendar_and_loses_what_that_repeats():
    frame = visits().assign(temp=lambda frame: 1.0 * (frame["day"].dt.day_of_week >= 5))
    found = analysed(visits_job(), frame)
    assert found.parameters == (
        "intercept",
        "temp",
        *(f"weekday={d}" for d in range(1, 6)),
        "sigma",
    )
    assert "weekday=6" in found.warnings[0]
    dispersion = found.tables["checks"].set_index("check").loc["dispersion", "value"]
    assert dispersion == pytest.approx(frame["visits"].var() / frame["visits"].mean())


def test_monthly_data_gains_months_and_not_weekdays():
    frame = visits().assign(day=pd.date_range("2000-01-01", periods=150, freq="MS"))
    assert analysed(visits_job(), frame).parameters[2:-1] == tuple(
        f"month={m}" for m in range(2, 13)
    )


def test_without_features_it_estimates_the_mean():
    found = analysed(flats_job(analysis={"features": {"columns": []}}), flats())
    assert found.tables["posterior"]["mean"][0] == pytest.approx(flats()["rent"].mean())


def test_an_unknown_column_is_refused():
    with pytest.raises(InputError, match="Did you mean 'area'"):
        analysed(flats_job(analysis={"features": {"columns": ["aera"]}}), flats())
