"""Newer rows, in the user's own columns, for a model that is already fitted."""

from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

import numpy as np
import pandas as pd

from nightcast.arrays import Ints
from nightcast.config.data import Data
from nightcast.config.job import Job
from nightcast.data.align import extended_to, grid_of
from nightcast.data.grid import Grid
from nightcast.data.panel import Panel
from nightcast.data.parsing.columns import ColumnParser
from nightcast.data.table import Table
from nightcast.data.timeline.ends import Spans
from nightcast.data.timeline.future import read_inputs, settings_for_source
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


def with_rows(panel: Panel, job: Job, frame: pd.DataFrame) -> Panel:
    """The panel with the frame's values written over it, and its end moved to the last actual.

    Only the time and series columns are required. A blank erases nothing, a new label gets the
    next code, and rows before the panel's start or beyond its horizon are ignored, unless
    there are no others.
    """
    if frame.empty:
        return panel
    settings, log = job.data.model_copy(update=panel.inferred), ReadLog()
    columns = ColumnParser(_cells(frame, job, settings.identifiers), settings, log)
    _refuse_misspelt_columns(columns.raw, settings)
    inputs = read_inputs(columns, [*panel.known, *panel.observed], list(panel.categories))
    grid = grid_of(panel)
    rows = round_times(read_rows(columns, settings, inputs, log), bool(settings.aggregate), log)
    for name in sorted(set(rows.names).difference(panel.series)) if settings.series else ():
        raise InputError(f"The model knows no series {name!r}. {suggest(name, panel.series[:100])}")
    timing = Timing(grid, regular=settings.absent != "zero")
    rows = to_grid(rows.among(panel.series), timing, settings, log)
    wider, window, moved = extended_to(
        panel, grid, _lasts(panel, grid, rows, settings.ends == "own")
    )
    positions = window.columns(rows.series, rows.times)
    if (positions < 0).all():
        raise InputError(
            "None of the new rows is for a step of the history or of the horizon, which runs from "
            f"{panel.time_text(0, panel.end)} to {panel.time_text(0, -1)}. Check their times."
        )
    extended = write_rows(wider, rows, positions)
    if settings.absent == "zero":
        extended, _ = with_zeros(extended, rows, positions, window.end - moved)
    recent = rows.has_actual & (positions >= window.end - window.horizon)
    planned = (positions >= window.end) & bool(settings.series)
    return replace(extended, ended=panel.ended - rows.names_where(recent | planned))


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
