"""The linear stage as a model of its own, and the base class of `Hybrid` and `Neural`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from nightcast.arrays import Flags, Floats, Ints
from nightcast.config.model import FeatureSet
from nightcast.errors import InputError
from nightcast.features.context import FeatureContext
from nightcast.features.design import known_columns
from nightcast.models.hybrid.additive import AdditiveModel
from nightcast.models.hybrid.linear_forecast import LinearForecast
from nightcast.models.hybrid.linear_stage import MAX_HISTORY, LinearStage

_BATCH_VALUES = 200_000
_ENOUGH_ROWS = 20_000
_MAX_SHIFTS = 4
_SPARSE = 0.3
_MAX_GROWTH = 10
"""No forecast exceeds the largest actual so far by more than this factor."""


@dataclass(frozen=True, eq=False)
class Batch:
    rows: slice
    stage: LinearStage


class Smoothing:
    """Fits the series in batches, so that memory does not grow with their number."""

    def __init__(
        self, base: bool = True, knee: float = 0.2, features: FeatureSet | None = None
    ) -> None:
        if not (isinstance(knee, int | float) and knee > 0):
            raise InputError(f"`knee` is {knee!r}. Give a number above 0, such as 0.2.")
        self.base, self.knee, self.features = base, knee, features or FeatureSet()

    def fit(self, context: FeatureContext) -> Self:
        for _ in self._fit_batches(context):
            pass
        return self

    def predict(self, context: FeatureContext, origins: Ints) -> Floats:
        batches = self._linear_forecasts(context, origins)
        return np.concatenate([self._predict_batch(batch, linear) for batch, linear in batches])

    def _fit_batches(self, context: FeatureContext) -> Iterator[tuple[Batch, LinearForecast]]:
        """Yields each batch's in-sample forecasts."""
        panel, origins = context.panel, training_origins(context)
        size = max(_BATCH_VALUES // max(panel.end, len(origins) * panel.horizon), 1)
        columns = known_columns(context, self.features)
        self.sparse_ = sparse_counts(panel.target)
        self.batches_ = [
            Batch(
                slice(first, first + size),
                LinearStage(AdditiveModel(columns, self.base), self.knee),
            )
            for first in range(0, len(panel.series), size)
        ]
        for batch in self.batches_:
            yield batch, batch.stage.fit(context.take(batch.rows), origins)

    def _linear_forecasts(
        self, context: FeatureContext, origins: Ints
    ) -> Iterator[tuple[Batch, LinearForecast]]:
        for batch in self.batches_:
            yield batch, batch.stage.predict(context.take(batch.rows), origins)

    def _predict_batch(self, batch: Batch, linear: LinearForecast) -> Floats:
        return self._to_target_scale(batch, linear, linear.forecast)

    def _to_target_scale(self, batch: Batch, linear: LinearForecast, transformed: Floats) -> Floats:
        """A robust fit aims at the median, which for sparse counts is a whole number."""
        forecast = self._clipped_inverse(batch, linear, transformed)
        return np.where(self.sparse_[batch.rows, None, None], forecast.round(), forecast)

    def _clipped_inverse(self, batch: Batch, linear: LinearForecast, transformed: Floats) -> Floats:
        """The inverse is exponential, so inputs far outside the training range need a cap."""
        transform, sizes = (
            batch.stage.transform_,
            np.abs(np.nan_to_num(linear.timeframe.context.panel.target)),
        )
        before = np.maximum(linear.index.origin + linear.timeframe.start - 1, 0)
        largest = np.maximum.accumulate(sizes, axis=1)[linear.index.series, before]
        limit = transform.forward(_MAX_GROWTH * largest)
        return transform.inverse(np.clip(transformed, -limit, limit))


def training_origins(context: FeatureContext) -> Ints:
    """Origins one horizon apart; for a short history, also some in between."""
    panel = context.panel
    enough = _ENOUGH_ROWS / len(panel.series) ** 0.3
    shift_count = int(np.clip(enough // panel.end, 1, min(panel.horizon, _MAX_SHIFTS)))
    shifts = np.arange(shift_count) * panel.horizon // shift_count
    origins = (np.arange(panel.end - panel.horizon, -1, -panel.horizon)[:, None] - shifts).ravel()
    first = max(panel.end - MAX_HISTORY, 0) + min(panel.seasons[-1], panel.end // 4)
    return np.sort(origins[origins >= min(first, origins.max())])


def sparse_counts(target: Floats) -> Flags:
    """[series]: those made of small whole numbers, of which many are zero."""
    zeros, positive = (target == 0).sum(axis=1), (target > 0).sum(axis=1)
    sparse: Flags = zeros > _SPARSE * (zeros + positive)
    values = np.nan_to_num(target[sparse])
    sparse[sparse] = ((values >= 0) & (values % 1 == 0)).all(axis=1)
    return sparse
