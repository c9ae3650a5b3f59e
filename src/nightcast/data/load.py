"""From a job to checked data."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from nightcast.config.job import Job
from nightcast.data.describe import summarise
from nightcast.data.exclusions import with_flags_observed
from nightcast.data.join.source import JoinedSource
from nightcast.data.panel import Panel
from nightcast.data.parsing.columns import ColumnParser
from nightcast.data.selection import select
from nightcast.data.sources import Sources, read_sources
from nightcast.data.summary import Summary
from nightcast.data.table import Table
from nightcast.data.timeline.build import build_panel
from nightcast.data.timeline.demotion import demote, note_new_labels
from nightcast.data.timeline.rows import read_rows
from nightcast.data.validation import refuse_leaks, require_varying_target
from nightcast.errors import InputError
from nightcast.io.read_log import ReadLog


@dataclass(frozen=True, eq=False)
class LoadedData:
    data: Panel | Table
    summary: Summary
    demoted: tuple[str, ...] = ()
    """Known columns that had no values for the horizon, and are observed in `data`."""
    future_error: InputError | None = None
    """Why `data.future`, or a join that adds no column, is of no use. `data` lacks its values."""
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
    An error in `data.future` is returned as `future_error` if `forecasting`, else raised.
    """
    return parse(job, read_sources(job, frame), as_of, forecasting=forecasting)


def parse(job: Job, sources: Sources, as_of: str | None, *, forecasting: bool) -> LoadedData:
    """`load`, from sources that have been read."""
    log = deepcopy(sources.log)
    columns = ColumnParser(select(sources.raw, job.data, log), job.data, log)
    is_study = job.backtest.protocol(timed=True) != "rolling"
    demoting = False if is_study else forecasting or None
    loaded = validate(job, columns, log, as_of, sources.joined, demoting=demoting)
    loaded = replace(loaded, future_error=loaded.future_error or sources.error)
    if loaded.future_error and not forecasting:
        raise loaded.future_error
    return loaded


def validate(
    job: Job,
    columns: ColumnParser,
    log: ReadLog,
    as_of: str | None = None,
    joins: Sequence[JoinedSource] = (),
    *,
    demoting: bool | None,
) -> LoadedData:
    """`demoting=None` demotes only if the job supplies rows for the horizon."""
    settings = job.data
    require_varying_target(columns, settings)
    names = with_flags_observed(settings).inputs if settings.time else settings.known
    inputs = {name: columns.usable(name) for name in names if name in columns.raw.names}
    refuse_leaks(columns, settings)
    if settings.time:
        rows = read_rows(columns, settings, inputs, log)
        if not rows.has_actual.any():
            raise InputError(f"No row of {columns.raw.title} has both a time and a target.")
        built = build_panel(rows, job, as_of, log, joins)
        panel, demoted = built.panel, tuple[str, ...]()
        if built.has_horizon_rows if demoting is None else demoting:
            panel, demoted = demote(panel, built.has_horizon_rows or bool(joins), log)
        note_new_labels(panel, log)
        summary = summarise(panel, columns, settings, log)
        return LoadedData(
            panel, summary, demoted, built.future_error, built.planned_without_history
        )
    if as_of is not None:
        raise InputError("--as-of needs timed data, and the job has no `data.time`.")
    categories = {name: c.labels for name, c in inputs.items() if c.labels is not None}
    known = {name: column.values for name, column in inputs.items()}
    table = Table(columns.numbers(settings.target[0]), known, categories)
    log.count("Rows without a target, to be predicted", np.isnan(table.target).sum())
    return LoadedData(table, summarise(table, columns, settings, log))
