"""The linear stage's forecast, and the features from which trees or a network correct it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nightcast.arrays import Floats, Ints
from nightcast.config.model import FeatureSet
from nightcast.data.panel import pick
from nightcast.features.context import ForecastIndex
from nightcast.features.design import known_columns, timed_design
from nightcast.features.smoothing import smooth
from nightcast.models.hybrid.additive import Components
from nightcast.models.hybrid.residuals import SUMMARY_FEATURES
from nightcast.models.hybrid.timeframe import Timeframe


@dataclass(frozen=True, eq=False)
class LinearForecast:
    """On the asinh scale. Arrays broadcast to [series, origin, step]."""

    timeframe: Timeframe
    index: ForecastIndex
    """With origins counted from the timeframe's start."""
    components: Components
    residual_features: list[Floats]
    """The residual regression's inputs, in units of `residual_scale`."""
    correction: Floats
    """Its prediction, in the same units."""
    forecast: Floats
    centre: Floats
    residual_scale: Floats

    def at(self, values: Floats, shift: int = 0) -> Floats:
        return shifted(values, self.index, shift)

    def feature_matrix(self, features: FeatureSet, detail: bool) -> Floats:
        """[row, feature]. Without `detail`, sub-daily data keeps only the summary residuals."""
        context, index = self.timeframe.context, self.index
        whole = ForecastIndex(index.series, index.origin + self.timeframe.start, index.step)
        level = context.recent_level(whole)
        design = timed_design(context, whole, features, level)
        count = None if detail or self.timeframe.resolution.day < 8 else SUMMARY_FEATURES
        own = [
            *self.residual_features[:count],
            *self._component_features(),
            *self._covariate_features(features),
        ]
        inputs = np.empty((len(own) + len(design.names), *index.shape), np.float32)
        for row, column in zip(inputs, own, strict=False):
            row[...] = column
        inputs[len(own) :] = design.values.T.reshape(-1, *index.shape)
        return inputs.reshape(len(inputs), -1).T

    def _component_features(self) -> Iterator[Floats]:
        day_types, day = self.components.day_types, max(self.timeframe.resolution.day, 1)
        yield from (self.correction, self.forecast - self.centre, self.at(self.components.total))
        yield from (
            self.at(day_types.off),
            self.at(day_types.likely_off),
            self.at(day_types.lift) / self.residual_scale,
        )
        yield from (self.at(day_types.off + day_types.likely_off, shift) for shift in (-day, day))
        if self.timeframe.context.panel.known:
            known = self.components.from_known / self.residual_scale[:, 0]
            recent_effect = pick(
                smooth(known, 1.0, max(day / 2, 1)), self.index.series, self.index.origin
            )
            yield from (self.at(known, shift) for shift in (-1, 0, 1, 2 + day // 24))
            yield from (self.at(known) - recent_effect, self.at(known).mean(axis=-1, keepdims=True))

    def _covariate_features(self, features: FeatureSet) -> Iterator[Floats]:
        context, day = self.timeframe.context, self.timeframe.resolution.day
        for name in known_columns(context, features) if day > 6 else ():
            if name in context.panel.categories:
                continue
            known = self.timeframe.known(name)
            present, values = ~np.isnan(known), np.nan_to_num(known)
            yield from (self.at(known, -1), self.at(known, 1 + day // 48))
            yield self.at(smooth(values, present, day / 12))
            yield self.at(known).mean(axis=-1, keepdims=True)
            yield self.at(known) - self.at(smooth(values, present, 4, day), -day)


def shifted(values: Floats, index: ForecastIndex, shift: int = 0) -> Floats:
    """`values` some steps after each forecast step, but never beyond the end of its horizon."""
    last: Ints = index.origin + index.step.max()
    return pick(values, index.series, np.clip(index.column + shift, 0, last))
