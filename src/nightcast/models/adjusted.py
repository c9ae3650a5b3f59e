"""A model of the target without its separately estimated effects and its recent level shifts."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np

from nightcast.arrays import Floats, Ints
from nightcast.config.model import FeatureSet
from nightcast.features.adjustment import Adjustment
from nightcast.features.calendar_effects import CalendarEffects
from nightcast.features.context import FeatureContext
from nightcast.features.country import infer_country, with_holidays
from nightcast.features.design import known_columns
from nightcast.features.directed_effects import DirectedEffects
from nightcast.features.level_shifts import LevelShift, find_level_shifts
from nightcast.features.screening import MANY_COLUMNS, screen_columns
from nightcast.models.contract import (
    Findings,
    HasSeriesState,
    Model,
    findings_of,
    knots_of,
    point_of,
)

_Forecast = Callable[[FeatureContext, Ints], Floats]


class Adjusted:
    """`model` never sees a column that has a direction, so it cannot go against it.

    Without `inferring`, that is all that changes.
    """

    def __init__(self, model: Model, features: FeatureSet, inferring: bool) -> None:
        self.model = model
        self.features = features
        self.inferring = inferring

    def fit(self, context: FeatureContext) -> Self:
        self.country_ = infer_country(context) if self.inferring else None
        context = with_holidays(context, self.country_)
        columns = known_columns(context, self.features)
        self.hidden_ = set(context.direction)
        undirected = self._fit_effects(context)
        if self.inferring and len(columns) > MANY_COLUMNS and self.features.columns is None:
            kept = screen_columns(undirected.panel, list(undirected.panel.known))
            self.hidden_ |= set(columns).difference(kept)
        self.model.fit(self._training(context))
        return self

    def for_series(self, context: FeatureContext) -> "Adjusted":
        """A copy with the effects of other series. Its model sees the same columns."""
        other, context = copy(self), with_holidays(context, self.country_)
        other._fit_effects(context)
        if isinstance(self.model, HasSeriesState):
            other.model = self.model.for_series(other._training(context))
        return other

    def predict(self, context: FeatureContext, origins: Ints) -> Floats:
        return point_of(self.knots(context, origins))

    def findings(self) -> Findings:
        return findings_of(self.model)

    def knots(self, context: FeatureContext, origins: Ints) -> Floats:
        """[series, origin, step, level]."""
        context = with_holidays(context, self.country_)
        adjusted, forecast = self._adjusted(context), partial(knots_of, self.model)
        shifts = [self._shifts(adjusted, origin) for origin in origins]
        plain = np.array([not found for found in shifts])
        together = iter(forecast(adjusted, origins[plain]).swapaxes(0, 1) if plain.any() else ())
        by_origin = [
            _at_new_level(forecast, adjusted.known_at(origin), found) if found else next(together)
            for origin, found in zip(origins, shifts, strict=True)
        ]
        values = np.stack(by_origin, axis=1)
        for effect in self._effects(context):
            values = effect[:, context.panel.steps(origins), None].restore(values)
        return values

    def _fit_effects(self, context: FeatureContext) -> FeatureContext:
        """Returns `context` without the directed effects."""
        columns = known_columns(context, self.features)
        direction = {name: way for name, way in context.direction.items() if name in columns}
        self.directed_ = DirectedEffects.of(context.panel, direction) if direction else None
        self.calendar_ = CalendarEffects({})
        undirected = self._adjusted(context)
        if self.inferring:
            self.calendar_ = CalendarEffects.of(undirected)
        return undirected

    def _training(self, context: FeatureContext) -> FeatureContext:
        adjusted = self._adjusted(context)
        return _at_old_level(adjusted, self._shifts(adjusted, context.panel.end))

    def _effects(self, context: FeatureContext) -> list[Adjustment]:
        """In the order in which they are restored."""
        effects = [self.calendar_.adjustment(context)] if self.calendar_.effects else []
        return [*effects, self.directed_.adjustment(context.panel)] if self.directed_ else effects

    def _adjusted(self, context: FeatureContext) -> FeatureContext:
        panel, target = context.panel, context.panel.target
        for effect in reversed(self._effects(context)):
            target = effect[:, : panel.end].remove(target)
        known = {name: values for name, values in panel.known.items() if name not in self.hidden_}
        return replace(context, panel=replace(panel, known=known), direction={}).with_target(target)

    def _shifts(self, adjusted: FeatureContext, origin: int) -> list[LevelShift]:
        return find_level_shifts(adjusted, origin) if self.inferring else []


def _at_old_level(context: FeatureContext, shifts: list[LevelShift]) -> FeatureContext:
    target = context.panel.target.copy() if shifts else context.panel.target
    for shift in shifts:
        since = shift.row, slice(shift.start, None)
        restated = shift.adjustment.remove(target[since])
        target[since] = np.where(target[since] < 0, restated, np.maximum(restated, 0))
    return context.with_target(target)


def _at_new_level(forecast: _Forecast, past: FeatureContext, shifts: list[LevelShift]) -> Floats:
    """[series, step, level], from the end of `past`."""
    values = np.array(forecast(_at_old_level(past, shifts), np.array([past.panel.end]))[:, 0])
    for shift in shifts:
        values[shift.row] = shift.adjustment.restore(values[shift.row])
    return values
