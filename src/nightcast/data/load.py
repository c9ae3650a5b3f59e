"""From a job to checked data."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nightcast.config.job import Job
from nightcast.data.cells import Cells
from nightcast.data.describe import summarise
from nightcast.data.ledger import Ledger
from nightcast.data.panel import Panel
from nightcast.data.parsing.columns import Columns
from nightcast.data.refusals import refuse_idle_target, refuse_leaks
from nightcast.data.selection import select
from nightcast.data.sources.read import named_columns, read_source
from nightcast.data.summary import Summary
from nightcast.data.table import Table
from nightcast.data.timeline.future import demote, note_new_labels
from nightcast.data.timeline.rows import read_rows
from nightcast.data.timeline.timed import build_panel
from nightcast.errors import InputError


@dataclass(frozen=True, eq=False)
class LoadedData:
    data: Panel | Table
    summary: Summary
    demoted: tuple[str, ...] = ()
    """Known columns that had no values for the horizon, and are observed in `data`."""
    future_error: InputError | None = None
    """Why `data.future` could not be read, or matched nothing. `data` then lacks its values."""
    planned_without_history: tuple[str, ...] = ()
    """Series with rows for the future but no actual yet. They are not in `data`."""


def load(
    job: Job,
    frame: pd.DataFrame | None = None,
    as_of: str | None = None,
    *,
    forecasting: bool = False,
) -> LoadedData:
    """Read the job's source, or `frame` in its place. `as_of` hides all that was unknown then.

    Known columns without values for the horizon become observed. Unless `forecasting`, a source
    that is all history keeps them known, as does a backtest method that publishes no forecast.
    A `data.future` that is of no use is returned as `future_error` if `forecasting`, else raised.
    """
    spec, ledger = job.data, Ledger()
    if frame is None:
        cells = read_source(spec, job.folder, ledger, required=(*spec.identifiers, *spec.measured))
    else:
        cells = Cells.of(frame).spelled(named_columns(spec), ledger)
    cells.require(named_columns(spec))
    columns = Columns(select(cells, spec, ledger), spec, ledger)
    is_study = job.backtest.protocol(timed=True) != "rolling"
    loaded = check(job, columns, ledger, as_of, demoting=False if is_study else forecasting or None)
    if loaded.future_error and not forecasting:
        raise loaded.future_error
    return loaded


def check(
    job: Job, columns: Columns, ledger: Ledger, as_of: str | None = None, *, demoting: bool | None
) -> LoadedData:
    """`demoting=None` demotes only if the job supplies rows for the horizon."""
    spec = job.data
    refuse_idle_target(columns, spec)
    inputs = {name: columns.usable(name) for name in (spec.inputs if spec.time else spec.known)}
    refuse_leaks(columns, spec)
    if spec.time:
        rows = read_rows(columns, spec, inputs, ledger)
        if not rows.has_actual.any():
            raise InputError(f"No row of {columns.cells.title} has both a time and a target.")
        built = build_panel(rows, job, as_of, ledger)
        panel, demoted = built.panel, tuple[str, ...]()
        if built.has_horizon_rows if demoting is None else demoting:
            panel, demoted = demote(panel, built.has_horizon_rows, ledger)
        note_new_labels(panel, ledger)
        summary = summarise(panel, columns, spec, ledger)
        return LoadedData(
            panel, summary, demoted, built.future_error, built.planned_without_history
        )
    if as_of is not None:
        raise InputError("--as-of needs timed data, and the job has no `data.time`.")
    categories = {name: c.labels for name, c in inputs.items() if c.labels is not None}
    known = {name: column.values for name, column in inputs.items()}
    table = Table(columns.numbers(spec.target[0]), known, categories)
    ledger.count("Rows without a target, to be predicted", np.isnan(table.target).sum())
    return LoadedData(table, summarise(table, columns, spec, ledger))
