"""From timed rows to a panel."""

from dataclasses import dataclass, replace

import numpy as np

from nightcast.arrays import Flags
from nightcast.config.data import Data
from nightcast.config.job import Job
from nightcast.config.variables import redact
from nightcast.data.grid import Grid
from nightcast.data.ledger import Ledger
from nightcast.data.panel import Panel
from nightcast.data.timeline.ends import Spans, first_hidden_step, hide_from, reach
from nightcast.data.timeline.frequency import without_closed_steps
from nightcast.data.timeline.future import for_series, read_future
from nightcast.data.timeline.placing import Timing, place
from nightcast.data.timeline.rounding import round_times, with_timezone_of_midnights
from nightcast.data.timeline.rows import Rows
from nightcast.data.timeline.window import Window, blank_panel, overlay, with_zeros
from nightcast.errors import InputError


@dataclass(frozen=True, eq=False)
class BuiltPanel:
    panel: Panel
    has_horizon_rows: bool
    future_error: InputError | None
    planned_without_history: tuple[str, ...]


def build_panel(rows: Rows, job: Job, as_of: str | None, ledger: Ledger) -> BuiltPanel:
    rows = round_times(rows, ledger)
    spec = with_timezone_of_midnights(rows, job.data, ledger)
    timing = Timing.of(rows, spec, ledger)
    rows, grid = place(rows, timing, spec, ledger), timing.grid
    # Rows whose actuals `as_of` hides are not plans: nobody knew then that they would come.
    plans = [replace(rows, inputs={}).take(~rows.has_actual)] if spec.series else []
    hidden = None if as_of is None else first_hidden_step(as_of, grid, spec)
    if hidden is not None:
        rows = hide_from(rows, grid, hidden)
        if not rows.has_actual.any():
            raise InputError(f"There is no actual before --as-of {as_of}. Choose a later time.")
    rows = _series_with_actuals(rows, ledger, quietly=hidden is not None)
    are_events = spec.aggregate in ("sum", "count") and not timing.regular
    ledger.inferred["absent"] = absent = spec.absent or ("zero" if are_events else "missing")
    if absent == "missing":
        grid = without_closed_steps(grid, grid.floor(rows.actuals.times))
    horizon = job.forecast.horizon or grid.usual_horizon
    future, future_error = None, None
    try:
        if spec.future:
            future = read_future(job, rows, timing, ledger)
            plans += [future] if spec.series and future.names != ("",) else []
            future = for_series(future, rows.names)
    except InputError as error:
        future_error = error

    window, ended = _window(rows, future, plans, grid, spec, horizon, hidden, ledger)
    observed = [name for name in spec.inputs if name not in spec.known]
    panel = blank_panel(window, grid, rows.names, list(spec.known), observed)
    panel = replace(panel, parts=spec.parts, ended=frozenset(ended))
    columns = window.columns(rows.series, rows.times)
    panel, has_horizon_rows = overlay(panel, rows, columns), bool((columns >= window.end).any())
    if future is not None:
        panel = _joined(panel, future, window)
        # Today's file need not cover a past horizon, for which the source has the values.
        if hidden is None or not has_horizon_rows:
            future_error = _no_horizon_error(panel, future, window)
    if future_error:
        ledger.count("Sources of future values that were of no use", 1, redact(str(future_error)))
    starts = np.argmax(~np.isnan(panel.target), axis=1)
    if absent == "zero":
        panel, count = with_zeros(panel, rows, columns, starts)
        ledger.count(
            "Steps without a row, read as zero", count, "`data.absent: missing` leaves them out."
        )
    _count_gaps(panel, grid, starts, ledger)
    first_step = window.steps[window.ends.min()]
    planned = {name for plan in plans for name in plan.names_where(plan.times >= first_step)}
    return BuiltPanel(
        replace(panel, inferred=dict(ledger.inferred)),
        has_horizon_rows or bool(spec.future and not future_error),
        future_error,
        tuple(sorted(planned.difference(rows.names))),
    )


