"""Calendar facts of every step, in local time."""

import numpy as np

from nightcast.arrays import Floats
from nightcast.data.panel import Panel

CODES = frozenset({"hour", "weekday", "month"})
PERIODS = {
    "time_of_day": 24,
    "hour": 24,
    "weekday": 7,
    "day": 31,
    "day_of_year": 365.25,
    "month": 12,
}


def calendar_of(panel: Panel) -> dict[str, Floats]:
    """Each term shaped like `panel.times`. Monday is 0; `trend` is whole days since the start."""
    rows, width = panel.times.shape
    local = panel.stamps(np.arange(rows)[:, None], np.arange(width)).tz_localize(None)
    days = local.to_numpy().astype("datetime64[D]").astype(np.int64)
    terms = {
        "time_of_day": local.hour + local.minute / 60,
        "hour": local.hour,
        "weekday": local.dayofweek,
        "day": local.day,
        "day_of_year": local.dayofyear,
        "month": local.month,
        "year": local.year,
        "day_off": local.dayofweek >= 5,
        "trend": days - days.min(),
    }
    return {name: np.asarray(term, np.float32).reshape(rows, width) for name, term in terms.items()}
