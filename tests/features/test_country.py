import holidays
import numpy as np
import pandas as pd
import pytest

from nightcast.config.model import ModelSpec
from nightcast.features.context import FeatureContext
from nightcast.features.country import describe_country, infer_country
from nightcast.models.pipeline import Pipeline
from shops import panel_of

WEEK = np.array([100.0, 104, 105, 103, 98, 50, 40])
DAYS = pd.date_range("2022-01-03", "2023-11-26")


def is_holiday(country, subdivision=None):
    calendar = holidays.country_holidays(country, subdivision)
    return np.array([day in calendar for day in DAYS])


def riders(factor, seed=0):
    noise = np.random.default_rng(seed).normal(1, 0.02, len(DAYS))
    return np.resize(WEEK, len(DAYS)) * factor * noise


def context_of(target, country=None, **fields):
    return FeatureContext.of(panel_of(target, start=str(DAYS[0].date()), **fields), country)


@pytest.mark.parametrize("effect", [0.5, 1.4])
@pytest.mark.parametrize(("country", "region"), [("AU", "VIC"), ("JP", None), ("GB", "SCT")])
def test_the_calendar_that_made_the_data_is_found(country, region, effect):
    flags = is_holiday(country, region)
    found = infer_country(context_of(riders(np.where(flags, effect, 1))))
    np.testing.assert_array_equal(is_holiday(*found.split("-")), flags)


@pytest.mark.parametrize("seed", range(10))
def test_storms_and_a_lockdown_match_no_calendar(seed):
    random = np.random.default_rng(seed)
    factor = np.where(random.random(len(DAYS)) < 0.04, 0.5, 1)
    factor[random.integers(600) :][:12] = 0.3
    assert infer_country(context_of(riders(factor, seed))) is None


def test_a_quiet_week_at_the_years_end_matches_no_calendar():
    days = pd.date_range(DAYS[0], periods=1100)
    is_quiet = np.isin(
        days.strftime("%m-%d"), ["12-24", "12-25", "12-26", "12-31", "01-01", "01-02"]
    )
    noise = np.random.default_rng(0).normal(1, 0.02, len(days))
    target = np.resize(WEEK, len(days)) * np.where(is_quiet, 0.5, 1) * noise
    assert infer_country(context_of(target)) is None


def test_a_stated_country_or_a_flag_of_holidays_is_left_alone():
    flags = is_holiday("FR")
    target = riders(np.where(flags, 0.5, 1))
    assert infer_country(context_of(target, "JP")) is None
    assert infer_country(context_of(target[:-7], known={"closed": 1.0 * flags[None]})) is None
    assert "FR" in next(describe_country(context_of(target)))


@pytest.mark.parametrize("model", ["hybrid", "linear"])
def test_a_holiday_is_foreseen_in_its_first_year(model):
    target = riders(np.where(is_holiday("US"), 0.5, 1))
    target[DAYS < "2022-12-01"] = np.nan
    context = context_of(target[:-7])
    fit = Pipeline(ModelSpec.model_validate(model), 0).fit(context)
    found = fit.predict(context, np.array([context.panel.end]))[0, 0]
    assert DAYS[-4] == pd.Timestamp("2023-11-23")  # Thanksgiving
    np.testing.assert_allclose(found[[1, 3]], target[[-6, -4]], rtol=0.2)
