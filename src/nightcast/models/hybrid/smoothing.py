"""The hybrid without a learner, and what every learner builds on."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from nightcast.arrays import Flags, Floats, Ints
from nightcast.config.model import FeatureSet
from nightcast.errors import InputError
from nightcast.features.context import FeatureContext
from nightcast.features.design import known_columns
from nightcast.models.contract import completed
from nightcast.models.hybrid.base import Base
from nightcast.models.hybrid.draft import Draft
from nightcast.models.hybrid.tracker import LONGEST_FIT, Tracker

LEVEL = "recent level"
_BATCH_CELLS = 200_000
_ENOUGH_ROWS = 20_000
_MOST_PHASES = 4
_SPARSE = 0.3
_MOST_GROWTH = 10
"""No forecast exceeds the largest actual so far by more than this factor."""


@dataclass(frozen=True, eq=False)
class Batch:
    rows: slice
    tracker: Tracker


class Smoothing:
    """A base and a tracker for each series, fitted in batches so that memory stays flat."""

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
        return np.concatenate([self._finish(*draft) for draft in self._drafts(context, origins)])

    def contributions(self, context: FeatureContext, origins: Ints) -> dict[str, Floats]:
        """Effects are measured from their mean over the last seasons of the fit."""
        shape = context.index(origins).shape
        parts: dict[str, Floats] = {}
        for batch, draft in self._drafts(context, origins) if self.base else ():
            shares = completed(_shares(batch.tracker, draft), self._finish(batch, draft))
            for name, share in shares.items():
                parts.setdefault(name, np.zeros(shape))[batch.rows] = share
        return parts

    def _fit_batches(self, context: FeatureContext) -> Iterator[tuple[Batch, Draft]]:
        """Yields each batch's forecasts of its own history."""
        panel, origins = context.panel, training_origins(context)
        size = max(_BATCH_CELLS // max(panel.end, len(origins) * panel.horizon), 1)
        columns = known_columns(context, self.features)
        self.sparse_ = sparse_counts(panel.target)
        self.batches_ = [
            Batch(slice(first, first + size), Tracker(Base(columns, self.base), self.knee))
            for first in range(0, len(panel.series), size)
        ]
        for batch in self.batches_:
            yield batch, batch.tracker.fit(context.take(batch.rows), origins)

    def _drafts(self, context: FeatureContext, origins: Ints) -> Iterator[tuple[Batch, Draft]]:
        for batch in self.batches_:
            yield batch, batch.tracker.draft(context.take(batch.rows), origins)

    def _finish(self, batch: Batch, draft: Draft) -> Floats:
        return self._expand(batch, draft, draft.forecast)

    def _expand(self, batch: Batch, draft: Draft, compressed: Floats) -> Floats:
        """A robust fit aims at the median, which for sparse counts is a whole number."""
        forecast = self._bounded(batch, draft, compressed)
        return np.where(self.sparse_[batch.rows, None, None], forecast.round(), forecast)

    def _bounded(self, batch: Batch, draft: Draft, compressed: Floats) -> Floats:
        """Expanding is exponential, so an input far outside the fit must not run away."""
        scale, sizes = (
            batch.tracker.scale_,
            np.abs(np.nan_to_num(draft.window.context.panel.target)),
        )
        before = np.maximum(draft.index.origin + draft.window.start - 1, 0)
        largest = np.maximum.accumulate(sizes, axis=1)[draft.index.series, before]
        limit = scale.compress(_MOST_GROWTH * largest)
        return scale.expand(np.clip(compressed, -limit, limit))


def training_origins(context: FeatureContext) -> Ints:
    """Origins one horizon apart; for a short history, also some in between."""
    panel = context.panel
    enough = _ENOUGH_ROWS / len(panel.series) ** 0.3
    phases = int(np.clip(enough // panel.end, 1, min(panel.horizon, _MOST_PHASES)))
    shifts = np.arange(phases) * panel.horizon // phases
    origins = (np.arange(panel.end - panel.horizon, -1, -panel.horizon)[:, None] - shifts).ravel()
    first = max(panel.end - LONGEST_FIT, 0) + min(panel.seasons[-1], panel.end // 4)
    return np.sort(origins[origins >= min(first, origins.max())])


def sparse_counts(target: Floats) -> Flags:
    """[series]: those made of small whole numbers, of which many are zero."""
    zeros, positive = (target == 0).sum(axis=1), (target > 0).sum(axis=1)
    sparse: Flags = zeros > _SPARSE * (zeros + positive)
    values = np.nan_to_num(target[sparse])
    sparse[sparse] = ((values >= 0) & (values % 1 == 0)).all(axis=1)
    return sparse


def _shares(tracker: Tracker, draft: Draft) -> dict[str, Floats]:
    """Effects add up on the compressed scale, so they share the real difference in proportion."""
    effects = {
        name: draft.at(effect) - tracker.usual_[name]
        for name, effect in draft.expected.effects.items()
    }
    total = sum(effects.values())
    total = np.where(np.abs(total) < 1e-6, 1e-6, total)
    level = tracker.scale_.expand(draft.forecast - total)
    slope = (tracker.scale_.expand(draft.forecast) - level) / total
    return {LEVEL: level} | {name: effect * slope for name, effect in effects.items()}
