"""Newer rows, in the user's own columns, for a model that is already fitted."""

from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

import numpy as np
import pandas as pd

from nightcast.arrays import Ints
from nightcast.config.data import Data
from nightcast.config.job import Job
from nightcast.data.align import extended_to, with_series_from
from nightcast.data.attributes import with_attributes_from
from nightcast.data.exclusions import with_flags_observed, without_excluded
from nightcast.data.grid import Grid
from nightcast.data.horizon import Horizon
from nightcast.data.issuing import (
    as_of_time,
    current_issue,
    describe_window,
    first_hidden_step,
    late_steps,
)
from nightcast.data.join.by_keys import with_constants
from nightcast.data.join.by_time import Match, joined
from nightcast.data.join.source import settings_for_source, split_rows
from nightcast.data.join.timed_rows import TimedRows, read_inputs
from nightcast.data.panel import Panel
from nightcast.data.parsing.columns import ColumnParser
from nightcast.data.table import Table
from nightcast.data.timeline.ends import Spans, hide_actuals_from, on_grid_clock
from nightcast.data.timeline.resample import Timing, to_grid
from nightcast.data.timeline.rounding import round_times
from nightcast.data.timeline.rows import Rows, read_rows
from nightcast.data.timeline.window import with_zeros, write_rows
from nightcast.data.unpivot import unpivot
from nightcast.errors import InputError, suggest
from nightcast.io.raw_table import RawTable, normalise_name
from nightcast.io.read_log import ReadLog
from nightcast.io.source import named_columns, read_source


def read_frame(path: Path | str, job: Job) -> pd.DataFrame:
    """A file in any format that a source may have, for `with_rows` or `table_rows`."""
    settings = settings_for_source(job.data, str(path), ReadLog()).model_copy(
        update={"decimal": job.data.decimal}
    )
    return read_source(settings, Path(), ReadLog()).table.to_pandas(types_mapper=pd.ArrowDtype)


def with_rows(panel: Panel, job: Job, frame: pd.DataFrame, as_of: str | None = None) -> Panel:
    """The panel with the frame's values written over it, and its end moved to the last actual.

    Only the time and series columns are required. A blank erases nothing, a new label gets the
    next code, and rows before the panel's start or beyond its horizon are ignored, unless
    there are no others. Rows with a joined source's own time or issue time are rows of that source.
    A panel with issue times moves to the issue at `as_of`, or to the current one.
    """
    if frame.empty and not as_of:
        return panel
    settings = with_flags_observed(job.data).model_copy(update=panel.inferred)
    timing = Timing(panel.grid, regular=settings.absent != "zero")
    frame, sources = split_rows(frame, job)
    panel, rows = _main_rows(panel, job, frame, timing, settings)
    last = np.fmax.reduce(rows.actuals.times, initial=panel.last_actual)
    if as_of:
        rows = hide_actuals_from(rows, panel.grid, first_hidden_step(as_of, panel.grid, job))
    lasts = _lasts(panel, panel.grid, rows, settings.ends == "own")
    if delivery := panel.delivery:
        delivery = _next_issue(panel, delivery, last, job, as_of)
        lasts = np.full_like(lasts, delivery.origin(panel.grid, panel.horizon) - 1)
        rows = hide_actuals_from(rows, panel.grid, int(lasts[0]) + 1)
    wider, window, moved = extended_to(panel, panel.grid, lasts)
    flags = {
        n: np.full(wider.target.shape, np.nan) for n in job.data.flags if n not in wider.inputs
    }
    wider = replace(wider, observed={**wider.observed, **flags}, delivery=delivery)
    positions = window.columns(rows.series, rows.times)
    extended, is_used = write_rows(wider, rows, positions), (positions >= 0).any()
    now = on_grid_clock(as_of_time(as_of, job), panel.grid, settings.timezone) if as_of else None
    for source in (source for source in sources if source.settings.time):
        timed = TimedRows.of(source, timing, settings.timezone, panel.categories, extended.inputs)
        match = Match.of(extended, timed, now, ReadLog())
        extended = joined(extended, match, ReadLog(), is_update=True)
        is_used |= match.reaches(0)
    if not is_used and (len(frame) or sources):
        raise InputError(
            "None of the new rows is for a step of the history or of the horizon, which runs from "
            f"{wider.time_text(0, wider.end)} to {wider.time_text(0, -1)}. Check their times."
        )
    if settings.absent == "zero":
        starts = window.end - moved - late_steps(panel)
        starts = np.where(np.isnan(extended.target).all(axis=1), window.end, starts)
        extended, _ = with_zeros(extended, rows, positions, starts, last if delivery else None)
    extended = with_constants(extended, settings.known if settings.join else ())
    recent = rows.has_actual & (positions >= window.end - window.horizon)
    planned = (positions >= window.end) & bool(settings.series)
    extended = replace(extended, ended=panel.ended - rows.names_where(recent | planned))
    return without_excluded(extended, job.data, ReadLog())


