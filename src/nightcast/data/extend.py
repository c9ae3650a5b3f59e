"""Newer rows, in the user's own columns, for a model that is already fitted."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from nightcast.arrays import Floats, Ints
from nightcast.config.job import Job
from nightcast.data.cells import Cells
from nightcast.data.grid import Grid
from nightcast.data.ledger import Ledger
from nightcast.data.panel import Panel
from nightcast.data.parsing.columns import Columns
from nightcast.data.sources.read import named_columns, read_source
from nightcast.data.table import Table
from nightcast.data.timeline.ends import Spans
from nightcast.data.timeline.future import read_like, second_source
from nightcast.data.timeline.placing import Timing, place
from nightcast.data.timeline.rows import Rows, read_rows
from nightcast.data.timeline.window import Window, overlay, with_zeros
from nightcast.errors import InputError, suggest


def read_frame(path: Path | str, job: Job) -> pd.DataFrame:
    """A file in any format that a source may have, for `with_rows` or `table_rows`."""
    spec = second_source(job.data, str(path), Ledger()).model_copy(
        update={"decimal": job.data.decimal}
    )
    return read_source(spec, Path(), Ledger()).table.to_pandas()


def with_rows(panel: Panel, job: Job, frame: pd.DataFrame) -> Panel:
    """The panel with the frame's values written over it, and its end moved to the last actual.

    Only the time and series columns are required. A blank erases nothing, a new label gets the
    next code, and rows before the panel's start or beyond its horizon are ignored.
    """
    if frame.empty:
        return panel
    spec, ledger = job.data.model_copy(update=panel.inferred), Ledger()
    columns = Columns(_cells(frame, job, spec.identifiers), spec, ledger)
    inputs = read_like(columns, [*panel.known, *panel.observed], list(panel.categories))
    grid = _grid(panel)
    rows = read_rows(columns, spec, inputs, ledger)
    for name in sorted(set(rows.names).difference(panel.series)) if spec.series else ():
        raise InputError(f"The model knows no series {name!r}. {suggest(name, panel.series[:100])}")
    timing = Timing(grid, regular=spec.absent != "zero")
    rows = place(rows.among(panel.series), timing, spec, ledger)
    wider, window, moved = _moved_to(panel, grid, _lasts(panel, grid, rows, spec.ends == "own"))
    positions = window.columns(rows.series, rows.times)
    extended = overlay(wider, rows, positions)
    if spec.absent == "zero":
        extended, _ = with_zeros(extended, rows, positions, window.end - moved)
    recent = rows.has_actual & (positions >= window.end - window.horizon)
    return replace(
        extended, ended=panel.ended - {panel.series[s] for s in np.unique(rows.series[recent])}
    )


def with_gap(panel: Panel, gap: np.timedelta64) -> Panel:
    """The panel with every series' origin that much later, and nothing known of the new steps."""
    grid = _grid(panel)
    times = np.broadcast_to(panel.times, (len(panel.series), panel.times.shape[1]))
    return _moved_to(panel, grid, grid.floor(times[:, panel.end] + gap) - 1)[0]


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


def _grid(panel: Panel) -> Grid:
    return Grid(panel.frequency, panel.times[0, -1], panel.timezone, panel.open_steps)


def _lasts(panel: Panel, grid: Grid, rows: Rows, own_ends: bool) -> Ints:
    """Each series' last step once the rows' actuals are in."""
    counted = rows.has_actual & grid.is_open(grid.floor(rows.times))
    lasts = np.maximum(
        grid.floor(panel.times[:, panel.end - 1]), Spans.of(rows.take(counted), grid).lasts
    )
    return lasts if own_ends else np.full_like(lasts, lasts.max())


def _moved_to(panel: Panel, grid: Grid, lasts: Ints) -> tuple[Panel, Window, Ints]:
    """The panel widened to those last steps, its window, and how far each series' end moved."""
    times = np.broadcast_to(panel.times, (len(panel.series), panel.times.shape[1]))
    window = Window.of(grid, grid.floor(times[:, 0]), lasts, panel.horizon)
    window.check_size(1 + len(panel.known) + len(panel.observed))
    moved = window.ends - np.searchsorted(window.steps, times[:, panel.end - 1], side="right")
    return _widened(panel, window, moved), window, moved


def _widened(panel: Panel, window: Window, moved: Ints) -> Panel:
    starts = moved.max() - moved

    def widen(values: Floats) -> Floats:
        height = len(panel.series) if starts.any() else len(values)
        wider = np.full((height, values.shape[1] + moved.max()), np.nan)
        for start in np.unique(starts):
            rows = starts[:height] == start
            wider[rows, start : start + values.shape[1]] = (
                values[rows] if len(values) > 1 else values
            )
        return wider

    return replace(
        panel,
        times=window.times,
        target=widen(panel.target),
        known={name: widen(values) for name, values in panel.known.items()},
        observed={name: widen(values) for name, values in panel.observed.items()},
    )
