from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from dateutil.easter import easter

from nightcast.config.model import ModelSpec
from nightcast.errors import InputError
from nightcast.features.context import FeatureContext
from nightcast.models.hybrid import smoothing
from nightcast.models.pipeline import Pipeline
from shops import panel_of

HOURLY = {"frequency": "h", "seasons": (24, 168), "horizon": 24}


def fit(panel, model="hybrid", **params):
    context = FeatureContext.of(panel)
    spec = ModelSpec(name=model, model=model, params=params)
    return Pipeline(spec, 0).fit(context), context, np.array([panel.end])


def forecast(panel, model="hybrid", **params):
    fitted, *at = fit(panel, model, **params)
    return fitted.predict(*at)[:, 0]


def noisy(mean, share=0.03):
    return mean * np.random.default_rng(0).lognormal(0, share, np.shape(mean))


def commuters(days_off):
    hour = np.arange(24)
    working = 20 + 200 * np.exp(-((hour - 8) ** 2) / 2) + 220 * np.exp(-((hour - 17) ** 2) / 3)
    free = 20 + 120 * np.exp(-((hour - 14) ** 2) / 20)
    return np.where(np.asarray(days_off)[:, None], free, working).ravel()


def test_a_known_columns_effect_is_forecast():
    temp = np.random.default_rng(1).normal(0, 1, 407)
    mean = 100 * np.exp(0.3 * temp) * np.resize([1, 1, 1, 1, 1, 0.6, 0.5], 407)
    known = {"temp": temp[None], "junk": np.random.default_rng(2).normal(size=(1, 407))}
    fitted, *at = fit(panel_of(noisy(mean[:400]), known=known))
    np.testing.assert_allclose(fitted.predict(*at).ravel(), mean[400:], rtol=0.06)


@pytest.mark.parametrize("holiday", ["2023-07-04", "2023-11-23", "2023-04-07"])
def test_an_unmarked_holiday_is_learned_from_earlier_years(holiday):
    days = pd.date_range("2018-01-01", periods=2200)
    thanksgiving = (days.month == 11) & (days.day_of_week == 3) & ((days.day - 1) // 7 == 3)
    good_friday = (days + pd.Timedelta(days=2)).isin(
        pd.to_datetime([easter(year) for year in range(2018, 2025)])
    )
    off = (days.day_of_week > 4) | thanksgiving | good_friday | (days.strftime("%m-%d") == "07-04")
    mean, end = np.where(off, 40.0, 100.0), days.get_loc(holiday) - 2
    panel = panel_of(noisy(mean[:end]), start="2018-01-01")
    np.testing.assert_allclose(forecast(panel)[0], mean[end : end + 7], atol=15)


def test_a_flag_seen_once_gives_the_shape_of_a_day_off():
    flagged = np.isin(np.arange(45), [16, 44])
    mean = commuters(flagged | (np.arange(45) % 7 > 4))
    panel = panel_of(noisy(mean[:-24]), known={"x": np.repeat(flagged, 24)[None] * 1.0}, **HOURLY)
    np.testing.assert_allclose(forecast(panel)[0], mean[-24:], rtol=0.1)


def test_a_shift_of_level_is_followed():
    mean = np.resize([10.0, 10, 10, 10, 12, 6, 5], 307) * np.where(np.arange(307) < 280, 10, 25)
    np.testing.assert_allclose(forecast(panel_of(noisy(mean[:300])))[0], mean[300:], rtol=0.1)


def test_sparse_counts_get_their_mean_from_the_hybrid_and_their_median_from_smoothing():
    panel = panel_of(np.random.default_rng(0).poisson(0.3, (20, 200)))
    assert forecast(panel).mean() == pytest.approx(0.3, abs=0.05)
    assert forecast(panel, loss="huber").mean() < 0.1
    assert np.median(forecast(panel, "smoothing")) == 0


@pytest.mark.parametrize("model", ["hybrid", "neural", "neural_smoothing", "smoothing"])
def test_awkward_series_side_by_side_are_each_forecast_on_their_own_scale(model, monkeypatch):
    monkeypatch.setattr(smoothing, "_BATCH_VALUES", 1_000)
    target = noisy(np.array([1e9, 1e-4, -50, 0, 30, 30, 30])[:, None] * np.ones(120))
    target[4, :116] = target[5, 60:] = target[6] = np.nan
    codes = np.append(np.arange(120) % 2, [2, np.nan] * 3 + [2])[None]
    known = {"code": codes, "empty": np.full((7, 127), np.nan)}
    found = forecast(panel_of(target, known=known, categories={"code": tuple("abc")}), model)
    np.testing.assert_allclose(found[:6].mean(axis=1), [1e9, 1e-4, -50, 0, 30, 30], rtol=0.1)


@pytest.mark.parametrize(
    ("frequency", "seasons", "steps", "horizon"),
    [
        ("5min", (288, 2016), 3000, 100),
        ("B", (5,), 300, 1),
        ("W", (52,), 170, 60),
        ("MS", (12,), 60, 12),
        ("QS", (4,), 30, 4),
    ],
)
def test_any_frequency_and_horizon(frequency, seasons, steps, horizon):
    mean = 100 + 40 * np.sin(np.arange(steps + horizon) * 2 * np.pi / seasons[0])
    panel = panel_of(noisy(mean[:steps]), "2001-01-01", frequency, seasons, horizon)
    if frequency == "B":  # As it is read: days, of which five a week occur.
        panel = replace(panel, frequency="D", open_steps=tuple(range(5)))
    assert np.abs(forecast(panel)[0] / mean[steps:] - 1).mean() < 0.05


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"loss": "poison"}, "'poisson'"),
        ({"knee": 0}, "above 0"),
        ({"loss": "poisson"}, "negative"),
    ],
)
def test_wrong_parameters_are_named(params, message):
    with pytest.raises(InputError, match=message):
        forecast(panel_of(noisy(np.full(60, -5.0))), **params)


def test_trees_grow_with_plenty_of_data_unless_their_size_is_given(monkeypatch):
    panel = panel_of(noisy(np.full((3, 200), 100.0)))

    def rounds(**params):
        return fit(panel, **params)[0].model_.model.trees_.num_boosted_rounds()

    assert rounds() == 50
    monkeypatch.setattr("nightcast.models.hybrid.model._LARGE_DATA", 600)
    assert (rounds(), rounds(n_estimators=7)) == (200, 7)