def _no_horizon_error(panel: Panel, future: Rows, window: Window) -> InputError | None:
    if (window.columns(future.series, future.times) >= window.end).any():
        return None
    first, last = (panel.time_text(0, step) for step in (window.end, window.width - 1))
    return InputError(
        f"`data.future`, {future.cells.title}, has no row for the horizon, {first} to {last}. "
        "Update it, or check its dates."
    )


def _planned(rows: Rows, plans: list[Rows], grid: Grid, last: int, horizon: int) -> Flags:
    """[series]: those with a row in the horizon that follows step number `last`."""
    numbers = grid.around(last, last, horizon)
    steps = grid.times(numbers[numbers > last][:horizon])
    names = {name for plan in plans for name in plan.names_where(np.isin(plan.times, steps))}
    return np.array([name in names for name in rows.names])


def _series_with_actuals(rows: Rows, ledger: Ledger, quietly: bool) -> Rows:
    is_present = np.zeros(len(rows.names), bool)
    is_present[rows.actuals.series] = True
    names = np.array(rows.names, object)
    if not quietly:
        ledger.name("Series without an actual left out", list(names[~is_present]))
    return rows.among(tuple(names[is_present]))


def _window(
    rows: Rows,
    future: Rows | None,
    plans: list[Rows],
    grid: Grid,
    spec: Data,
    horizon: int,
    hidden: int | None,
    ledger: Ledger,
) -> tuple[Window, list[str]]:
    """The panel's steps, and the series that have ended."""
    spans = Spans.of(rows.actuals, grid)
    latest = spans.lasts.max(keepdims=True)
    latest = latest if hidden is None else reach(latest, hidden, grid, horizon)
    stale = spans.stale(grid, horizon) & ~_planned(rows, plans, grid, int(latest[0]), horizon)
    ends = spec.ends
    if ends is None and stale.any() and ledger.inferred["absent"] == "missing":
        sources = [rows] if future is None else [rows, future]
        last_rows = np.max([Spans.of(r, grid).lasts for r in sources], axis=0)
        ends = "own" if spans.end_apart(stale, last_rows) else None
    ledger.inferred["ends"] = ends or "shared"
    lasts, ended = spans.lasts, []
    if ends == "own":
        ledger.count(
            "Series forecast each from its own end",
            len(lasts),
            "`data.ends: shared` treats the earlier ones as ended.",
        )
    else:
        lasts = np.full_like(lasts, lasts.max())
        if ledger.inferred["absent"] == "missing":
            ended = [name for name, is_stale in zip(rows.names, stale, strict=True) if is_stale]
        ledger.name(
            "Series that ended, and are not forecast",
            ended,
            "`data.ends: own` forecasts each from its own end.",
        )
    if hidden is not None:
        lasts = reach(lasts, hidden, grid, horizon)
    return Window.of(grid, spans.firsts, lasts, horizon), ended


def _joined(panel: Panel, future: Rows, window: Window) -> Panel:
    """The second source fills the horizon, and only those earlier cells that are blank."""
    columns = window.columns(future.series, future.times)
    inputs = {}
    for name, column in future.inputs.items():
        known = np.broadcast_to(panel.known[name], (len(panel.series), window.width))
        recorded = (columns < panel.end) & ~np.isnan(known[future.series, columns])
        inputs[name] = replace(column, values=np.where(recorded, np.nan, column.values))
    return overlay(panel, replace(future, inputs=inputs), columns)


def _count_gaps(panel: Panel, grid: Grid, starts: np.ndarray, ledger: Ledger) -> None:
    present = ~np.isnan(panel.target)
    stops = panel.end - np.argmax(present[:, ::-1], axis=1)
    stops[~np.isin(panel.series, list(panel.ended))] = panel.end
    ledger.count(
        "Steps without an actual",
        (stops - starts).sum() - present.sum(),
        "They are neither learned from nor scored. "
        "If no row means no demand, set `data.absent: zero`.",
    )
    if grid.open_steps:
        ledger.count(
            "Steps of the week that never occur, and are not forecast",
            grid.per_week - len(grid.open_steps),
        )
