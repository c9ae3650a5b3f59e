"""The additive model's terms for known columns. None reads a column beyond its own step."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nightcast.arrays import Floats
from nightcast.features.smoothing import mean_of, smooth
from nightcast.models.hybrid.day_types import DayTypes
from nightcast.models.hybrid.terms import Term, on_days_off
from nightcast.models.hybrid.timeframe import Timeframe

_MAX_CATEGORIES = 24
_FEW_VALUES = 4
_MANY_COLUMNS = 12
"""Beyond this, each column gets its plain effect only, so that the fit stays small."""
_KNOTS = (0.03, 0.15, 0.35, 0.6, 0.8, 0.93, 0.99)


@dataclass(frozen=True, eq=False)
class CategoricalCovariate:
    name: str
    values: Floats
    """All categories but the most frequent, which is the baseline."""
    lagged_effects: bool

    def terms(self, timeframe: Timeframe, day_types: DayTypes) -> Iterator[Term]:
        flags = np.equal.outer(self.values, timeframe.known(self.name))
        yield Term(self.name, flags, 0.3, 100)
        if self.lagged_effects and timeframe.resolution.day > 6 and len(self.values) < _FEW_VALUES:
            for hours in 0.5, 2, 8:
                smoothed = [
                    smooth(flag, 1.0, hours * timeframe.resolution.day / 24) for flag in flags
                ]
                yield Term(self.name, np.array(smoothed), 1, 100)


@dataclass(frozen=True, eq=False)
class NumericCovariate:
    """A piecewise linear effect of the column, and of each of its exponential moving averages."""

    name: str
    centre: Floats
    spread: Floats
    knots: Floats
    lagged_effects: bool

    def terms(self, timeframe: Timeframe, day_types: DayTypes) -> Iterator[Term]:
        day, values = (
            timeframe.resolution.day,
            (timeframe.known(self.name) - self.centre) / self.spread,
        )
        present, values = ~np.isnan(values), np.nan_to_num(values)
        values = np.where(present, values, smooth(values, present, max(day / 12, 1)))
        half_lives = [day / 24, day / 6, day] if day > 6 else [1.5 * day] if day else []
        means = [
            smooth(values, present, half_life) for half_life in half_lives if self.lagged_effects
        ]
        for version in values, *means:
            ramps = (version - self.knots[:-1, None, None]) / np.diff(self.knots)[:, None, None]
            line = np.clip(version, -4, 4)[None]
            yield Term(self.name, np.clip(ramps, 0, 1), 1, 100)
            yield Term(self.name, line, 15, 300)
            yield Term(self.name, on_days_off(line, day_types), 30, 300)


def covariates_of(
    timeframe: Timeframe, names: list[str]
) -> Iterator[CategoricalCovariate | NumericCovariate]:
    """The columns that vary among the steps that have an actual."""
    present, lagged_effects = ~np.isnan(timeframe.actual), len(names) <= _MANY_COLUMNS
    for name in names:
        known = timeframe.known(name)
        known = np.where(present if len(known) > 1 else present.any(axis=0), known, np.nan)
        values, counts = np.unique(known[~np.isnan(known)], return_counts=True)
        if len(values) < 2:
            continue
        few = len(values) <= _FEW_VALUES and not (values % 1).any()
        if few or name in timeframe.context.panel.categories:
            yield CategoricalCovariate(
                name, values[np.argsort(-counts, kind="stable")[1:_MAX_CATEGORIES]], lagged_effects
            )
        else:
            centre = mean_of(known)
            spread = np.sqrt(mean_of((known - centre) ** 2))
            spread = np.where(spread > 1e-9 * np.abs(centre), spread, np.inf)
            yield NumericCovariate(
                name, centre, spread, _knots((known - centre) / spread), lagged_effects
            )


def _knots(values: Floats) -> Floats:
    """Quantiles of the values above the minimum, since a column such as rain is mostly zero."""
    values = values[~np.isnan(values)]
    above = values[values > values.min()]
    return np.unique([values.min(), *(np.quantile(above, _KNOTS) if len(above) else ())])
