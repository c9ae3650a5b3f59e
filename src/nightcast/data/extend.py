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
from nightcast.data.cells import Cells, plain
from nightcast.data.grid import Grid
from nightcast.data.ledger import Ledger
from nightcast.data.panel import Panel
from nightcast.data.parsing.columns import Columns
from nightcast.data.sources.read import named_columns, read_source
from nightcast.data.table import Table
from nightcast.data.timeline.ends import Spans
from nightcast.data.timeline.future import read_like, second_source
from nightcast.data.timeline.placing import Timing, place
from nightcast.data.timeline.rounding import round_times
from nightcast.data.timeline.rows import Rows, read_rows
from nightcast.data.timeline.window import overlay, with_zeros
from nightcast.errors import InputError, suggest


def read_frame(path: Path | str, job: Job) -> pd.DataFrame:
    """A file in any format that a source may have, for `with_rows` or `table_rows`."""
    spec = second_source(job.data, str(path), Ledger()).model_copy(
        update={"decimal": job.data.decimal}
    )
    return read_source(spec, Path(), Ledger()).table.to_pandas(types_mapper=pd.ArrowDtype)


def with_rows(panel: Panel, job: Job, frame: pd.DataFrame) -> Panel:
    """The panel with the frame's values written over it, and its end moved to the last actual.

    Only the time and series columns are required. A blank erases nothing, a new label gets the
    next code, and rows before the panel's start or beyond its horizon are ignored, unless
    there are no others.
    """
    if frame.empty:
        return panel
    spec, ledger = job.data.model_copy(update=panel.inferred), Ledger()
    columns = Columns(_cells(frame, job, spec.identifiers), spec, ledger)
    _refuse_misspelt_columns(columns.cells, spec)
    inputs = read_like(columns, [*panel.known, *panel.observed], list(panel.categories))
    grid = grid_of(panel)
    rows = round_times(read_rows(columns, spec, inputs, ledger), ledger)
    for name in sorted(set(rows.names).difference(panel.series)) if spec.series else ():
        raise InputError(f"The model knows no series {name!r}. {suggest(name, panel.series[:100])}")
    timing = Timing(grid, regular=spec.absent != "zero")
    rows = place(rows.among(panel.series), timing, spec, ledger)
    wider, window, moved = extended_to(panel, grid, _lasts(panel, grid, rows, spec.ends == "own"))
    positions = window.columns(rows.series, rows.times)
    if (positions < 0).all():
        raise InputError(
            "None of the new rows is for a step of the history or of the horizon, which runs from "
            f"{panel.time_text(0, panel.end)} to {panel.time_text(0, -1)}. Check their times."
        )
    extended = overlay(wider, rows, positions)
    if spec.absent == "zero":
        extended, _ = with_zeros(extended, rows, positions, window.end - moved)
    recent = rows.has_actual & (positions >= window.end - window.horizon)
    planned = (positions >= window.end) & bool(spec.series)
    return replace(extended, ended=panel.ended - rows.names_where(recent | planned))


def table_rows(table: Table, job: Job, frame: pd.DataFrame) -> Table:
    """The frame's rows, in order, with the table's codes. They need no target."""
    columns = Columns(_cells(frame, job, tuple(table.known)), job.data, Ledger())
    inputs = read_like(columns, list(table.known), list(table.categories))
    coded = {
        name: inputs[name].coded_after(labels, np.arange(len(frame)))
        for name, labels in table.categories.items()
    }
    known = {name: column.values for name, column in (inputs | coded).items()}
    categories = {name: column.labels or () for name, column in coded.items()}
    return Table(np.full(len(frame), np.nan), known, categories)


def _cells(frame: pd.DataFrame, job: Job, required: tuple[str, ...]) -> Cells:
    cells = Cells.of(frame, "the new rows").spelled(named_columns(job.data), Ledger())
    cells.require(required)
    return cells


def _refuse_misspelt_columns(cells: Cells, spec: Data) -> None:
    """Other unused columns are allowed, so that a whole export can be passed."""
    usable = (*spec.measured, *spec.inputs)
    absent = {plain(name): name for name in usable if name not in cells.names}
    unknown = [name for name in cells.names if name not in named_columns(spec)]
    for name in unknown:
        for match in get_close_matches(plain(name), absent, n=1, cutoff=0.7):
            raise InputError(
                f"The job has no column {name!r}. Did you mean {absent[match]!r}? "
                "Rename that column of the new rows, or remove it."
            )
    if unknown and spec.measured and not set(usable) & set(cells.names):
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
