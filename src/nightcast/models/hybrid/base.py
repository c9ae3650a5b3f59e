"""The additive base: calendar and known columns, with effects that vary by time of day."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nightcast.arrays import Floats
from nightcast.models.hybrid.days import DayKinds, SpecialDays
from nightcast.models.hybrid.fused import FusedRidge, apply
from nightcast.models.hybrid.known import Code, read_columns
from nightcast.models.hybrid.terms import CALENDAR, CalendarTerms, Term, drift
from nightcast.models.hybrid.window import Window


@dataclass(frozen=True, eq=False)
class Expected:
    effects: dict[str, Floats]
    """The calendar's and each known column's, as [series, column]."""
    kinds: DayKinds

    @property
    def total(self) -> Floats:
        return np.asarray(sum(self.effects.values()))

    @property
    def from_known(self) -> Floats:
        return self.total - self.effects[CALENDAR]


class Base:
    """Without `effects` it expects nothing, and only tells the kinds of day apart."""

    def __init__(self, columns: list[str], effects: bool) -> None:
        self.columns = columns
        self.effects = effects

    def fit(self, window: Window, target: Floats, weights: Floats) -> Self:
        self.calendar_ = CalendarTerms.of(window)
        self.known_ = list(read_columns(window, self.columns))
        codes = {column.name: column.values for column in self.known_ if isinstance(column, Code)}
        self.days_ = SpecialDays.of(window, target, weights, codes)
        if self.effects:
            slow = drift(window)
            terms = [slow, *self._terms(window, self.days_.kinds(window))]
            ridge = np.concatenate([np.full(len(term.values), term.ridge) for term in terms])
            fuse = np.concatenate([np.full(len(term.values), term.fuse) for term in terms])
            weights = weights * window.pace.relevance(np.arange(target.shape[1])[::-1])
            solver = FusedRidge(window.pace.slots, ridge, fuse)
            fitted = solver.fit(_stack(terms), target, weights, window.slot)
            self.coefficients_ = fitted[:, :, len(slow.values) :].copy()
        return self

    def expect(self, window: Window) -> Expected:
        kinds, first = self.days_.kinds(window), 0
        effects: dict[str, Floats] = {CALENDAR: np.zeros(window.actual.shape)}
        for term in self._terms(window, kinds) if self.effects else ():
            own = self.coefficients_[:, :, first : first + len(term.values)]
            effect = apply(own, np.moveaxis(term.values, 0, -1), window.slot)
            effects[term.source] = effects.get(term.source, 0) + effect
            first += len(term.values)
        return Expected(effects, kinds)

    def _terms(self, window: Window, kinds: DayKinds) -> list[Term]:
        known = (term for column in self.known_ for term in column.terms(window, kinds))
        return [*self.calendar_.terms(window, kinds), *known]


def _stack(terms: list[Term]) -> Floats:
    """[series or 1, column, feature]."""
    count = max(term.values.shape[1] for term in terms)
    blocks = [np.broadcast_to(t.values, (len(t.values), count, t.values.shape[2])) for t in terms]
    return np.moveaxis(np.concatenate(blocks, dtype=float), 0, -1)
