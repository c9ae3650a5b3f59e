import numpy as np
import pytest

from nightcast.features.calendar_effects import CalendarEffects
from nightcast.features.cleaning import cleaned, describe_shocks
from nightcast.features.context import FeatureContext
from nightcast.features.history import History, peak_rank
from nightcast.features.level_shifts import find_level_shifts
from nightcast.features.screening import screen_columns
from shops import panel_of


def context_of(target, **fields):
    return FeatureContext.of(panel_of(target, **fields))


def hidden(target, **fields):
    context = context_of(target, **fields)
    return np.isnan(cleaned(context, context.panel.end).panel.target)


def steady(days, series=1):
    return np.random.default_rng(0).normal(100, 5, (series, days))


def test_the_usual_peak_is_the_value_of_its_rank():
    values = np.random.default_rng(0).normal(size=(1, 1300))
    values[0, ::7] = np.nan
    history = History.of(values)
    for origin in 10, 400, 700, 1300:
        sizes = np.sort(np.abs(values[0, :origin][~np.isnan(values[0, :origin])]))
        assert history.usual_peak[0, origin] == sizes[-peak_rank(np.array(len(sizes)))]


@pytest.mark.parametrize("rate", [0.02, 0.1, 0.5])
def test_intermittent_demand_is_left_as_it_is(rate):
    random = np.random.default_rng(0)
    sold = (random.random((300, 200)) < rate) * (1 + random.poisson(2, (300, 200)))
    assert not hidden(sold).any()


def test_a_spike_is_kept_if_it_returns_each_year_or_has_a_flag():
    sold, flag = steady(800), np.zeros((1, 807))
    sold[0, [100, 464]], flag[0, 300] = 900, 1
    assert not hidden(sold).any()
    sold[0, 300] = 900
    assert np.flatnonzero(hidden(sold)).tolist() == [300]
    assert not hidden(sold, known={"event": flag}).any()


def test_each_shock_is_named_with_its_series_and_date():
    sold = steady(100, series=3)
    sold[0, 40], sold[1, :60], sold[2, 94:] = 12345, 0, 300
    outlier, launch, shift = describe_shocks(context_of(sold))
    assert outlier == "Outliers, left out of the fit: 1. 'series 0' on 2024-02-10 (12,345)."
    assert "'series 1' on 2024-03-01" in launch
    assert "'series 2' on 2024-04-04" in shift


def test_noise_and_growth_are_no_shift_and_no_effect_of_a_day():
    context = context_of(steady(400, series=200) * np.linspace(1, 9, 400))
    assert not any(find_level_shifts(context, origin) for origin in range(60, 400, 10))
    assert not CalendarEffects.of(context).effects


def test_a_step_is_no_shift_if_a_column_explains_it_or_a_like_one_has_passed():
    sold = steady(300)
    sold[0, -6:] += 100
    assert find_level_shifts(context_of(sold), 300)
    offer = 1.0 * (np.arange(307) >= 294)[None]
    assert not find_level_shifts(context_of(sold, known={"offer": offer}), 300)
    sold[0, 100:108] += 100
    assert not find_level_shifts(context_of(sold), 300)


def test_screening_finds_strong_weak_and_curved_effects():
    random = np.random.default_rng(0)
    known = {f"x{number}": random.normal(size=(1, 507)) for number in range(100)}
    effects = 50 * known["x1"] + 3 * known["x2"] + 4 * known["x3"] ** 2
    panel = panel_of(steady(500) + effects[:, :500], known=known)
    kept = screen_columns(panel, list(known))
    assert {"x1", "x2", "x3"} <= set(kept)
    assert len(kept) <= 4
