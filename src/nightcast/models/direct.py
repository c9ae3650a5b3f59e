"""Any regressor as a forecaster: one fit for all series and all steps of the horizon."""

from copy import copy
from typing import Self

import numpy as np

from nightcast.arrays import Flags, Floats, Ints
from nightcast.features.context import FeatureContext, ForecastIndex
from nightcast.features.design import timed_design
from nightcast.models.contract import Findings
from nightcast.models.regression import Regression

_ENOUGH_ROWS = 6_000


class Direct:
    def __init__(self, regression: Regression, max_rows: int, seed: int) -> None:
        self.regression = regression
        self.max_rows = max_rows
        self.seed = seed

    def fit(self, context: FeatureContext) -> Self:
        panel, features = context.panel, self.regression.features
        self.scale_ = series_scales(context)
        # A single series is learned in its own units.
        self.unit_ = self.scale_[0] if len(self.scale_) == 1 else 1.0
        index = training_index(context, self.max_rows, self.seed)
        index = with_level(context, index) if features.relative else index
        level = self._level(context, index)
        self.regression.fit(
            timed_design(context, index, features, level),
            panel.target[index.series, index.column] / level,
            level / self.scale_[index.series] if features.relative else None,
        )
        return self

    def for_series(self, context: FeatureContext) -> Self:
        other = copy(self)
        other.scale_ = series_scales(context)
        return other

    def predict(self, context: FeatureContext, origins: Ints) -> Floats:
        index = context.index(origins)
        level = self._level(context, index)
        design = timed_design(context, index, self.regression.features, level)
        if self.regression.features.relative:
            level = level * has_level(context, index)
        return self.regression.predict(design).reshape(index.shape) * level

    def findings(self) -> Findings:
        if self.regression.features.relative:
            return self.regression.findings("target / recent level")
        many = len(self.scale_) > 1
        return self.regression.findings("target / series mean" if many else "target")

    def _level(self, context: FeatureContext, index: ForecastIndex) -> Floats:
        if self.regression.features.relative:
            return context.recent_level(index)
        return self.scale_[index.series] / self.unit_


def series_scales(context: FeatureContext) -> Floats:
    """[series]: the mean magnitude of each whole history."""
    end = np.array(context.panel.end)
    return context.target.level(np.arange(len(context.panel.series)), end, end)


def has_level(context: FeatureContext, index: ForecastIndex) -> Flags:
    """False while a series has been all zeros. A multiple of that level is zero."""
    return context.target.magnitudes[index.series, index.origin] > 0


def with_level(context: FeatureContext, index: ForecastIndex) -> ForecastIndex:
    """The rows to learn multiples of the level from, if there are any.

    The zeros before a first sale would pass for a fall from the level, and lower every forecast.
    """
    kept = has_level(context, index)
    if not kept.any():
        return index
    rows = np.broadcast_arrays(index.series, index.origin, index.step)
    return ForecastIndex(*(values[kept] for values in rows))


def training_index(context: FeatureContext, max_rows: int, seed: int) -> ForecastIndex:
    """Each actual, as it would have been forecast from origins one horizon apart.

    A short history is used several times, from shifted origins; a long one is sampled.
    """
    panel = context.panel
    actuals = np.flatnonzero(~np.isnan(panel.target))
    if len(actuals) > max_rows:
        actuals = np.sort(np.random.default_rng(seed).choice(actuals, max_rows, replace=False))
    shift_count = int(np.clip(_ENOUGH_ROWS // max(len(actuals), 1), 1, panel.horizon))
    shifts = np.repeat(np.arange(shift_count) * panel.horizon // shift_count, len(actuals))
    series, column = np.divmod(np.tile(actuals, shift_count), panel.end)
    step = (column - panel.end + shifts) % panel.horizon
    origin = column - step
    usable = context.target.count(series, np.maximum(origin, 0)) > 0
    return ForecastIndex(series[usable], origin[usable], step[usable])
