"""The linear part's forecast, and the clues from which a learner may improve it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nightcast.arrays import Floats, Ints
from nightcast.config.model import FeatureSet
from nightcast.data.panel import pick
from nightcast.features.context import ForecastIndex
from nightcast.features.design import known_columns, timed_design
from nightcast.features.smoothing import smooth
from nightcast.models.hybrid.base import Expected
from nightcast.models.hybrid.recent import BROAD
from nightcast.models.hybrid.window import Window


@dataclass(frozen=True, eq=False)
class Draft:
    """On the compressed scale. Arrays broadcast to [series, origin, step]."""

    window: Window
    index: ForecastIndex
    """With origins counted from the window's start."""
    expected: Expected
    readings: list[Floats]
    """The tracker's features, in units of `noise`."""
    correction: Floats
    """What it made of them, in the same units."""
    forecast: Floats
    centre: Floats
    noise: Floats

    def at(self, values: Floats, shift: int = 0) -> Floats:
        return shifted(values, self.index, shift)

    def clues(self, features: FeatureSet, detail: bool) -> Floats:
        """[cell, clue]. `detail` adds all the readings, of which a long day has many."""
        context, index = self.window.context, self.index
        whole = ForecastIndex(index.series, index.origin + self.window.start, index.step)
        level = context.recent_level(whole)
        design = timed_design(context, whole, features, level)
        own = [
            *(self.readings if detail or self.window.pace.day < 8 else self.readings[:BROAD]),
            *self._from_base(),
            *self._around_known(features),
        ]
        clues = np.empty((len(own) + len(design.names), *index.shape), np.float32)
        for row, clue in zip(clues, own, strict=False):
            row[...] = clue
        clues[len(own) :] = design.values.T.reshape(-1, *index.shape)
        return clues.reshape(len(clues), -1).T

    def _from_base(self) -> Iterator[Floats]:
        kinds, day = self.expected.kinds, max(self.window.pace.day, 1)
        yield from (self.correction, self.forecast - self.centre, self.at(self.expected.total))
        yield from (self.at(kinds.off), self.at(kinds.likely_off), self.at(kinds.lift) / self.noise)
        yield from (self.at(kinds.off + kinds.likely_off, shift) for shift in (-day, day))
        if self.window.context.panel.known:
            known = self.expected.from_known / self.noise[:, 0]
            lately = pick(smooth(known, 1.0, max(day / 2, 1)), self.index.series, self.index.origin)
            yield from (self.at(known, shift) for shift in (-1, 0, 1, 2 + day // 24))
            yield from (self.at(known) - lately, self.at(known).mean(axis=-1, keepdims=True))

    def _around_known(self, features: FeatureSet) -> Iterator[Floats]:
        context, day = self.window.context, self.window.pace.day
        for name in known_columns(context, features) if day > 6 else ():
            if name in context.panel.categories:
                continue
            known = self.window.known(name)
            present, values = ~np.isnan(known), np.nan_to_num(known)
            yield from (self.at(known, -1), self.at(known, 1 + day // 48))
            yield self.at(smooth(values, present, day / 12))
            yield self.at(known).mean(axis=-1, keepdims=True)
            yield self.at(known) - self.at(smooth(values, present, 4, day), -day)


def shifted(values: Floats, index: ForecastIndex, shift: int = 0) -> Floats:
    """`values` some steps after each cell, but never beyond the end of its horizon."""
    last: Ints = index.origin + index.step.max()
    return pick(values, index.series, np.clip(index.column + shift, 0, last))
