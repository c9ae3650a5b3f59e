"""Reading one night's panel on another night's grid."""

from collections.abc import Sequence

import numpy as np

from nightcast.arrays import Floats, Times
from nightcast.data.panel import Panel, pick
from nightcast.data.table import Table
from nightcast.data.timeline.ends import parse_as_of


def values_at(panel: Panel, values: Floats, series: Sequence[str], times: Times) -> Floats:
    """One of `panel`'s arrays, for those series at [1 or series, step] times. NaN where absent."""
    found = np.full((len(series), times.shape[1]), np.nan)
    rows = {name: row for row, name in enumerate(panel.series)}
    shared = _columns(panel.times[0], times[0], values)
    for at, name in enumerate(series):
        if (row := rows.get(name)) is not None:
            own, wanted = (
                panel.times[min(row, len(panel.times) - 1)],
                times[min(at, len(times) - 1)],
            )
            aligned = len(panel.times) == len(times) == 1
            columns, present = shared if aligned else _columns(own, wanted, values)
            found[at, present] = pick(values, np.array(row), columns[present])
    return found


def last_actuals(panel: Panel) -> Times:
    """[series]: the time of each one's last actual, or NaT."""
    present = ~np.isnan(panel.target)
    columns = panel.end - 1 - present[:, ::-1].argmax(axis=1)
    times = pick(panel.times, np.arange(len(columns)), columns)
    return np.where(present.any(axis=1), times, np.datetime64("NaT"))


def last_actual(panel: Panel) -> np.datetime64:
    latest: np.datetime64 = np.fmax.reduce(last_actuals(panel))
    return latest


def has_newer_actuals(new: Panel | Table, old: Panel | Table) -> bool:
    """A table has no time to tell by, and always counts as new."""
    if isinstance(new, Panel) and isinstance(old, Panel):
        return bool(last_actual(new) > last_actual(old))
    return True


def on_grid(as_of: str, panel: Panel) -> np.datetime64:
    """That time as `panel.times` would hold it."""
    stamp = parse_as_of(as_of)
    if panel.timezone and stamp.tz is None:
        stamp = stamp.tz_localize(panel.timezone, ambiguous=True, nonexistent="shift_forward")
    moment: np.datetime64 = (stamp.tz_convert(None) if stamp.tz else stamp).to_datetime64()
    return moment


def origin_time(panel: Panel) -> np.datetime64:
    origin: np.datetime64 = panel.times[:, panel.end].max()
    return origin


def _columns(own: Times, wanted: Times, values: Floats) -> tuple[np.ndarray, np.ndarray]:
    columns = np.minimum(np.searchsorted(own, wanted), values.shape[1] - 1)
    return columns, own[columns] == wanted
