"""From timed rows to a panel."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nightcast.arrays import Flags, Ints
from nightcast.config.data import Data
from nightcast.config.job import Job
from nightcast.config.variables import redact
from nightcast.data.attributes import read_attributes, with_attributes_from
from nightcast.data.exclusions import require_series, with_flags_observed, without_excluded
from nightcast.data.grid import Grid
from nightcast.data.issuing import note_issue
from nightcast.data.join.by_keys import with_constants
from nightcast.data.join.by_time import Match, joined, note_match
from nightcast.data.join.source import JoinedSource, read_future
from nightcast.data.join.timed_rows import TimedRows
from nightcast.data.panel import Panel
from nightcast.data.parsing.columns import ColumnParser
from nightcast.data.timeline.cutoff import Cutoff
from nightcast.data.timeline.ends import (
    Spans,
    extend_to_as_of,
)
from nightcast.data.timeline.resample import Timing, to_grid
from nightcast.data.timeline.rounding import round_times, with_timezone_of_midnights
from nightcast.data.timeline.rows import Rows
from nightcast.data.timeline.window import Window, blank_panel, with_zeros, write_rows
from nightcast.data.validation import refuse_joined_leaks
from nightcast.errors import InputError, suggest
from nightcast.io.read_log import ReadLog


@dataclass(frozen=True, eq=False)
class BuiltPanel:
    panel: Panel
    has_horizon_rows: bool
    future_error: InputError | None
    planned_without_history: tuple[str, ...]


def build_panel(
    rows: Rows, job: Job, as_of: str | None, log: ReadLog, joins: Sequence[JoinedSource] = ()
) -> BuiltPanel:
    rows = round_times(rows, bool(job.data.aggregate), log)
    settings = with_timezone_of_midnights(rows, with_flags_observed(job.data), log)
    timing = Timing.of(rows, settings, log)
    rows = to_grid(rows, timing, settings, log)
    require_series(settings, rows.names)
    # Taken before `as_of` hides actuals: a row with a hidden actual is not a planned row.
    plans = [replace(rows, inputs={}).take(~rows.has_actual)] if settings.series else []
    cutoff = Cutoff.of(rows, job.model_copy(update={"data": settings}), as_of, timing, log)
    every = cutoff.applied(rows)
    rows = every.among(tuple(sorted(every.names_where(every.has_actual))))
    future, future_error = None, None
    try:
        if settings.future:
            future = _timed_rows(read_future(job, log), rows, timing, settings)
            # One that has none of the job's series is misspelt, and not a list of new ones.
            plans += [future.rows] if set(future.rows.names) & set(rows.names) - {""} else []
    except InputError as error:
        future_error = error

    window, ended = _window(rows, future.rows if future else None, plans, cutoff, settings, log)
    if new := _new_series(plans, window, rows.names, log):
        rows = every.among(tuple(sorted([*rows.names, *new])))
        window = replace(window, ends=np.full(len(rows.names), window.ends[0]))
    left_out = [] if as_of else sorted(set(every.names).difference(rows.names))
    log.name("Series without an actual left out", left_out)
    _require_donors(settings, rows.names)
    columns = window.columns(rows.series, rows.times)
    panel = replace(_panel_of(rows, columns, window, cutoff, settings), ended=frozenset(ended))
    has_horizon_rows = bool((columns >= panel.end + panel.gap).any())
    if future and new:
        panel = with_attributes_from(panel, future.rows, settings)
    if future:
        # Today's file need not cover a past horizon, for which the source has the values.
        panel, future_error = _with_future(panel, future, not (as_of and has_horizon_rows), log)
        has_horizon_rows |= not future_error
    if future_error:
        log.count("Sources of future values that could not be used", 1, redact(str(future_error)))
    for source in (source for source in joins if source.settings.time):
        match = Match.of(panel, _timed_rows(source, rows, timing, settings), cutoff.as_of, log)
        note_match(match, log)
        panel = joined(panel, match, log)
        refuse_joined_leaks(panel, source.columns, settings)
        has_horizon_rows |= match.reaches(panel.end + panel.gap)
    panel = with_constants(panel, [n for s in joins if not s.settings.time for n in s.columns])
    until = cutoff.last_actual if cutoff.delivery else None
    panel = without_excluded(_with_absent_steps(panel, rows, columns, until, log), job.data, log)
    note_issue(panel, log)
    first_step = window.steps[window.ends.min()]
    planned = {name for plan in plans for name in plan.names_where(plan.times >= first_step)}
    return BuiltPanel(
        replace(panel, inferred=dict(log.inferred)),
        has_horizon_rows,
        future_error,
        tuple(sorted(planned.difference(rows.names))),
    )


def _panel_of(rows: Rows, columns: Ints, window: Window, cutoff: Cutoff, settings: Data) -> Panel:
    observed = [name for name in settings.inputs if name not in settings.known]
    panel = blank_panel(window, cutoff.grid, rows.names, list(settings.known), observed)
    parser = ColumnParser(rows.raw, settings, ReadLog())
    attributes = read_attributes(parser, rows, settings, rows.names)
    panel = replace(panel, parts=settings.parts, delivery=cutoff.delivery, attributes=attributes)
    return write_rows(panel, rows, columns)


def _with_future(
    panel: Panel, future: TimedRows, needs_horizon: bool, log: ReadLog
) -> tuple[Panel, InputError | None]:
    try:
        match = Match.of(panel, future, None, log)
    except InputError as error:
        return panel, error
    panel, start = joined(panel, match, log), panel.end + panel.gap
    if match.reaches(start) or not needs_horizon:
        return panel, None
    first, last = (panel.time_text(0, step) for step in (start, -1))
    return panel, InputError(
        f"{future.source.title}, has no row for the horizon, {first} to {last}. "
        "Update it, or check its dates."
    )


def _timed_rows(source: JoinedSource, rows: Rows, timing: Timing, settings: Data) -> TimedRows:
    coded = [name for name, column in rows.inputs.items() if column.labels is not None]
    return TimedRows.of(source, timing, settings.timezone, coded, rows.inputs)


def _for_series(future: Rows, names: tuple[str, ...]) -> Rows:
    """Enough rows to find each series' last. A source without series columns applies to each."""
    if future.names != ("",):
        return future.among(names)
    copies = future.take(np.full(len(names), future.times.argmax()))
    return replace(copies, names=names, series=np.arange(len(names)))


