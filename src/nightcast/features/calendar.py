"""Calendar facts of every step, in local time."""

import numpy as np
import pandas as pd

from nightcast.arrays import Floats, Ints
from nightcast.data.panel import Panel
from nightcast.features.holidays import day_flags

CODES = frozenset({"hour", "weekday", "month"})
PERIODS = {
    "time_of_day": 24,
    "hour": 24,
    "weekday": 7,
    "day": 31,
    "day_of_year": 365.25,
    "month": 12,
}


def calendar_of(panel: Panel, country: str | None = None) -> dict[str, Floats]:
    """Each term shaped like `panel.times`. Monday is 0; `trend` is whole days since the start.

    `day_off`, `holiday`, `before_holiday`, `after_holiday` and `bridge_day` are 0 or 1 for steps
    of up to a day. For longer steps they are the share of the step's days, and `before_holiday`
    and `after_holiday` are the `holiday` of the next and of the previous step.
    """
    # Staggered series repeat the same few times, so each is worked out once.
    positions, distinct = pd.factorize(panel.times.ravel())
    local = pd.DatetimeIndex(distinct)
    if panel.timezone:
        local = local.tz_localize("UTC").tz_convert(panel.timezone).tz_localize(None)
    days = _day_numbers(local)
    terms = {
        "time_of_day": local.hour + local.minute / 60,
        "hour": local.hour,
        "weekday": local.day_of_week,
        "day": local.day,
        "day_of_year": local.day_of_year,
        "month": local.month,
        "year": local.year,
        "trend": days - days.min(),
        **_days_off(local, pd.tseries.frequencies.to_offset(panel.frequency), country),
    }
    positions = positions.reshape(panel.times.shape)
    return {name: _spread(np.asarray(term, np.float32), positions) for name, term in terms.items()}


def _spread(term: Floats, positions: Ints) -> Floats:
    """A term that never varies, as the hour of daily data, takes no memory."""
    return term[positions] if np.ptp(term) else np.broadcast_to(term[0], positions.shape)


def _days_off(
    local: pd.DatetimeIndex, step: pd.DateOffset, country: str | None
) -> dict[str, Floats]:
    edges = _edges(local, step)
    first = edges.min() - 1
    flags = day_flags(np.arange(first, edges.max() + 1).astype("datetime64[D]"), country)
    previous, start, stop, following = edges - first

    def share(flag: str, start: Ints, stop: Ints) -> Floats:
        running = np.cumsum(flags[flag])
        return np.asarray((running[stop - 1] - running[start - 1]) / (stop - start))

    return {flag: share(flag, start, stop) for flag in flags} | {
        "before_holiday": share("holiday", stop, following),
        "after_holiday": share("holiday", previous, start),
    }


def _edges(local: pd.DatetimeIndex, step: pd.DateOffset) -> Ints:
    """[4, time]: the first day of the previous step, of this one, and of the next two.

    A step of up to a day counts as its day, and a week starts at its time. Months are whole,
    whichever of their days names them.
    """
    offsets, on_grid = np.arange(-1, 3)[:, None], step.rollforward(local[0])
    days = (on_grid + 10 * step - on_grid) / pd.Timedelta(days=10)
    anchor = type(step).__name__
    if not anchor.endswith(("Begin", "End")):
        return _day_numbers(local) + offsets * max(round(days), 1)
    months = round(days / 30.44)
    first = local.to_numpy().astype("datetime64[M]") - (months - 1) * anchor.endswith("End")
    return np.asarray((first + offsets * months).astype("datetime64[D]").astype(np.int64))


def _day_numbers(local: pd.DatetimeIndex) -> Ints:
    return np.asarray(local.to_numpy().astype("datetime64[D]").astype(np.int64))
