"""Whether tonight's data can be trusted, judged against the last data that was.

Every check looks at the data as it is now, so an objection clears by itself once the feed is well.
"""

from collections.abc import Iterator

import numpy as np

from nightcast.data.panel import Panel
from nightcast.data.table import Table
from nightcast.monitoring.alert import Alert
from nightcast.monitoring.alignment import last_actual, last_actuals
from nightcast.monitoring.units import unit_jumps

SLACK = np.timedelta64(90, "m")
"""How much sooner than a day after the last one a night may come."""
_DAY = np.timedelta64(24, "h")
_MOST_LOST = 0.1
_MOST_SERIES_LOST = 0.05


def objections(
    new: Panel | Table, trusted: Panel | Table, waited: np.timedelta64, sparse: bool = False
) -> list[Alert]:
    """`waited` is how long ago the trusted data was new. A `sparse` feed omits its zeros."""
    found = [*_changed_columns(new, trusted), *_truncated(new, trusted)] or unit_jumps(new, trusted)
    if not found and isinstance(new, Panel) and isinstance(trusted, Panel):
        found += _stale(new, trusted, waited - _longest_silence(trusted) if sparse else waited)
    return found


def _changed_columns(new: Panel | Table, trusted: Panel | Table) -> Iterator[Alert]:
    before, now = _columns(trusted), _columns(new)
    for name in sorted(before & now & (new.categories.keys() ^ trusted.categories.keys())):
        held = ("numbers", "text") if name in new.categories else ("text", "numbers")
        yield Alert("columns", f"The column {name!r} held {held[0]}, and now {held[1]}.", name)
    if isinstance(new, Panel) and isinstance(trusted, Panel) and new.frequency != trusted.frequency:
        change = f"from {trusted.frequency} to {new.frequency}"
        yield Alert("columns", f"The frequency of the data changed {change}.")


def _columns(data: Panel | Table) -> set[str]:
    return {*data.known, *(data.observed if isinstance(data, Panel) else ())}


def _truncated(new: Panel | Table, trusted: Panel | Table) -> Iterator[Alert]:
    now, before = (int(np.sum(~np.isnan(data.target))) for data in (new, trusted))
    if now < (1 - _MOST_LOST) * before:
        yield Alert("truncated", f"The data looks truncated: {now:,} actuals, from {before:,}.")
    elif isinstance(new, Panel) and isinstance(trusted, Panel):
        ends, ended = last_actual(new), last_actual(trusted)
        live = set(trusted.series) - trusted.ended
        if len(gone := sorted(live - set(new.series))) > _MOST_SERIES_LOST * len(live):
            yield Alert("truncated", f"{len(gone):,} series are gone, such as {gone[0]!r}.")
        elif ends < ended:
            span = f"it ends at {_shown(ends, new)}, and had reached {_shown(ended, new)}"
            yield Alert("truncated", f"The data looks truncated: {span}.")


def _stale(new: Panel, trusted: Panel, waited: np.timedelta64) -> Iterator[Alert]:
    step = max(np.diff(trusted.times[0, trusted.end - 1 : trusted.end + 1])[0], _DAY)
    # Weekly and monthly figures do not arrive on the same day each time.
    if waited < (step * 3 // 2 if step >= 7 * _DAY else step) - SLACK:
        return
    now, before = (dict(zip(p.series, last_actuals(p), strict=True)) for p in (new, trusted))
    latest = last_actual(trusted)
    current = [name for name, time in before.items() if time > latest - step and name in now]
    if (behind := sum(now[name] <= before[name] for name in current)) > len(current) / 2:
        some = f" in {behind:,} of {len(current):,} series" if behind < len(current) else ""
        yield Alert("stale", f"The feed is stale: no actual since {_shown(latest, new)}{some}.")


def _longest_silence(panel: Panel) -> np.timedelta64:
    """Between recent events."""
    events = panel.times[0, : panel.end][(np.nan_to_num(panel.target) != 0).any(axis=0)]
    silence: np.timedelta64 = np.diff(events[-1000:]).max(initial=np.timedelta64(0, "us"))
    return silence


def _shown(time: np.datetime64, panel: Panel) -> str:
    return np.datetime_as_string(time, "m").replace("T", " ") + (" UTC" if panel.timezone else "")
