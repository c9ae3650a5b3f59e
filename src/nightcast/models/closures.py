"""Steps that a known column marks as closed: nothing is sold, and nothing is learned."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Self

import numpy as np

from nightcast.arrays import Flags, Floats, Ints
from nightcast.config.model import FeatureSet
from nightcast.data.panel import Panel
from nightcast.features.context import FeatureContext
from nightcast.features.design import known_columns
from nightcast.features.history import History
from nightcast.models.contract import Findings, Model, contributions_of, findings_of

_MOST_VALUES = 8
_CHANCE = 1e-6


class Closing:
    """Forecasts zero under a known value that has only ever come with zero, such as `open` = 0.

    The model sees those steps as gaps, so that they drag down neither its level nor its lags.
    """

    def __init__(self, model: Model, features: FeatureSet) -> None:
        self.model = model
        self.features = features

    def fit(self, context: FeatureContext) -> Self:
        self.marks_ = list(_marks(context.panel, known_columns(context, self.features)))
        self.model.fit(self._without_closed(context))
        return self

    def predict(self, context: FeatureContext, origins: Ints) -> Floats:
        forecast = self.model.predict(self._without_closed(context), origins)
        return np.where(self._closed(context)[:, context.panel.steps(origins)], 0.0, forecast)

    def contributions(self, context: FeatureContext, origins: Ints) -> dict[str, Floats]:
        is_open = ~self._closed(context)[:, context.panel.steps(origins)]
        parts = contributions_of(self.model, self._without_closed(context), origins)
        return {name: part * is_open for name, part in parts.items()}

    def findings(self) -> Findings:
        return findings_of(self.model)

    def _closed(self, context: FeatureContext) -> Flags:
        """[series or 1, column], to the end of the horizon."""
        closed = np.zeros((1, context.panel.times.shape[1]), bool)
        for name, value in self.marks_:
            closed = closed | (context.panel.known[name] == value)
        return closed

    def _without_closed(self, context: FeatureContext) -> FeatureContext:
        if not self.marks_:
            return context
        # A series keeps its first actual, or it would have nothing to be forecast from.
        hidden = self._closed(context)[:, : context.panel.end] & (context.target.counts[:, :-1] > 0)
        target = np.where(hidden, np.nan, context.panel.target)
        return replace(
            context, panel=replace(context.panel, target=target), target=History.of(target)
        )


def _marks(panel: Panel, columns: list[str]) -> Iterator[tuple[str, float]]:
    """Known values whose run of zeros is too long to be chance, given each series' zeros."""
    zero, busy = panel.target == 0, np.abs(panel.target) > 0
    if not zero.any():
        return
    zero_rate = (zero.sum(axis=1) + 1) / (zero.sum(axis=1) + busy.sum(axis=1) + 1)
    for name in columns:
        known = np.broadcast_to(panel.known[name][:, : panel.end], zero.shape)
        values = np.unique(known[zero])
        if len(values) > _MOST_VALUES:
            continue
        for value in values[~np.isin(values, known[busy])]:
            if (zero & (known == value)).sum(axis=1) @ np.log(zero_rate) < np.log(_CHANCE):
                yield name, float(value)
