"""From timed rows to a panel."""

from dataclasses import replace

import numpy as np

from nightcast.config.job import Job
from nightcast.data.grid import Grid
from nightcast.data.ledger import Ledger
from nightcast.data.panel import Panel
from nightcast.data.timeline.ends import Spans, first_hidden_step, hide_from, reach
from nightcast.data.timeline.frequency import without_closed_steps
from nightcast.data.timeline.future import read_future
from nightcast.data.timeline.placing import Timing, place
from nightcast.data.timeline.rows import Rows
from nightcast.data.timeline.window import Window, blank_panel, overlay, with_zeros
from nightcast.errors import InputError


def build_panel(rows: Rows, job: Job, as_of: str | None, ledger: Ledger) -> tuple[Panel, bool]:
    """The panel, and whether the job supplies rows for its horizon."""
    spec = job.data
    timing = Timing.of(rows, spec, ledger)
    rows, grid = place(rows, timing, spec, ledger), timing.grid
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
    future = read_future(job, rows, timing, ledger) if spec.future else None

    window, ended = _window(rows, future, grid, job, horizon, hidden, ledger)
    observed = [name for name in spec.inputs if name not in spec.known]
    panel = blank_panel(window, grid, rows.names, list(spec.known), observed)
    panel = replace(panel, parts=spec.parts, ended=frozenset(ended))
    columns = window.columns(rows.series, rows.times)
    panel = overlay(panel, rows, columns)
    if future is not None:
        panel = _joined(panel, future, window)
    starts = np.argmax(~np.isnan(panel.target), axis=1)
    if absent == "zero":
        panel, count = with_zeros(panel, rows, columns, starts)
        ledger.count(
            "Steps without a row, read as zero", count, "`data.absent: missing` leaves them out."
        )
    _count_gaps(panel, grid, starts, ledger)
    return replace(panel, inferred=dict(ledger.inferred)), bool(
        spec.future or (columns >= panel.end).any()
    )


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
    grid: Grid,
    job: Job,
    horizon: int,
    hidden: int | None,
    ledger: Ledger,
) -> tuple[Window, list[str]]:
    """The panel's steps, and the series that have ended."""
    spans = Spans.of(rows.actuals, grid)
    stale, ends = spans.stale(grid, horizon), job.data.ends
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
