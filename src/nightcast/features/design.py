"""The matrix a regressor sees: one row per cell, built for all origins at once."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from nightcast.arrays import Floats
from nightcast.config.entry import FeatureSet
from nightcast.data.panel import pick
from nightcast.data.table import Table
from nightcast.features.basis import Basis, Cells
from nightcast.features.calendar import CODES, PERIODS

Column = tuple[str, Floats]


@dataclass(frozen=True, eq=False)
class Design:
    values: Floats
    """[row, feature], NaN where missing."""
    names: tuple[str, ...]
    codes: Mapping[str, tuple[str, ...]]
    """The features that are codes, with their labels; no labels where the code is its own."""


def table_design(table: Table, features: FeatureSet) -> Design:
    columns = [(name, values) for name, values in table.known.items() if _uses(features, name)]
    return _stack(columns, table.target.shape, table.categories)


def timed_design(basis: Basis, cells: Cells, features: FeatureSet, level: Floats) -> Design:
    """Features that derive from the target are divided by `level`."""
    lags = [(name, values / level) for name, values in _lags(basis, cells, features)]
    columns = [*_known(basis, cells, features), *_calendar(basis, cells, features), *lags]
    if lags:
        columns += _observed(basis, cells, features)
        if basis.panel.horizon > 1:
            columns.append(("step", cells.step + 1.0))
    return _stack(columns, cells.shape, dict.fromkeys(CODES, ()) | dict(basis.panel.categories))


def _uses(features: FeatureSet, column: str) -> bool:
    return features.columns is None or column in features.columns


def _known(basis: Basis, cells: Cells, features: FeatureSet) -> Iterator[Column]:
    for name, values in basis.panel.known.items():
        if _uses(features, name):
            yield name, pick(values, cells.series, cells.column)


def _calendar(basis: Basis, cells: Cells, features: FeatureSet) -> Iterator[Column]:
    for term in features.calendar:
        if not (term in basis.panel.known and _uses(features, term)):
            yield term, pick(basis.calendar[term], cells.series, cells.column)
    for term in features.cyclical:
        angle = 2 * np.pi * pick(basis.calendar[term], cells.series, cells.column) / PERIODS[term]
        yield f"sin({term})", np.sin(angle)
        yield f"cos({term})", np.cos(angle)


def _lags(basis: Basis, cells: Cells, features: FeatureSet) -> Iterator[Column]:
    past, at, seasons = basis.target, (cells.series, cells.origin), basis.panel.seasons
    if features.memory:
        yield "memory", past.memory(*at)
    if features.slope:
        yield "slope", past.slope(*at)
    for steps in features.lags:
        yield f"lag {steps}", past.lag(*at, steps)
    for season in seasons if features.seasonal_lags else ():
        backs = range(1, features.seasonal_lags + 1)
        lags = np.array([past.seasonal(*at, cells.step, season, back) for back in backs])
        present = (~np.isnan(lags)).sum(axis=0)
        mean = np.nansum(lags, axis=0) / np.where(present, present, np.nan)
        for back, lag in zip(backs, lags, strict=True):
            yield f"season {season} lag {back}", np.where(np.isnan(lag), mean, lag)
        if len(lags) > 1:
            yield f"season {season} mean", mean
    windows = seasons if features.rolling is True else features.rolling or ()
    for window in windows:
        yield f"mean of {window}", past.mean(*at, window)
        yield f"deviation of {window}", past.deviation(*at, window)


def _observed(basis: Basis, cells: Cells, features: FeatureSet) -> Iterator[Column]:
    at, season = (cells.series, cells.origin), basis.panel.seasons[0]
    for name, past in basis.observed.items():
        if not _uses(features, name):
            continue
        if name in basis.panel.categories:
            yield name, past.memory(*at)
            continue
        level = past.level(*at, basis.panel.seasons[-1]) if features.relative else 1.0
        yield f"{name} memory", past.memory(*at) / level
        yield f"{name} season {season} lag 1", past.seasonal(*at, cells.step, season, 1) / level


def _stack(
    columns: list[Column], shape: tuple[int, ...], codes: Mapping[str, tuple[str, ...]]
) -> Design:
    values = np.empty((len(columns), *shape))
    for row, (_, column) in zip(values, columns, strict=True):
        row[...] = column
    names = tuple(name for name, _ in columns)
    used = {name: labels for name, labels in codes.items() if name in names}
    return Design(values.reshape(len(columns), int(np.prod(shape))).T, names, used)