def _planned(rows: Rows, plans: list[Rows], grid: Grid, last: int, horizon: int) -> Flags:
    """[series]: those with a row in the horizon that follows step number `last`."""
    numbers = grid.around(last, last, horizon)
    steps = grid.times(numbers[numbers > last][:horizon])
    names = {name for plan in plans for name in plan.names_where(np.isin(plan.times, steps))}
    return np.array([name in names for name in rows.names])


def _new_series(plans: list[Rows], window: Window, names: Sequence[str], log: ReadLog) -> list[str]:
    """Those with rows in the horizon and no actual. Where series end apart, none has a horizon."""
    if np.ptp(window.ends):
        return []
    steps = window.steps[window.ends[0] :][: window.horizon]
    planned = {name for plan in plans for name in plan.names_where(np.isin(plan.times, steps))}
    log.name("New series, forecast from similar ones", new := sorted(planned.difference(names)))
    return new


def _require_donors(settings: Data, names: Sequence[str]) -> None:
    for name, donor in settings.like.items():
        if name in names and donor not in names:
            raise InputError(
                f"`data.like` says that {name!r} is like {donor!r}, which is not a series of the "
                f"data. {suggest(donor, names[:1000])}"
            )


def _window(
    rows: Rows, future: Rows | None, plans: list[Rows], cutoff: Cutoff, settings: Data, log: ReadLog
) -> tuple[Window, list[str]]:
    """The panel's steps, and the series that have ended."""
    grid, horizon, hidden = cutoff.grid, cutoff.horizon, cutoff.hidden
    spans = Spans.of(rows.actuals, grid)
    latest = spans.lasts.max(keepdims=True)
    latest = latest if hidden is None else extend_to_as_of(latest, hidden, grid, horizon)
    stale = spans.stale(grid, horizon) & ~_planned(rows, plans, grid, int(latest[0]), horizon)
    ends = "shared" if cutoff.delivery else settings.ends
    if ends is None and stale.any() and log.inferred["absent"] == "missing":
        sources = [rows] if future is None else [rows, _for_series(future, rows.names)]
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
    if (origin := cutoff.origin) is not None:
        lasts = np.full_like(lasts, origin - 1)
    elif hidden is not None:
        lasts = extend_to_as_of(lasts, hidden, grid, horizon)
    return Window.of(grid, spans.firsts, lasts, horizon), ended


def _with_absent_steps(
    panel: Panel, rows: Rows, columns: Ints, until: np.datetime64 | None, log: ReadLog
) -> Panel:
    """Counts the steps without an actual, and fills them, up to `until`, if they mean zero."""
    starts, grid = (
        np.argmax(np.pad(~np.isnan(panel.target), ((0, 0), (0, 1)), constant_values=True), axis=1),
        panel.grid,
    )
    if log.inferred["absent"] == "zero":
        panel, count = with_zeros(panel, rows, columns, starts, until)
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
