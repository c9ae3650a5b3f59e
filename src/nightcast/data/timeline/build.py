"""From timed rows to a panel."""

from dataclasses import dataclass, replace

import numpy as np

from nightcast.arrays import Flags, Ints
from nightcast.config.data import Data
from nightcast.config.job import Job
from nightcast.config.variables import redact
from nightcast.data.grid import Grid
from nightcast.data.panel import Panel
from nightcast.data.timeline.ends import (
    Spans,
    extend_to_as_of,
    first_hidden_step,
    hide_actuals_from,
)
from nightcast.data.timeline.frequency import without_closed_steps
from nightcast.data.timeline.future import for_series, read_future
from nightcast.data.timeline.resample import Timing, to_grid
from nightcast.data.timeline.rounding import round_times, with_timezone_of_midnights
from nightcast.data.timeline.rows import Rows
from nightcast.data.timeline.window import Window, blank_panel, with_zeros, write_rows
from nightcast.errors import InputError
from nightcast.io.read_log import ReadLog


@dataclass(frozen=True, eq=False)
class BuiltPanel:
    panel: Panel
    has_horizon_rows: bool
    future_error: InputError | None
    planned_without_history: tuple[str, ...]


def build_panel(rows: Rows, job: Job, as_of: str | None, log: ReadLog) -> BuiltPanel:
    rows = round_times(rows, bool(job.data.aggregate), log)
    settings = with_timezone_of_midnights(rows, job.data, log)
    timing = Timing.of(rows, settings, log)
    rows, grid = to_grid(rows, timing, settings, log), timing.grid
    # Taken before `as_of` hides actuals: a row with a hidden actual is not a planned row.
    plans = [replace(rows, inputs={}).take(~rows.has_actual)] if settings.series else []
    hidden = None if as_of is None else first_hidden_step(as_of, grid, settings)
    if hidden is not None:
        rows = hide_actuals_from(rows, grid, hidden)
        if not rows.has_actual.any():
            raise InputError(f"There is no actual before --as-of {as_of}. Choose a later time.")
    rows = _series_with_actuals(rows, log, quietly=hidden is not None)
    grid = _open_grid(rows, timing, settings, log)
    horizon = job.forecast.horizon or grid.usual_horizon
    future, future_error = None, None
    try:
        if settings.future:
            future = read_future(job, rows, timing, log)
            plans += [future] if settings.series and future.names != ("",) else []
            future = for_series(future, rows.names)
    except InputError as error:
        future_error = error

    window, ended = _window(rows, future, plans, grid, settings, horizon, hidden, log)
    observed = [name for name in settings.inputs if name not in settings.known]
    panel = blank_panel(window, grid, rows.names, list(settings.known), observed)
    panel = replace(panel, parts=settings.parts, ended=frozenset(ended))
    columns = window.columns(rows.series, rows.times)
    panel, has_horizon_rows = write_rows(panel, rows, columns), bool((columns >= window.end).any())
    if future is not None:
        panel = _joined(panel, future, window)
        # Today's file need not cover a past horizon, for which the source has the values.
        if hidden is None or not has_horizon_rows:
            future_error = _no_horizon_error(panel, future, window)
    if future_error:
        log.count("Sources of future values that could not be used", 1, redact(str(future_error)))
    panel = _with_absent_steps(panel, rows, columns, grid, log)
    first_step = window.steps[window.ends.min()]
    planned = {name for plan in plans for name in plan.names_where(plan.times >= first_step)}
    return BuiltPanel(
        replace(panel, inferred=dict(log.inferred)),
        has_horizon_rows or bool(settings.future and not future_error),
        future_error,
        tuple(sorted(planned.difference(rows.names))),
    )


def _open_grid(rows: Rows, timing: Timing, settings: Data, log: ReadLog) -> Grid:
    """The grid without closed steps. Infers `absent`: if no row means zero, none is closed."""
    are_events = settings.aggregate in ("sum", "count") and not timing.regular
    log.inferred["absent"] = settings.absent or ("zero" if are_events else "missing")
    if log.inferred["absent"] == "zero":
        return timing.grid
    return without_closed_steps(timing.grid, timing.grid.floor(rows.actuals.times))


