"""When forecasts are issued: the time of this one, and those of a backtest."""

from dataclasses import replace

import numpy as np
import pandas as pd
from tzlocal import get_localzone

from nightcast.arrays import Ints, Times
from nightcast.config.job import Job
from nightcast.data.align import extended_to
from nightcast.data.grid import DAY, Grid, local
from nightcast.data.horizon import Horizon, duration
from nightcast.data.panel import Panel, pick
from nightcast.data.timeline.ends import on_grid_clock, parse_as_of
from nightcast.errors import InputError
from nightcast.io.read_log import ReadLog

_LONGEST_LATE, _MOST_LATE_STEPS = 14 * DAY, 3


def real_time(timezone: str | None) -> pd.Timestamp:
    return pd.Timestamp.now(timezone or get_localzone())


def as_of_time(as_of: str, job: Job) -> pd.Timestamp:
    """A date alone means that day's `forecast.issue_at`."""
    is_date, issue_at = len(as_of) == len("2024-05-31"), job.forecast.issue_at
    time = parse_as_of(as_of)
    return time + pd.Timedelta(f"{issue_at}:00") if is_date and issue_at else time


def first_hidden_step(as_of: str, grid: Grid, job: Job) -> int:
    """The number of the first step whose actual had not arrived: it is over, and `delay` passed."""
    time = on_grid_clock(as_of_time(as_of, job), grid, job.data.timezone)
    return int(grid.period(np.array([time - duration(job.data.delay or "0")]))[0])


def time_of_run(job: Job, as_of: str | None) -> pd.Timestamp:
    return as_of_time(as_of, job) if as_of else real_time(job.data.timezone)


def current_issue(
    horizon: Horizon,
    grid: Grid,
    last: int,
    job: Job,
    as_of: str | None,
    time: pd.Timestamp | None = None,
) -> Horizon:
    """For data whose last actual is that of step number `last`.

    Data that ended too long ago to be a late feed is taken as of that actual's arrival. `time` is
    `time_of_run`, where several calls must agree on it.
    """
    now = on_grid_clock(time or time_of_run(job, as_of), grid, job.data.timezone)
    arrival = grid.period_start(np.array([last + 1]))[0] + duration(horizon.delay)
    limit = max(_LONGEST_LATE, _MOST_LATE_STEPS * grid.step)
    if not as_of:
        # A file that runs far into the future is no live feed either.
        is_live = -limit - duration(horizon.delay) <= now - arrival <= limit
        horizon = replace(horizon, clock="real" if is_live else "data")
        return horizon.at(grid, now if is_live else arrival)
    if now - arrival > limit:
        ends = pd.Timestamp(grid.times(np.array([last]))[0])
        raise InputError(
            f"The actuals end on {ends:%Y-%m-%d}, too long before --as-of {as_of} to forecast "
            "across the gap. Choose an earlier time, or update the source."
        )
    return replace(horizon, clock="as_of").at(grid, now)


def reissued(panel: Panel, horizon: Horizon) -> Panel:
    """The panel at a later issue, with nothing known of the new steps. It never moves back."""
    grid = panel.grid
    origin = horizon.origin(grid, panel.horizon)
    if origin < grid.floor(panel.origins).max():
        return panel
    lasts = np.full(len(panel.series), origin - 1)
    return replace(extended_to(panel, grid, lasts)[0], delivery=horizon)


def late_steps(panel: Panel) -> int:
    """The steps before the origin whose actuals are due, and have not arrived for any series."""
    if panel.delivery is None:
        return 0
    grid, times = panel.grid, panel.times[0, : panel.end]
    due = panel.delivery.due(grid, np.datetime64(panel.delivery.now))
    return int(((times > panel.last_actual) & (grid.floor(times) < due)).sum())


def describe_window(panel: Panel) -> str:
    first, last = (
        panel.time_text(0, panel.end + step) for step in np.flatnonzero(panel.due)[[0, -1]]
    )
    return first if first == last else f"{first} to {last}"


def note_issue(panel: Panel, log: ReadLog) -> None:
    if panel.delivery is None:
        return
    issued = local(np.array([panel.delivery.issued], "datetime64[us]"), panel.timezone)[0]
    last = panel.time_text(0, panel.end - 1)
    log.count(
        "Steps delivered",
        panel.due.sum(),
        f"The issue of {pd.Timestamp(issued):%Y-%m-%d %H:%M} covers {describe_window(panel)}, "
        f"after a gap of {panel.gap:,} steps. It uses actuals up to {last}.",
    )
    log.count("Steps whose actuals are later than `data.delay` says", late_steps(panel))


def past_issues(panel: Panel) -> tuple[Ints, Times]:
    """Origins one delivery window apart, ending with the panel's own, and their issue times.

    The times are [1 or series, origin]. The first origins are before the first column.
    """
    grid, horizon, span = panel.grid, panel.delivery, panel.horizon
    if horizon is None:
        origins = np.arange(panel.end, -span, -span)[::-1]
        rows = np.arange(len(panel.times))[:, None]
        numbers = grid.floor(pick(panel.times, rows, np.maximum(origins, 0)))
        return origins, grid.period_start(numbers + np.minimum(origins, 0))
    issues = horizon.issues(grid, panel.times[0, 0] - span * grid.step, panel.times[0, -1] + DAY)
    offset = np.searchsorted(issues.numbers, grid.floor(panel.times[0, :1])[0]) + span
    # Issues on closed days repeat the window of the last open one.
    origins, at = np.unique(issues.stop - offset, return_index=True)
    at = at[(origins <= panel.end) & (issues.stop[at] - span <= issues.arrived[at])]
    apart = np.median(np.diff(origins)) if len(origins) > 1 else 1
    at = at[:: -(horizon.days(grid) or int(np.ceil(horizon.steps / apart)))][::-1]
    return issues.stop[at] - offset, issues.times[None, at]


def issue_times(panel: Panel) -> Times:
    """[1 or series, column]: the issue time of the first forecast whose horizon has that step."""
    origins, times = past_issues(panel)
    if panel.delivery:
        times[:, -1] = min(np.datetime64(panel.delivery.issued), np.datetime64(panel.delivery.now))
    columns = np.arange(panel.times.shape[1])
    first = np.searchsorted(origins + panel.horizon, columns, side="right")
    return times[:, np.minimum(first, len(origins) - 1)]
