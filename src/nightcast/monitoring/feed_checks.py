"""Faults across the whole feed, found by comparing tonight's data with the last good data.

Every check looks at the data as it is now, so a refusal ends by itself once the feed is sound.
"""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from nightcast.data.issuing import describe_window, late_steps
from nightcast.data.panel import Panel
from nightcast.data.table import Table
from nightcast.monitoring.series_checks import MOST_LOST, dates_after
from nightcast.monitoring.units import panel_unit_changes, table_unit_changes
from nightcast.run_result import Alert

SLACK = np.timedelta64(90, "m")
"""How much sooner than a day after the last one a night may come."""
_DAY = np.timedelta64(24, "h")


def table_faults(new: Table, good: Table) -> list[Alert]:
    found = list(_changed_types(new, good))
    now, before = (int(np.sum(~np.isnan(table.target))) for table in (new, good))
    if now < (1 - MOST_LOST) * before:
        counts = f"{now:,} actuals, from {before:,}"
        found.append(Alert("truncated", f"The data looks truncated: {counts}."))
    return found or table_unit_changes(new, good)


def layout_faults(new: Panel, good: Panel) -> list[Alert]:
    found = list(_changed_types(new, good))
    if new.frequency != good.frequency:
        change = f"from {good.frequency} to {new.frequency}"
        found.append(Alert("columns", f"The frequency of the data changed {change}."))
    return found


def value_faults(new: Panel, good: Panel, waited: np.timedelta64, sparse: bool) -> list[Alert]:
    """`waited` is how long ago the good data was new. A `sparse` feed omits its zeros."""
    if new.delivery and new.delivery.clock != "data":  # It is forecast across, with an alert.
        return panel_unit_changes(new, good)
    waited = waited - _longest_gap_between_events(good) if sparse else waited
    return panel_unit_changes(new, good) or list(_stale(new, good, waited))


def long_silence(new: Panel, good: Panel) -> list[Alert]:
    """A live feed that is too late to forecast across would otherwise pass for an old file."""
    if not (new.delivery and good.delivery):
        return []
    if (good.delivery.clock, new.delivery.clock) != ("real", "data"):
        return []
    return [
        Alert("stale", f"The feed is stale: no actual since {new.format_time(new.last_actual)}.")
    ]


def late_feed(panel: Panel) -> Iterator[Alert]:
    """For a job with issue times, whose forecast does not move with its last actual."""
    last = panel.format_time(panel.last_actual)
    if panel.delivery and panel.delivery.clock == "data":
        yield Alert(
            "stale",
            f"The actuals end at {last}, far from today. This is the forecast as it would have "
            f"been issued then, for {describe_window(panel)}.",
            remedy="Update the source, or replay a chosen time with `--as-of`.",
        )
    elif steps := late_steps(panel):
        yield Alert(
            "stale",
            f"The feed is later than usual: its last actual is {last}, and {steps:,} more were "
            f"due. {describe_window(panel)} is forecast across the longer gap.",
            dates=dates_after(panel),
            remedy="Check the feed. If it is always this late, raise `data.delay`.",
        )


def _changed_types(new: Panel | Table, good: Panel | Table) -> Iterator[Alert]:
    shared = new.inputs.keys() & good.inputs.keys()
    for name in sorted(shared & (new.categories.keys() ^ good.categories.keys())):
        held = ("numbers", "text") if name in new.categories else ("text", "numbers")
        yield Alert("columns", f"The column {name!r} held {held[0]}, and now {held[1]}.", name)


def _stale(new: Panel, good: Panel, waited: np.timedelta64) -> Iterator[Alert]:
    step = max(np.diff(good.times[0, good.end - 1 : good.end + 1])[0], _DAY)
    # Weekly and monthly figures do not arrive on the same day each time.
    if waited < (step * 3 // 2 if step >= 7 * _DAY else step) - SLACK:
        return
    before, rows = good.last_actuals(), new.rows_of(good.series)
    current = (before > good.last_actual - step) & (rows >= 0)
    stale = current & (new.last_actuals()[rows] <= before)
    if (behind := int(stale.sum())) > current.sum() / 2:
        some = f" in {behind:,} of {current.sum():,} series" if behind < current.sum() else ""
        since = good.format_time(good.last_actual)
        message = f"The feed is stale: no actual since {since}{some}."
        yield Alert("stale", message, None, tuple(compress(good.series, stale)), dates_after(good))


def _longest_gap_between_events(panel: Panel) -> np.timedelta64:
    events = panel.times[0, : panel.end][(np.nan_to_num(panel.target) != 0).any(axis=0)]
    longest: np.timedelta64 = np.diff(events[-1000:]).max(initial=np.timedelta64(0, "us"))
    return longest
