"""Multiplicative effects of single days: those of the month, and each holiday by its name."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from nightcast.arrays import Flags, Floats, Ints
from nightcast.features.adjustment import Adjustment
from nightcast.features.context import FeatureContext
from nightcast.features.smoothing import median_present, usual_for_week

_MONTH_YEARS, _HOLIDAY_YEARS = 3, 8
_FEWEST_MONTHS = 4
_SIGNIFICANT = 5.0
"""Standard errors, since each series has some forty days to choose from."""
_LEAST_EFFECT = 0.15
"""In logarithms. A model's own features do as well on a smaller one."""
_HOLIDAY_ERRORS = 3.0
"""Standard errors within which a holiday is left to the model's own holiday terms."""
_MOST_DAYS = 6
_BATCH_CELLS = 500_000
_HOLIDAY, _ANY_HOLIDAY = "named_holiday", "holiday on a working day"


@dataclass(frozen=True, eq=False)
class CalendarEffects:
    effects: Mapping[tuple[str, int], Floats]
    """[series], in logarithms, for a rule and the code that it gives to a day."""

    @classmethod
    def of(cls, context: FeatureContext) -> "CalendarEffects":
        panel, effects = context.panel, dict[tuple[str, int], Floats]()
        if not (panel.frequency == "D" or panel.is_sub_daily) or panel.seasons[-1] < 5:
            return cls(effects)
        size = max(_BATCH_CELLS // panel.end, 1)
        for first in range(0, len(panel.series), size):
            rows = slice(first, first + size)
            for key, effect in _fit(context.take(rows)).items():
                effects.setdefault(key, np.zeros(len(panel.series)))[rows] = effect
        return cls(effects)

    def adjustment(self, context: FeatureContext) -> Adjustment:
        """[series, column], to the end of the horizon."""
        total, codes = (
            np.zeros((len(context.panel.series), context.panel.times.shape[1])),
            _codes(context),
        )
        for (rule, code), effect in self.effects.items():
            rows, columns = np.nonzero(codes[rule] == code)
            if len(codes[rule]) == 1:
                total[:, columns] += effect[:, None]
            else:
                total[rows, columns] += effect[rows]
        return Adjustment(np.exp(total), np.zeros(1))


def _codes(context: FeatureContext) -> dict[str, Ints]:
    """Under each rule, [series or 1, column]: the same number for the same day, 0 for none."""
    day, month, year, weekday, holiday = (
        context.calendar[term].astype(int) for term in ("day", "month", "year", "weekday", _HOLIDAY)
    )
    months = (12 * (year - 1970) + month - 1).astype("datetime64[M]")
    left = ((months + 1).astype("datetime64[D]") - months).astype(int) - day
    first_working = (weekday < 5) & ((day == 1) | ((weekday == 0) & (day <= 3)))
    last_working = (weekday < 5) & ((left == 0) | ((weekday == 4) & (left <= 2)))
    return {
        "day": day,
        "from the end": np.where(left < 3, left + 1, 0),
        "working day": first_working + 2 * last_working,
        _HOLIDAY: holiday,
        _ANY_HOLIDAY: 1 * _is_on_working_day(holiday),
    }


def _is_on_working_day(holidays: Ints) -> Flags:
    return np.asarray((holidays > 0) & (holidays % 3 == 0))


def _fit(context: FeatureContext) -> dict[tuple[str, int], Floats]:
    panel, codes = context.panel, _codes(context)
    years = _HOLIDAY_YEARS if codes[_HOLIDAY].any() else _MONTH_YEARS
    span = slice(max(panel.end - 52 * years * panel.seasons[-1], 0), panel.end)
    target = panel.target[:, span]
    # Ratios mean little among many zeros.
    rows = np.flatnonzero((target <= 0).sum(axis=1) < (target > 0).sum(axis=1) / 4)
    if not len(rows):
        return {}
    del codes[_ANY_HOLIDAY]
    codes = {rule: (v if len(v) == 1 else v[rows])[:, span] for rule, v in codes.items()}
    holidays, target = codes.pop(_HOLIDAY), target[rows]
    anomalies = _anomalies(target, holidays > 0, panel.seasons[-1])
    ordinary = np.where(holidays > 0, np.nan, anomalies)
    steps_per_day = panel.seasons[0] if panel.is_sub_daily else 1
    variance = _moments(ordinary, np.zeros_like(holidays), 1)[2]
    effects = _month_effects(ordinary, codes, variance, steps_per_day)
    for (rule, code), effect in effects.items():
        anomalies = anomalies - effect[:, None] * (codes[rule] == code)
    effects |= _holiday_effects(anomalies, holidays, variance)
    count = len(panel.series)
    return {key: np.bincount(rows, own, count).astype(float) for key, own in effects.items()}


def _anomalies(target: Floats, is_holiday: Flags, week: int) -> Floats:
    """The logarithm of each value over the median of the same time in the weeks around it."""
    logs = np.log(np.where(target > 0, target, np.nan))
    return logs - usual_for_week(np.where(is_holiday, np.nan, logs), week)


def _moments(values: Floats, codes: Ints, size: int) -> tuple[Floats, Floats, Floats]:
    """[series, code]: the count, the mean and the variance of the values present."""
    present, filled = ~np.isnan(values), np.nan_to_num(values)
    cells = (codes + size * np.arange(len(values))[:, None]).ravel()
    count, total, squares = (
        np.bincount(cells, weights.ravel(), size * len(values)).reshape(-1, size)
        for weights in (present, filled, filled**2)
    )
    mean = total / np.maximum(count, 1)
    return count.astype(float), mean, np.maximum(squares / np.maximum(count, 1) - mean**2, 1e-8)


def _month_effects(
    anomalies: Floats, codes: Mapping[str, Ints], variance: Floats, steps_per_day: int
) -> dict[tuple[str, int], Floats]:
    """The clearest day first, since the rules overlap: the 31st is also the last day."""
    effects, rules = dict[tuple[str, int], Floats](), list(codes)
    for _ in range(_MOST_DAYS):
        count, mean, own = np.concatenate(
            [_moments(anomalies, c, 32) for c in codes.values()], axis=-1
        )
        days = count / steps_per_day
        score = np.abs(mean) * np.sqrt(days / np.maximum(own, variance))
        score *= (days >= _FEWEST_MONTHS) & (np.abs(mean) > _LEAST_EFFECT)
        score[:, ::32] = 0
        best = np.where(score.max(axis=1) > _SIGNIFICANT, score.argmax(axis=1), 0)
        if not best.any():
            break
        for chosen in np.unique(best[best > 0]):
            rule, code = rules[chosen // 32], int(chosen % 32)
            effect = mean[:, chosen] * (best == chosen)
            effects[rule, code] = effects.get((rule, code), 0) + effect
            anomalies = anomalies - effect[:, None] * (codes[rule] == code)
    return effects


def _holiday_effects(
    anomalies: Floats, holidays: Ints, variance: Floats
) -> dict[tuple[str, int], Floats]:
    """Each holiday's mean, shrunk to zero by as much as noise could explain it.

    The model no longer sees these, so one that is new gets the median of those on working days.
    """
    names, positions = np.unique(holidays, return_inverse=True)
    count, mean, own = _moments(anomalies, positions.reshape(holidays.shape), len(names))
    noise = (count * own + 2 * variance) / (count + 1) / np.maximum(count, 1)
    effects = mean * np.maximum(1 - _HOLIDAY_ERRORS**2 * noise / np.maximum(mean**2, 1e-12), 0)
    working = _is_on_working_day(names)
    typical = np.nan_to_num(median_present(np.where(working & (count > 0), effects, np.nan)))
    effects -= typical[:, None] * (working & (count > 0))
    found = {(_HOLIDAY, int(n)): e for n, e in zip(names, effects.T, strict=True) if n}
    return {key: e for key, e in (found | {(_ANY_HOLIDAY, 1): typical}).items() if e.any()}
