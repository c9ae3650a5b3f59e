"""From a job to checked data."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nightcast.arrays import Floats
from nightcast.config.data import Data
from nightcast.config.job import Job
from nightcast.data.cells import Cells
from nightcast.data.columns import Columns
from nightcast.data.describe import summarise
from nightcast.data.future import demote, note_new_labels
from nightcast.data.leaks import Leak, find_leaks
from nightcast.data.ledger import Ledger
from nightcast.data.panel import Panel
from nightcast.data.rows import read_rows
from nightcast.data.sources import named_columns, read_source
from nightcast.data.summary import Summary
from nightcast.data.table import Table
from nightcast.data.timed import build_panel
from nightcast.errors import InputError

_MOST_TARGETS_SEARCHED = 5


@dataclass(frozen=True, eq=False)
class Checked:
    data: Panel | Table
    summary: Summary
    demoted: tuple[str, ...] = ()
    """Known columns that had no values for the horizon, and are observed in `data`."""


def load(
    job: Job,
    frame: pd.DataFrame | None = None,
    as_of: str | None = None,
    *,
    forecasting: bool = False,
) -> Checked:
    """Read the job's source, or `frame` in its place. `as_of` hides all that was unknown then.

    Known columns without values for the horizon become observed. Unless `forecasting`, a source
    that is all history keeps them known, as does a backtest method that publishes no forecast.
    """
    spec, ledger = job.data, Ledger()
    if frame is None:
        cells = read_source(spec, job.folder, ledger, required=(*spec.identifiers, *spec.measured))
    else:
        cells = Cells.of(frame).spelled(named_columns(spec), ledger)
    cells.require(named_columns(spec))
    return check(
        job, Columns(select(cells, spec, ledger), spec, ledger), ledger, as_of, forecasting
    )


def check(
    job: Job, columns: Columns, ledger: Ledger, as_of: str | None, forecasting: bool
) -> Checked:
    spec, demoted = job.data, tuple[str, ...]()
    _check_target(columns, spec)
    inputs = {name: columns.usable(name) for name in (spec.inputs if spec.time else spec.known)}
    _refuse_leaks(columns, spec)
    data: Panel | Table
    if spec.time:
        rows = read_rows(columns, spec, inputs, ledger)
        if not rows.has_actual.any():
            raise InputError(f"No row of {columns.cells.title} has both a time and a target.")
        data, has_horizon_rows = build_panel(rows, job, as_of, ledger)
        is_study = job.backtest.protocol(timed=True) != "rolling"
        if (forecasting or has_horizon_rows) and not is_study:
            data, demoted = demote(data, ledger)
        note_new_labels(data, ledger)
    elif as_of is not None:
        raise InputError("--as-of needs timed data, and the job has no `data.time`.")
    else:
        categories = {name: c.labels for name, c in inputs.items() if c.labels is not None}
        known = {name: column.values for name, column in inputs.items()}
        data = Table(columns.numbers(spec.target[0]), known, categories)
        ledger.count("Rows without a target, to be predicted", np.isnan(data.target).sum())
    return Checked(data, summarise(data, columns, spec, ledger), demoted)


def select(cells: Cells, spec: Data, ledger: Ledger) -> Cells:
    """The rows that the job asks for."""
    if len(cells) < 2:
        found = "only one row" if len(cells) else "a header but no rows"
        raise InputError(f"{cells.title} has {found}. There is nothing to learn from.")
    if not spec.time:
        copies = cells.table.to_pandas().duplicated().to_numpy()
        if spec.drop_copies:
            ledger.count("Copies of earlier rows dropped", copies.sum())
            cells = cells.keep(~copies)
        else:
            ledger.count(
                "Copies of earlier rows kept", copies.sum(), "`data.drop_copies: true` drops them."
            )
    if spec.sample and spec.sample.rows < len(cells):
        chosen = pd.Series(range(len(cells))).sample(
            spec.sample.rows, random_state=spec.sample.seed
        )
        ledger.count("Rows left out of the sample", len(cells) - len(chosen))
        cells = cells.keep(np.isin(np.arange(len(cells)), chosen))
    return cells


def leaks_in(columns: Columns, spec: Data, features: Collection[str]) -> list[Leak]:
    if not features or not spec.measured:
        return []
    others = [
        n for n in columns.cells.names if n not in (*spec.target, *spec.time[:1], spec.series)
    ]
    numbers = {
        name: values for name in others if (values := _as_numbers(columns, name)) is not None
    }
    series = np.zeros(len(columns.cells), np.int32)
    if spec.series:
        series = np.nan_to_num(columns.codes(spec.series).values).astype(np.int32)
    targets = [columns.numbers(name) for name in spec.target]
    total = [np.nansum(targets, axis=0)] if len(targets) > 1 else []
    searched = [*targets[:_MOST_TARGETS_SEARCHED], *total]
    return [leak for target in searched for leak in find_leaks(target, numbers, features, series)]


def _as_numbers(columns: Columns, name: str) -> Floats | None:
    column = columns[name]
    if column.labels is None:
        return (
            np.where(np.abs(column.values) < 1e39, column.values, np.nan)
            if column.fault
            else column.values
        )
    labels = pd.to_numeric(pd.Series(column.labels, dtype="str"), errors="coerce").to_numpy(float)
    if not np.isfinite(labels).all():
        return None
    return np.asarray(np.append(labels, np.nan)[np.nan_to_num(column.values, nan=-1).astype(int)])


def _refuse_leaks(columns: Columns, spec: Data) -> None:
    features = [name for name in spec.known if name not in spec.allow_leaks]
    for leak in leaks_in(columns, spec, features):
        listed = ", ".join(repr(name) for name in leak.columns if name in features)
        remedy = "Move {} to `data.observed`" if spec.time else "Remove {} from `data.known`"
        raise InputError(
            f"A leak: {leak}, so scores would be too good to be true. {remedy.format(listed)}. "
            f"If that really is known beforehand, set `data.allow_leaks: [{listed}]`."
        )


def _check_target(columns: Columns, spec: Data) -> None:
    if not spec.measured:
        return
    targets = [columns.numbers(name) for name in spec.measured]
    low = np.fmin.reduce([np.fmin.reduce(values) for values in targets])
    subject = f"The target {', '.join(map(repr, spec.target))} in {columns.cells.title}"
    if np.isnan(low):
        raise InputError(f"{subject} is blank in every row. Check `data.target`.")
    is_summed = spec.aggregate == "sum" or spec.absent == "zero"
    if not any((values > low).any() for values in targets) and not (is_summed and low):
        raise InputError(f"{subject} is constant: always {low:g}. There is nothing to learn.")
