"""The design matrix: one row per series, origin and step, built for all origins at once."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from nightcast.arrays import Floats
from nightcast.config.model import FeatureSet
from nightcast.data.panel import pick
from nightcast.data.table import Table
from nightcast.features.calendar import CODES, PERIODS
from nightcast.features.context import FeatureContext, ForecastIndex
from nightcast.features.known_means import known_means

Column = tuple[str, Floats]

_SIMILAR_DAYS = 21


@dataclass(frozen=True, eq=False)
class Design:
    values: Floats
    """[row, feature], NaN where missing."""
    names: tuple[str, ...]
    codes: Mapping[str, tuple[str, ...]]
    """The categorical features, with the label of each code; none where the code is the label."""


def table_design(table: Table, features: FeatureSet) -> Design:
    columns = [(name, values) for name, values in table.known.items() if features.uses(name)]
    return _stack(columns, table.target.shape, table.categories)


def timed_design(
    context: FeatureContext, index: ForecastIndex, features: FeatureSet, level: Floats
) -> Design:
    """Features that derive from the target are divided by `level`."""
    past = (*_lags(context, index, features), *_seasonal_lags(context, index, features))
    lags = [(name, values / level) for name, values in past]
    columns = [*_known(context, index, features), *_calendar(context, index, features), *lags]
    columns += known_means(context.panel, index, features)
    if lags:
        columns += _observed(context, index, features)
        if context.panel.horizon > 1:
            columns.append(("step", index.step + 1.0))
    return _stack(columns, index.shape, dict.fromkeys(CODES, ()) | dict(context.panel.categories))


def known_columns(context: FeatureContext, features: FeatureSet) -> list[str]:
    return [name for name in context.panel.known if features.uses(name)]


def _known(context: FeatureContext, index: ForecastIndex, features: FeatureSet) -> Iterator[Column]:
    for name in known_columns(context, features):
        yield name, pick(context.panel.known[name], index.series, index.column)


def _calendar(
    context: FeatureContext, index: ForecastIndex, features: FeatureSet
) -> Iterator[Column]:
    for term in features.calendar:
        if not (term in context.panel.known and features.uses(term)):
            yield term, pick(context.calendar[term], index.series, index.column)
    for term in features.cyclical:
        angle = 2 * np.pi * pick(context.calendar[term], index.series, index.column) / PERIODS[term]
        yield f"sin({term})", np.sin(angle)
        yield f"cos({term})", np.cos(angle)


def _lags(context: FeatureContext, index: ForecastIndex, features: FeatureSet) -> Iterator[Column]:
    past, at, seasons = context.target, (index.series, index.origin), context.panel.seasons
    if features.memory:
        yield "memory", past.memory(*at)
    if features.slope:
        yield "slope", past.slope(*at)
    for steps in features.lags:
        yield f"lag {steps}", past.lag(*at, steps)
    windows = seasons if features.rolling is True else features.rolling or ()
    for window in windows:
        yield f"mean of {window}", past.mean(*at, window)
        yield f"deviation of {window}", past.deviation(*at, window)


def _seasonal_lags(
    context: FeatureContext, index: ForecastIndex, features: FeatureSet
) -> Iterator[Column]:
    at, backs = (index.series, index.origin, index.step), range(1, features.seasonal_lags + 1)
    for season in context.panel.seasons if backs else ():
        lags = np.array([context.target.seasonal(*at, season, back) for back in backs])
        mean = _mean_present(lags)
        for back, lag in zip(backs, lags, strict=True):
            yield f"season {season} lag {back}", np.where(np.isnan(lag), mean, lag)
        if len(lags) > 1:
            yield f"season {season} mean", mean
    if features.relative and backs and len(context.panel.seasons) > 1:
        yield from _similar_days(context, index)


def _similar_days(context: FeatureContext, index: ForecastIndex) -> Iterator[Column]:
    """The same time of day on recent days of the same type: working day or day off."""
    day, off = context.panel.seasons[0], context.calendar["day_off"]
    own, found = pick(off, index.series, index.column), []
    for back in range(1, _SIMILAR_DAYS + 1):
        column = np.maximum(index.origin - day * back + index.step % day, 0)
        lag = context.target.seasonal(index.series, index.origin, index.step, day, back)
        found.append(np.where(pick(off, index.series, column) == own, lag, np.nan))
    lags = np.array(found)
    yield "mean of similar days", _mean_present(lags[: _SIMILAR_DAYS // 3])
    # Bad weather and holidays only lower demand, so an upper quantile is more stable.
    rank = (~np.isnan(lags)).sum(axis=0, keepdims=True) * 2 // 3
    yield (
        "upper tercile of similar days",
        np.take_along_axis(np.sort(lags, axis=0), rank, axis=0)[0],
    )


def _mean_present(lags: Floats) -> Floats:
    present = (~np.isnan(lags)).sum(axis=0)
    return np.asarray(np.nansum(lags, axis=0) / np.where(present, present, np.nan))


def _observed(
    context: FeatureContext, index: ForecastIndex, features: FeatureSet
) -> Iterator[Column]:
    at, season = (index.series, index.origin), context.panel.seasons[0]
    for name, past in context.observed.items():
        if not features.uses(name):
            continue
        if name in context.panel.categories:
            yield name, past.memory(*at)
            continue
        level = past.level(*at, context.panel.seasons[-1]) if features.relative else 1.0
        yield f"{name} memory", past.memory(*at) / level
        yield f"{name} season {season} lag 1", past.seasonal(*at, index.step, season, 1) / level


def _stack(
    columns: list[Column], shape: tuple[int, ...], codes: Mapping[str, tuple[str, ...]]
) -> Design:
    values = np.empty((len(columns), *shape))
    for row, (_, column) in zip(values, columns, strict=True):
        row[...] = column
    names = tuple(name for name, _ in columns)
    used = {name: labels for name, labels in codes.items() if name in names}
    return Design(values.reshape(len(columns), int(np.prod(shape))).T, names, used)
