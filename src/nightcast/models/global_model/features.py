"""The features from which a baseline's errors are learned.

Most are the difference of another forecast from the baseline, in the units of its errors.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from nightcast.arrays import Floats, Ints
from nightcast.models.decomposition.averages import (
    TINY,
    average,
    by_cycle,
    decay,
    group_mean,
    median,
    moving_average,
    zero_share,
)
from nightcast.models.decomposition.effects import KnownTerm
from nightcast.models.decomposition.groups import groups_by
from nightcast.models.ets import linear_slope
from nightcast.models.global_model.baseline import Baseline
from nightcast.models.global_model.earlier_dates import SAME_DATE, SAME_WEEKDAY
from nightcast.models.global_model.inputs import GlobalInputs, StaticTerm

CALENDAR = "calendar_"
Features = Iterator[tuple[str, Floats]]

_MOST_GROUPED_TERMS = 3
_CYCLES = 7


def features_of(baseline: Baseline, inputs: GlobalInputs) -> Features:
    """Each broadcasts to [series, origin, step]. The names do not depend on the series."""
    panel, rows = baseline.context.panel, baseline.parts.rows
    subgroups = {t.name: groups_by(panel, rows, t.name) for t in inputs.static if t.forms_groups}
    seasonal = (own for s in panel.seasons if s > 1 for own in season_features(baseline, s))
    for name, values in (*level_features(baseline), *seasonal, *_earlier_dates(baseline)):
        yield name, np.arcsinh(values / baseline.noise)
    yield from summary_features(baseline)
    yield from _static(baseline, inputs.static, subgroups)
    for number, term in enumerate(inputs.known):
        yield from _known(baseline, term, number, subgroups)
    yield from _calendar(baseline)


def as_matrix(columns: Iterable[Floats]) -> Floats:
    """[row, feature]. Rounded, or trees would split on the rounding errors of a zero."""
    stacked = np.stack(list(columns), dtype=np.float32)
    return np.ascontiguousarray(stacked.reshape(len(stacked), -1).round(5).T)


def level_features(baseline: Baseline) -> Features:
    parts, forecast = baseline.parts, baseline.forecast
    adjusted, length, effects = parts.adjusted, parts.length, parts.seasonal + parts.known
    level = forecast - effects[..., length:]
    for name, member in baseline.members.items():
        yield name, member - forecast
    yield "seasonal", parts.seasonal[..., length:]
    yield "known_effect", parts.known[..., length:]
    yield "trend", level - level[..., :1]
    for lag in (1, 2, 3):
        yield (
            f"lag_{lag}",
            (baseline.history[..., -lag] - effects[..., length - lag])[..., None] - level,
        )
    means = {span: average(adjusted, decay(length, span)) for span in (1, 3, 9, 27)}
    for half_life, mean in means.items():
        yield f"mean_{half_life}", mean - level
    yield "momentum", means[1] - means[9]
    for span in (5, 14, length // 2):
        yield f"median_{span}", median(adjusted[..., -span:]) - level
    for span in (4, 12, length // 3, length):
        slope = linear_slope(adjusted[..., -span:])
        yield f"slope_{span}", slope * np.sqrt(span)
        if span > 12:
            drift = slope * np.minimum(np.arange(1, parts.horizon + 1), span)
            yield f"drift_{span}", level[..., :1] + drift - level
    yield "zero", -forecast
    yield "last", baseline.history[..., -1:] - forecast
    yield "median", median(baseline.history[..., -28:]) - forecast


def season_features(baseline: Baseline, season: int) -> Features:
    parts = baseline.parts
    values = baseline.history - parts.known[..., : parts.length]
    forecast = baseline.forecast - parts.known[..., parts.length :]
    unseasonal = values - parts.seasonal[..., : parts.length]
    name, point = f"season_{season}", np.arange(parts.horizon) % season
    rest = unseasonal - moving_average(parts.adjusted, min(season, 13))
    same, residuals = (by_cycle(v, season)[:, :, -_CYCLES:, point] for v in (values, rest))
    for back in (1, 2, 3):
        yield f"{name}_lag_{back}", same[:, :, -back] - forecast
    for cycles in (3, _CYCLES):
        yield f"{name}_median_{cycles}", median(same[:, :, -cycles:], 2)[:, :, 0] - forecast
    for back in (1, 2):
        yield f"{name}_residual_{back}", residuals[:, :, -back]
    yield f"{name}_residual", median(residuals, 2)[:, :, 0]
    yield f"{name}_noise", average(np.abs(residuals), axis=2)[:, :, 0]
    for side in (-1, 1):
        yield f"{name}_beside_{side}", values[..., (point + side) % season - season] - forecast
    change = values[..., season:] - values[..., :-season]
    for half_life in (1, season / 2):
        growth = average(change, decay(change.shape[-1], half_life))
        yield f"{name}_grown_{half_life}", same[:, :, -1] + growth - forecast
    yield f"{name}_growth", average(change[..., -season:])


def _earlier_dates(baseline: Baseline) -> Features:
    if not (earlier := baseline.earlier_dates):
        return
    parts = baseline.parts
    ordinary = median(parts.adjusted[..., -35:]) + parts.seasonal[..., parts.length :]
    for name, lags in (("date", SAME_DATE), ("weekday", SAME_WEEKDAY)):
        anomalies = earlier.anomalies(*lags)
        usual = median(anomalies, 0)[0]
        yield f"last_year_{name}", anomalies[0]
        yield f"years_{name}", usual
        yield f"years_{name}_level", ordinary + usual - baseline.forecast
    moves = earlier.moves(*SAME_WEEKDAY) + median(baseline.history[..., -21:]) - baseline.forecast
    yield "last_year_move", moves[0]
    yield "years_move", median(moves, 0)[0]
    yield "months_date", median(earlier.monthly, 0)[0]


def summary_features(baseline: Baseline) -> Features:
    parts, noise = baseline.parts, baseline.noise
    changes, deviations = np.diff(parts.adjusted), parts.adjusted - average(parts.adjusted)
    yield "step", np.log1p(np.arange(parts.horizon))
    yield "noise", np.log(noise)
    yield "step_noise", average(np.abs(changes)) / noise
    yield "recent_noise", np.arcsinh(average(np.abs(changes), decay(parts.length - 1, 4)) / noise)
    yield "spread", np.arcsinh(average(np.abs(deviations)) / noise)
    products = average(changes[..., 1:] * changes[..., :-1])
    yield "autocorrelation", products / (average(changes**2) + TINY)
    yield "rises", average(np.tanh(20 * changes / noise), decay(parts.length - 1, parts.length / 4))
    # Not the count itself, which would tell a learner the date.
    yield "youth", np.maximum(1 / np.sqrt(1 + baseline.count), 0.25)
    yield "zeros", zero_share(parts.actual)
    yield "recent_zeros", zero_share(parts.actual, decay(parts.length, 4))
    sold = np.abs(parts.actual[..., ::-1]) > 0
    yield "since_demand", np.log1p(np.argmax(sold, axis=-1, keepdims=True))


def _static(
    baseline: Baseline, terms: tuple[StaticTerm, ...], subgroups: dict[str, Ints]
) -> Features:
    """Each attribute, and the seasonal shape of the series that share its value."""
    parts = baseline.parts
    for term in terms:
        for name, values in term.features(baseline.context.panel):
            yield name, values[parts.rows, None, None]
    seasonal = parts.seasonal[..., parts.length :]
    for name, groups in subgroups.items():
        difference = group_mean(seasonal, groups) - seasonal
        yield f"seasonal_by_{name}", np.arcsinh(difference / baseline.noise)


def _known(
    baseline: Baseline, term: KnownTerm, number: int, subgroups: dict[str, Ints]
) -> Features:
    parts, panel = baseline.parts, baseline.context.panel
    columns = np.maximum(parts.origins[:, None] + np.arange(-parts.length, parts.horizon), 0)
    values = term.values(panel, parts.rows, columns)
    past, ahead = values[..., : parts.length], values[..., parts.length :]
    half_life = 2 * panel.seasons[0] if 5 * panel.seasons[0] <= parts.length else 8
    lately = average(past, decay(parts.length, half_life))
    yield f"known_{number}", ahead - average(past)
    yield f"known_{number}_change", ahead - lately
    yield f"known_{number}_before", values[..., parts.length - 1 : -1] - lately
    yield f"known_{number}_at_origin", past[..., -1:] - lately
    # A rival's promotion in the same store takes demand away.
    if term.by_series and number < _MOST_GROUPED_TERMS:
        change = np.broadcast_to(ahead - lately, baseline.forecast.shape)
        for name, groups in subgroups.items():
            yield f"known_{number}_by_{name}", group_mean(change, groups)


def _calendar(baseline: Baseline) -> Features:
    """Steps longer than a day get no time of year: the baseline's season already holds it."""
    context, names = baseline.context, ["holiday", "before_holiday", "after_holiday", "day"]
    if context.panel.is_sub_daily or context.panel.seasons[-1] in (5, 6, 7):
        names += ["weekday", "time_of_day", "day_of_year"]
    for name in names:
        values = context.calendar[name]
        rows = baseline.parts.rows if len(values) > 1 else np.zeros(1, int)
        yield CALENDAR + name, values[rows[:, None, None], baseline.columns]
