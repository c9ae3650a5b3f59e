"""A forecast depends on nothing that arrived after its issue time, in any model."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from day_ahead import ISSUES, METERS, SETTINGS, arrived, at, recorded, weather_issues, weather_join
from nightcast import Forecaster
from shops import CATALOG

PUBLISHED = ["forecast", "lower", "upper"]
START, STOP = at("2023-10-08"), at("2023-11-03 09:00")
BACKTEST = {"origins": 8, "refit_every": 100}


def forecaster(model, issues, backtest=BACKTEST):
    return Forecaster(model, **SETTINGS, join=[weather_join(issues)], backtest=backtest)


@cache
def backtest_rewritten_after(now=None):
    """Whatever arrived after `now` has other sizes and signs, and some of it is lost."""
    meters, issues = METERS[METERS["time"].between(START, STOP)].copy(), ISSUES.copy()
    if now:
        random = np.random.default_rng(at(now).day)
        for frame, known, name in zip(
            (meters, issues), arrived(meters, issues, now), ("load", "t2m"), strict=True
        ):
            later = frame.index.difference(known.index)[:-1]
            noise = random.normal(500, 2000, len(later))
            frame.loc[later, name] = np.where(random.random(len(later)) < 0.1, np.nan, noise)
    return forecaster(CATALOG, issues).backtest(meters)


@pytest.mark.parametrize("name", CATALOG)
@pytest.mark.parametrize("day", ["2023-10-27", "2023-10-28"], ids=["24 hours", "25 hours"])
def test_no_later_actual_or_weather_issue_changes_a_forecast(day, name):
    before, after = backtest_rewritten_after(), backtest_rewritten_after(f"{day} 09:00")
    rows = before.forecasts(name).merge(after.forecasts(name), on=["origin", "time"])
    change = np.max([np.abs(rows[f"{c}_x"] - rows[f"{c}_y"]) for c in PUBLISHED], axis=0)
    is_issued = rows["origin"] <= at(day) + pd.Timedelta(days=1)
    assert rows["origin"][is_issued].max().day == at(day).day + 1
    assert change[is_issued].max() < 1e-8
    assert change[~is_issued].max() > 1


def test_a_backfill_repeats_the_backtest_and_a_fit_on_the_files_of_that_morning():
    model = {"name": "pair", "model": "ensemble", "params": {"members": ["linear", "naive"]}}
    backtest = {"origins": 16, "refit_every": 2}
    meters = METERS[METERS["time"] < at("2023-11-03 09:00")]
    rows = forecaster(model, ISSUES, backtest).backfill("2023-10-28", "2023-10-28", meters)
    scored = forecaster(model, ISSUES, backtest).backtest(meters).forecasts()
    scored = scored[scored["origin"] == at("2023-10-29")]
    meters, issues = arrived(METERS, ISSUES, "2023-10-28 09:00")
    live = forecaster(model, issues, backtest).fit(meters).predict().to_frame()
    assert (len(rows), set(rows["issued"])) == (25, {at("2023-10-28 09:00")})
    np.testing.assert_allclose(rows[[*PUBLISHED, "actual"]], scored[[*PUBLISHED, "actual"]])
    np.testing.assert_allclose(rows[PUBLISHED], live[PUBLISHED])


@pytest.mark.parametrize(
    ("keys", "columns"),
    [
        ({"delay": None, "start": None}, PUBLISHED),
        ({"issue_at": "02:30", "start": "1D"}, PUBLISHED),
        # The weather ends before the window does, and a run calibrates those hours separately.
        ({"horizon": 48}, ["forecast"]),
    ],
)
def test_other_windows_agree_when_clocks_go_forward(keys, columns):
    truth = recorded("2023-02-10", "2023-04-01")
    join, backtest = [weather_join(weather_issues(truth))], {"origins": 7, "refit_every": 1}
    model = Forecaster("linear", **SETTINGS | keys, join=join, backtest=backtest)
    meters = truth.drop(columns="temp")
    rows = model.backfill("2023-03-25", "2023-03-26", meters)
    rows = rows.merge(model.backtest(meters).forecasts(), on=["origin", "time"])
    assert len(rows) >= 47
    for name in columns:
        np.testing.assert_allclose(rows[f"{name}_x"], rows[f"{name}_y"])


def test_a_saved_model_takes_newer_rows_of_both_feeds_in_one_table(tmp_path):
    meters, issues = arrived(METERS, ISSUES, "2023-10-26 09:00")
    forecaster("linear", issues).fit(meters).save(tmp_path / "model")
    model, newer = Forecaster.load(tmp_path / "model"), pd.concat([METERS[-400:], ISSUES[-2000:]])
    forecast = model.predict(newer, as_of="2023-10-28")
    expected = forecaster("linear", ISSUES).fit(METERS, as_of="2023-10-28").data_
    assert len(forecast) == 25
    np.testing.assert_allclose(forecast.point, model.predict_from(expected).point)