def _main_rows(
    panel: Panel, job: Job, frame: pd.DataFrame, timing: Timing, settings: Data
) -> tuple[Panel, Rows]:
    """The rows on the grid, and the panel with a blank row for each new series among them."""
    if frame.empty:
        none, raw = np.empty(0, np.int32), RawTable.of(frame)
        return panel, Rows(
            raw, none, panel.series, none, np.empty(0, "datetime64[us]"), np.empty(0), {}
        )
    log = ReadLog()
    columns = ColumnParser(_cells(frame, job, settings.identifiers), settings, log)
    _refuse_misspelt_columns(columns.raw, settings)
    inputs = read_inputs(columns, list(settings.inputs), panel.categories)
    rows = round_times(read_rows(columns, settings, inputs, log), bool(settings.aggregate), log)
    if new := sorted(set(rows.names).difference(panel.series)) if settings.series else []:
        if len(panel.times) > 1 or not (panel.has_groups or set(new) <= set(settings.like)):
            raise InputError(
                f"The model knows no series {new[0]!r}. {suggest(new[0], panel.series[:100])} "
                "A new series needs `data.static` columns or `data.like`."
            )
        panel = with_attributes_from(with_series_from(panel, panel, new), rows, settings)
    return panel, to_grid(rows.among(panel.series), timing, settings, log)


def _next_issue(
    panel: Panel, fitted: Horizon, last_actual: np.datetime64, job: Job, as_of: str | None
) -> Horizon:
    """Never one before that of the fit, whose model has seen later actuals."""
    last = int(panel.grid.floor(np.array([last_actual]))[0])
    current = current_issue(fitted, panel.grid, last, job, as_of)
    if np.datetime64(current.issued) >= np.datetime64(fitted.issued):
        return current
    if as_of:
        raise InputError(
            f"The model was fitted for {describe_window(panel)}, an issue later than {as_of}. "
            "Fit it as of that time."
        )
    return fitted


def table_rows(table: Table, job: Job, frame: pd.DataFrame) -> Table:
    """The frame's rows, in order, with the table's codes. They need no target."""
    columns = ColumnParser(_cells(frame, job, tuple(table.known)), job.data, ReadLog())
    inputs = read_inputs(columns, list(table.known), list(table.categories))
    coded = {
        name: inputs[name].recoded(labels, np.arange(len(frame)))
        for name, labels in table.categories.items()
    }
    known = {name: column.values for name, column in (inputs | coded).items()}
    categories = {name: column.labels or () for name, column in coded.items()}
    return Table(np.full(len(frame), np.nan), known, categories)


def _cells(frame: pd.DataFrame, job: Job, required: tuple[str, ...]) -> RawTable:
    raw = RawTable.of(frame, "the new rows").with_matched_names(named_columns(job.data), ReadLog())
    raw = unpivot(raw, job.data, ReadLog())
    raw.require(required)
    return raw


def _refuse_misspelt_columns(raw: RawTable, settings: Data) -> None:
    """Other unused columns are allowed, so that a whole export can be passed."""
    usable = (*settings.measured, *settings.inputs)
    absent = {normalise_name(name): name for name in usable if name not in raw.names}
    unknown = [name for name in raw.names if name not in named_columns(settings)]
    for name in unknown:
        for match in get_close_matches(normalise_name(name), absent, n=1, cutoff=0.7):
            raise InputError(
                f"The job has no column {name!r}. Did you mean {absent[match]!r}? "
                "Rename that column of the new rows, or remove it."
            )
    if unknown and settings.measured and not set(usable) & set(raw.names):
        raise InputError(
            f"The job has no column {unknown[0]!r}, and the new rows have none that it uses. "
            + suggest(unknown[0], usable)
        )


def _lasts(panel: Panel, grid: Grid, rows: Rows, own_ends: bool) -> Ints:
    """Each series' last step once the rows' actuals are in."""
    counted = rows.has_actual & grid.is_open(grid.floor(rows.times))
    lasts = np.maximum(
        grid.floor(panel.times[:, panel.end - 1]), Spans.of(rows.take(counted), grid).lasts
    )
    return lasts if own_ends else np.full_like(lasts, lasts.max())
