"""Days that are not like the others, found in the data: no name or calendar is needed."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy.ndimage import uniform_filter1d

from nightcast.arrays import Flags, Floats, Ints
from nightcast.models.hybrid.echoes import echoes
from nightcast.models.hybrid.window import Window

_DAYS_AROUND = 14
_RARE = 0.15


@dataclass(frozen=True, eq=False)
class DayKinds:
    """Each [series or 1, column]."""

    off: Floats
    """1 on a weekend, a public holiday, or a day that a known column marks as like one."""
    likely_off: Floats
    """On any other day, how much it looked like a day off in other years."""
    lift: Floats
    """How far this day lay above its neighbours in other years."""


@dataclass(frozen=True, eq=False)
class SpecialDays:
    """One finding for all the series that it is fitted on."""

    marks: Mapping[str, list[float]] = field(default_factory=dict)
    """The codes of known columns that mean a day off."""
    echoes: Floats = field(default_factory=lambda: np.zeros((2, 1)))
    first_day: int = 0

    @classmethod
    def of(
        cls, window: Window, target: Floats, weights: Floats, codes: Mapping[str, Floats]
    ) -> "SpecialDays":
        if not window.pace.day:
            return cls()
        weekend, slot, days = np.broadcast_arrays(
            window.calendar("day_off") > 0.5, window.slot, window.days, target
        )[:3]
        anomaly, contrast = _against_usual(window, target, weights, weekend, slot)
        # Weather moves the level of a day but hardly its shape, so the shape is the better sign.
        shape = contrast - _means(contrast, weights, 0 * slot, 1) * (window.pace.day > 3)
        likeness = anomaly / np.where(shape == 0, np.inf, shape)
        evidence = weights * ~weekend * shape**2
        marks = {
            name: [v for v in values if _means_off(window.known(name) == v, likeness, evidence)]
            for name, values in codes.items()
        }
        if target.shape[1] < window.pace.year:
            return cls(marks)
        off = cls(marks).kinds(window).off > 0.5
        first, count = int(days.min()), int(np.ptp(days)) + 1
        scores = (
            np.clip(_means(likeness, evidence * ~off, days - first, count), -1, 1.2),
            _means(anomaly - (off > weekend) * contrast, weights, days - first, count),
        )
        return cls(marks, echoes(np.array(scores), first), first)

    def kinds(self, window: Window) -> DayKinds:
        off = window.calendar("day_off")
        for name, marks in self.marks.items():
            for mark in marks:
                off = np.maximum(off, window.known(name) == mark)
        day = window.days - self.first_day
        covered = (day >= 0) & (day < self.echoes.shape[1])
        likely_off, lift = self.echoes[:, day * covered] * covered
        return DayKinds(off, np.clip(likely_off, 0, 1) * (1 - off), lift)


def _against_usual(
    window: Window, target: Floats, weights: Floats, weekend: Flags, slot: Ints
) -> tuple[Floats, Floats]:
    """Each step's departure from what is usual for its kind of day, and a day off's departure."""
    span, slots = 2 * _DAYS_AROUND * window.pace.day + 1, window.pace.slots
    total, weight = uniform_filter1d(np.array([target * weights, weights]), span, mode="constant")
    departure = target - total / np.maximum(weight, 1e-9)
    usual = np.nan_to_num(_means(departure, weights, slot + slots * weekend, 2 * slots))
    return departure - usual[slot + slots * weekend], usual[slot + slots] - usual[slot]


def _means_off(marked: Flags, likeness: Floats, evidence: Floats) -> bool:
    """Whether the working days so marked are few, and on average nearer to a day off."""
    own = evidence * marked
    rare = 0 < own.sum() < _RARE * evidence.sum()
    return bool(rare and 0.5 < np.average(likeness, weights=own) < 2)


def _means(values: Floats, weights: Floats, group: Ints, count: int) -> Floats:
    """[group], NaN where a group has no weight."""
    weight = np.bincount(group.ravel(), weights.ravel(), count)
    total = np.bincount(group.ravel(), (values * weights).ravel(), count)
    return np.asarray(total / np.where(weight > 0, weight, np.nan))