def _no_horizon_error(panel: Panel, future: Rows, window: Window) -> InputError | None:
    if (window.columns(future.series, future.times) >= window.end).any():
        return None
    first, last = (panel.time_text(0, step) for step in (window.end, window.width - 1))
    return InputError(
        f"`data.future`, {future.raw.title}, has no row for the horizon, {first} to {last}. "
        "Update it, or check its dates."
    )


def _planned(rows: Rows, plans: list[Rows], grid: Grid, last: int, horizon: int) -> Flags:
    """[series]: those with a row in the horizon that follows step number `last`."""
    numbers = grid.around(last, last, horizon)
    steps = grid.times(numbers[numbers > last][:horizon])
    names = {name for plan in plans for name in plan.names_where(np.isin(plan.times, steps))}
    return np.array([name in names for name in rows.names])


def _series_with_actuals(rows: Rows, log: ReadLog, quietly: bool) -> Rows:
    is_present = np.zeros(len(rows.names), bool)
    is_present[rows.actuals.series] = True
    names = np.array(rows.names, object)
    if not quietly:
        log.name("Series without an actual left out", list(names[~is_present]))
    return rows.among(tuple(names[is_present]))


def _window(
    rows: Rows,
    future: Rows | None,
    plans: list[Rows],
    grid: Grid,
    settings: Data,
    horizon: int,
    hidden: int | None,
    log: ReadLog,
) -> tuple[Window, list[str]]:
    """The panel's steps, and the series that have ended."""
    spans = Spans.of(rows.actuals, grid)
    latest = spans.lasts.max(keepdims=True)
    latest = latest if hidden is None else extend_to_as_of(latest, hidden, grid, horizon)
    stale = spans.stale(grid, horizon) & ~_planned(rows, plans, grid, int(latest[0]), horizon)
    ends = settings.ends
    if ends is None and stale.any() and log.inferred["absent"] == "missing":
        sources = [rows] if future is None else [rows, future]
        last_rows = np.max([Spans.of(r, grid).lasts for r in sources], axis=0)
        ends = "own" if spans.have_own_ends(stale, last_rows) else None
    log.inferred["ends"] = ends or "shared"
    lasts, ended = spans.lasts, []
    if ends == "own":
        log.count(
            "Series forecast each from its own end",
            len(lasts),
            "`data.ends: shared` treats the earlier ones as ended.",
        )
    else:
        lasts = np.full_like(lasts, lasts.max())
        if log.inferred["absent"] == "missing":
            ended = [name for name, is_stale in zip(rows.names, stale, strict=True) if is_stale]
        log.name(
            "Series that ended, and are not forecast",
            ended,
            "`data.ends: own` forecasts each from its own end.",
        )
    if hidden is not None:
        lasts = extend_to_as_of(lasts, hidden, grid, horizon)
    return Window.of(grid, spans.firsts, lasts, horizon), ended


def _joined(panel: Panel, future: Rows, window: Window) -> Panel:
    """The second source fills the horizon, and only those earlier cells that are blank."""
    columns = window.columns(future.series, future.times)
    inputs = {}
    for name, column in future.inputs.items():
        known = np.broadcast_to(panel.known[name], (len(panel.series), window.width))
        recorded = (columns < panel.end) & ~np.isnan(known[future.series, columns])
        inputs[name] = replace(column, values=np.where(recorded, np.nan, column.values))
    return write_rows(panel, replace(future, inputs=inputs), columns)


def _with_absent_steps(panel: Panel, rows: Rows, columns: Ints, grid: Grid, log: ReadLog) -> Panel:
    """Counts the steps without an actual, and fills them if they mean zero."""
    starts = np.argmax(~np.isnan(panel.target), axis=1)
    if log.inferred["absent"] == "zero":
        panel, count = with_zeros(panel, rows, columns, starts)
        remedy = "`data.absent: missing` leaves them out."
        log.count("Steps without a row, read as zero", count, remedy)
    present = ~np.isnan(panel.target)
    stops = panel.end - np.argmax(present[:, ::-1], axis=1)
    stops[~np.isin(panel.series, list(panel.ended))] = panel.end
    log.count(
        "Steps without an actual",
        (stops - starts).sum() - present.sum(),
        "They are neither learned from nor scored. "
        "If no row means no demand, set `data.absent: zero`.",
    )
    if grid.open_steps:
        log.count(
            "Steps of the week that never occur, and are not forecast",
            grid.per_week - len(grid.open_steps),
        )
    return panel
