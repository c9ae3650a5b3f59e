"""Days off and special days, inferred from the target without a holiday calendar."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy.ndimage import uniform_filter1d

from nightcast.arrays import Flags, Floats, Ints
from nightcast.models.hybrid.inferred_holidays import inferred_holidays
from nightcast.models.hybrid.timeframe import Timeframe

_DAYS_AROUND = 14
_RARE = 0.15


@dataclass(frozen=True, eq=False)
class DayTypes:
    """Each [series or 1, column]."""

    off: Floats
    """1 on a weekend, a public holiday, or a day that a known column marks as like one."""
    likely_off: Floats
    """On any other day, how much it looked like a day off in other years."""
    lift: Floats
    """This day's anomaly against the surrounding weeks in other years."""


@dataclass(frozen=True, eq=False)
class SpecialDays:
    """Fitted once for all series of a batch."""

    day_off_codes: Mapping[str, list[float]] = field(default_factory=dict)
    """The codes of known columns that mean a day off."""
    holiday_scores: Floats = field(default_factory=lambda: np.zeros((2, 1)))
    """[2, day]: `likely_off` and `lift`, from `first_day` on."""
    first_day: int = 0

    @classmethod
    def of(
        cls, timeframe: Timeframe, target: Floats, weights: Floats, codes: Mapping[str, Floats]
    ) -> "SpecialDays":
        if not timeframe.resolution.day:
            return cls()
        weekend, slot, days = np.broadcast_arrays(
            timeframe.calendar("day_off") > 0.5, timeframe.slot, timeframe.days, target
        )[:3]
        anomaly, contrast = _anomalies(timeframe, target, weights, weekend, slot)
        # Weather moves the level of a day but hardly its shape, so days are compared by shape.
        shape = contrast - _means(contrast, weights, 0 * slot, 1) * (timeframe.resolution.day > 3)
        day_off_ratio = anomaly / np.where(shape == 0, np.inf, shape)
        ratio_weights = weights * ~weekend * shape**2
        day_off_codes = {
            name: [
                v
                for v in values
                if _marks_day_off(timeframe.known(name) == v, day_off_ratio, ratio_weights)
            ]
            for name, values in codes.items()
        }
        if target.shape[1] < timeframe.resolution.year:
            return cls(day_off_codes)
        off = cls(day_off_codes).day_types(timeframe).off > 0.5
        first, count = int(days.min()), int(np.ptp(days)) + 1
        scores = (
            np.clip(_means(day_off_ratio, ratio_weights * ~off, days - first, count), -1, 1.2),
            _means(anomaly - (off > weekend) * contrast, weights, days - first, count),
        )
        return cls(day_off_codes, inferred_holidays(np.array(scores), first), first)

    def day_types(self, timeframe: Timeframe) -> DayTypes:
        off = timeframe.calendar("day_off")
        for name, day_off_codes in self.day_off_codes.items():
            for code in day_off_codes:
                off = np.maximum(off, timeframe.known(name) == code)
        day = timeframe.days - self.first_day
        covered = (day >= 0) & (day < self.holiday_scores.shape[1])
        likely_off, lift = self.holiday_scores[:, day * covered] * covered
        return DayTypes(off, np.clip(likely_off, 0, 1) * (1 - off), lift)


def _anomalies(
    timeframe: Timeframe, target: Floats, weights: Floats, weekend: Flags, slot: Ints
) -> tuple[Floats, Floats]:
    """Each step's deviation from its day type's mean profile, and weekend minus weekday profile."""
    span, slots = 2 * _DAYS_AROUND * timeframe.resolution.day + 1, timeframe.resolution.slots
    total, weight = uniform_filter1d(np.array([target * weights, weights]), span, mode="constant")
    departure = target - total / np.maximum(weight, 1e-9)
    usual = np.nan_to_num(_means(departure, weights, slot + slots * weekend, 2 * slots))
    return departure - usual[slot + slots * weekend], usual[slot + slots] - usual[slot]


def _marks_day_off(marked: Flags, day_off_ratio: Floats, ratio_weights: Floats) -> bool:
    """Whether the marked working days are rare and, on average, closer to the weekend profile."""
    own = ratio_weights * marked
    rare = 0 < own.sum() < _RARE * ratio_weights.sum()
    return bool(rare and 0.5 < np.average(day_off_ratio, weights=own) < 2)


def _means(values: Floats, weights: Floats, group: Ints, count: int) -> Floats:
    """[group], NaN where a group has no weight."""
    weight = np.bincount(group.ravel(), weights.ravel(), count)
    total = np.bincount(group.ravel(), (values * weights).ravel(), count)
    return np.asarray(total / np.where(weight > 0, weight, np.nan))
