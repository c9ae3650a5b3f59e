"""Whether tonight's data can be trusted, judged against the last data that was.

Every check looks at the data as it is now, so an objection clears by itself once the feed is well.
"""

from collections.abc import Iterator

import numpy as np

from nightcast.data.panel import Panel
from nightcast.data.table import Table
from nightcast.operations.alert import Alert
from nightcast.operations.alignment import last_actual
from nightcast.operations.units import unit_jumps

_MOST_LOST = 0.1
_DAY, _SLACK = np.timedelta64(24, "h"), np.timedelta64(4, "h")


def objections(new: Panel | Table, trusted: Panel | Table, waited: np.timedelta64) -> list[Alert]:
    """`waited` is how long ago the trusted data was new."""
    found = [*_changed_columns(new, trusted), *_truncated(new, trusted)]
    if not found:
        found += [Alert("units", message) for message in unit_jumps(new, trusted)]
    if not found and isinstance(new, Panel) and isinstance(trusted, Panel):
        found += _stale(new, trusted, waited)
    return found


def _changed_columns(new: Panel | Table, trusted: Panel | Table) -> Iterator[Alert]:
    before, now = _columns(trusted), _columns(new)
    for name in sorted(before & now & (new.categories.keys() ^ trusted.categories.keys())):
        held = ("numbers", "text") if name in new.categories else ("text", "numbers")
        yield Alert("columns", f"The column {name!r} held {held[0]} and now holds {held[1]}.")
    if isinstance(new, Panel) and isinstance(trusted, Panel):
        if new.frequency != trusted.frequency:
            change = f"from {trusted.frequency} to {new.frequency}"
            yield Alert("columns", f"The frequency of the data changed {change}.")
        if not set(new.series) & set(trusted.series):
            yield Alert("columns", f"All series were renamed: {trusted.series[0]!r} is gone.")


def _columns(data: Panel | Table) -> set[str]:
    return {*data.known, *(data.observed if isinstance(data, Panel) else ())}


def _truncated(new: Panel | Table, trusted: Panel | Table) -> Iterator[Alert]:
    now, before = (int(np.sum(~np.isnan(data.target))) for data in (new, trusted))
    if now < (1 - _MOST_LOST) * before:
        yield Alert("truncated", f"The data looks truncated: {now:,} actuals, from {before:,}.")
    elif isinstance(new, Panel) and isinstance(trusted, Panel):
        ends, ended = last_actual(new), last_actual(trusted)
        if ends < ended:
            span = f"it ends at {_shown(ends, new)}, and had reached {_shown(ended, new)}"
            yield Alert("truncated", f"The data looks truncated: {span}.")


def _stale(new: Panel, trusted: Panel, waited: np.timedelta64) -> Iterator[Alert]:
    latest = last_actual(new)
    step = max(np.diff(trusted.times[0, trusted.end - 1 : trusted.end + 1])[0], _DAY)
    # Weekly and monthly figures do not arrive on the same day each time.
    patience = (step * 3 // 2 if step >= 7 * _DAY else step) - _SLACK
    if latest <= last_actual(trusted) and waited >= patience:
        yield Alert("stale", f"The feed is stale: no actual since {_shown(latest, new)}.")


def _shown(time: np.datetime64, panel: Panel) -> str:
    return np.datetime_as_string(time, "m").replace("T", " ") + (" UTC" if panel.timezone else "")
