"""An additive model of the calendar and known columns, with effects that vary by time of day."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nightcast.arrays import Floats
from nightcast.models.hybrid.covariates import CategoricalCovariate, covariates_of
from nightcast.models.hybrid.day_types import DayTypes, SpecialDays
from nightcast.models.hybrid.terms import CALENDAR, CalendarTerms, Term, trend
from nightcast.models.hybrid.timeframe import Timeframe
from nightcast.models.hybrid.varying_ridge import VaryingRidge, predict_rows


@dataclass(frozen=True, eq=False)
class Components:
    effects: dict[str, Floats]
    """The calendar's and each known column's, as [series, column]."""
    day_types: DayTypes

    @property
    def total(self) -> Floats:
        return np.asarray(sum(self.effects.values()))

    @property
    def from_known(self) -> Floats:
        return self.total - self.effects[CALENDAR]


class AdditiveModel:
    """With `effects=False` every effect is zero, and only the day types are inferred."""

    def __init__(self, columns: list[str], effects: bool) -> None:
        self.columns = columns
        self.effects = effects

    def fit(self, timeframe: Timeframe, target: Floats, weights: Floats) -> Self:
        self.calendar_ = CalendarTerms.of(timeframe)
        self.known_ = list(covariates_of(timeframe, self.columns))
        codes = {
            column.name: column.values
            for column in self.known_
            if isinstance(column, CategoricalCovariate)
        }
        self.days_ = SpecialDays.of(timeframe, target, weights, codes)
        if self.effects:
            trend_term = trend(timeframe)
            terms = [trend_term, *self._terms(timeframe, self.days_.day_types(timeframe))]
            ridge = np.concatenate([np.full(len(term.values), term.ridge) for term in terms])
            smoothness = np.concatenate(
                [np.full(len(term.values), term.smoothness) for term in terms]
            )
            weights = weights * timeframe.resolution.sample_weights(
                np.arange(target.shape[1])[::-1]
            )
            solver = VaryingRidge(timeframe.resolution.slots, ridge, smoothness)
            fitted = solver.fit(_stack(terms), target, weights, timeframe.slot)
            self.coefficients_ = fitted[:, :, len(trend_term.values) :].copy()
        return self

    def components(self, timeframe: Timeframe) -> Components:
        day_types, first = self.days_.day_types(timeframe), 0
        effects: dict[str, Floats] = {CALENDAR: np.zeros(timeframe.actual.shape)}
        for term in self._terms(timeframe, day_types) if self.effects else ():
            own = self.coefficients_[:, :, first : first + len(term.values)]
            effect = predict_rows(own, np.moveaxis(term.values, 0, -1), timeframe.slot)
            effects[term.source] = effects.get(term.source, 0) + effect
            first += len(term.values)
        return Components(effects, day_types)

    def _terms(self, timeframe: Timeframe, day_types: DayTypes) -> list[Term]:
        known = (term for column in self.known_ for term in column.terms(timeframe, day_types))
        return [*self.calendar_.terms(timeframe, day_types), *known]


def _stack(terms: list[Term]) -> Floats:
    """[series or 1, column, feature]. Single precision halves the time of the fit."""
    count = max(term.values.shape[1] for term in terms)
    blocks = [np.broadcast_to(t.values, (len(t.values), count, t.values.shape[2])) for t in terms]
    return np.moveaxis(np.concatenate(blocks, dtype=np.float32), 0, -1)
