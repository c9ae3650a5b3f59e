"""Which models an ensemble holds by default, judged from the shape of the data alone."""

import numpy as np

from nightcast.arrays import Ints
from nightcast.data.panel import Panel

HYBRIDS = {"hybrid": 4.0, "neural": 3.0, "neural_smoothing": 2.0, "smoothing": 1.0}
_POOLED = {"global": 4.0, "pretrained": 2.5, "ets": 1.0, "theta": 0.5}
_LOCAL = {"gaussian_process": 2.0, "hybrid": 2.0}
POSSIBLE_MEMBERS = (*HYBRIDS, *_POOLED, "gaussian_process")

_FEW_SERIES, _MANY_SERIES = 5, 100
_LONG_STEPS, _LONG_DAYS, _LONG_SUB_DAILY_DAYS = 100, 4 * 365, 182
_YOUNG_DAYS, _YEAR_DAYS = 21, 365
_MOST_STEPS_PER_DAY = 50
"""Beyond this, the Gaussian process's window holds too few weeks."""


def default_members(past: Panel, actuals: Ints | None = None) -> dict[str, float]:
    """Each member's prior weight, for a forecast from the end of `past`.

    `actuals` is how many each series has, where that is at hand.
    """
    actuals = (~np.isnan(past.target)).sum(axis=1) if actuals is None else actuals
    times = past.times[0]
    days = (times[-1] - times[0]) / np.timedelta64(1, "D")
    return members_for((len(times) - 1) / max(days, 1e-9), actuals)


def members_for(steps_per_day: float, actuals: Ints) -> dict[str, float]:
    """`actuals` is how many each series has.

    The hybrids learn each series' own calendar and known effects, which takes a long history and
    costs by the series, as does the Gaussian process. The global model's cost hardly grows, but on
    a few sub-daily series it helps only those that are young. ETS and Theta take a holiday for a
    new level, so they join only for steps longer than a day. The pretrained network makes up for
    data to learn from, which a year of many daily series gives.
    """
    if steps_per_day < 0.4:
        is_long = len(actuals) <= _FEW_SERIES and np.median(actuals) >= _LONG_STEPS
        return _POOLED | (_LOCAL if is_long else {})
    days, sub_daily = float(np.median(actuals)) / steps_per_day, steps_per_day > 1.2
    if sub_daily and days >= _LONG_SUB_DAILY_DAYS:
        return dict(HYBRIDS)
    if len(actuals) > _MANY_SERIES:
        return dict.fromkeys(
            ["global", "neural_smoothing", "smoothing"] if sub_daily else ["global"], 1.0
        )
    if len(actuals) > _FEW_SERIES:
        members = {"global": 3.0, "hybrid": 1.0, "neural_smoothing": 1.0}
        return members | ({"pretrained": 1.0} if days < _YEAR_DAYS else {})
    if days >= _LONG_DAYS:
        return HYBRIDS | {"pretrained": 0.5}
    if steps_per_day > _MOST_STEPS_PER_DAY:
        return {"global": 3.0, "hybrid": 2.0, "neural": 1.5, "neural_smoothing": 1.5}
    if sub_daily and actuals.min() / steps_per_day >= _YOUNG_DAYS:
        return {"gaussian_process": 3.0, "hybrid": 2.0, "neural_smoothing": 1.5, "pretrained": 1.0}
    return {"global": 3.0, **_LOCAL, "neural_smoothing": 1.5, "pretrained": 1.5}
