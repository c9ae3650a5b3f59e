"""Read `data.future`, and handle known columns that have no values for the horizon."""

from dataclasses import replace

import numpy as np

from nightcast.config.data import Data
from nightcast.config.job import Job
from nightcast.data.known import absent_columns, as_observed, describe_missing, missing_known
from nightcast.data.panel import Panel
from nightcast.data.parsing.columns import Column, ColumnParser
from nightcast.data.timeline.resample import Timing, to_grid
from nightcast.data.timeline.rounding import round_times
from nightcast.data.timeline.rows import Rows, read_rows
from nightcast.errors import InputError, suggest
from nightcast.io.read_log import ReadLog
from nightcast.io.source import read_source


def settings_for_source(settings: Data, source: object, log: ReadLog) -> Data:
    """Settings for another file with the same columns, without the file-specific keys."""
    # Listing every input as categorical keeps its text, until `read_inputs` knows what it is.
    own = dict.fromkeys(["sha256", "member", "sheet", "delimiter", "decimal"])
    return settings.model_copy(
        update=log.inferred | own | {"source": source, "categorical": settings.inputs}
    )


def read_future(job: Job, history: Rows, timing: Timing, log: ReadLog) -> Rows:
    """The rows of `data.future`, on the grid. Without series columns, its one series is ""."""
    settings = settings_for_source(job.data, job.data.future, log)
    raw = read_source(settings, job.folder, ReadLog(), required=settings.time)
    if settings.known and not set(settings.known) & set(raw.names):
        raise InputError(
            f"`data.future`, {raw.title}, has none of the known columns, such as "
            f"{settings.known[0]!r}. {suggest(settings.known[0], raw.names[:100])}"
        )
    is_shared = not set(settings.series) & set(raw.names)
    raw.require(() if is_shared else settings.series)
    changes = {
        "series": () if is_shared else settings.series,
        "aggregate": settings.aggregate and "mean",
    }
    settings = settings.model_copy(update=changes | ({"target": ("",)} if is_shared else {}))
    table = raw.table.drop_columns([name for name in job.data.target if name in raw.names])
    columns = ColumnParser(replace(raw, table=table), settings, ReadLog())
    coded = [name for name, column in history.inputs.items() if column.labels is not None]
    rows = read_rows(
        columns, settings, read_inputs(columns, list(settings.known), coded), ReadLog()
    )
    if not len(rows):
        raise InputError(f"`data.future`, {raw.title}, has no rows. Add those of the horizon.")
    if not is_shared and set(rows.names).isdisjoint(history.names):
        raise InputError(
            f"`data.future`, {raw.title}, has none of the job's series: it has "
            f"{rows.names[0]!r}. {suggest(rows.names[0], history.names[:100])}"
        )
    # Unlike the files of a history, these have no order in which one replaces another.
    rows = replace(round_times(rows, bool(settings.aggregate), ReadLog()), later_files_win=False)
    return to_grid(rows, timing, settings, ReadLog())


def for_series(future: Rows, names: tuple[str, ...]) -> Rows:
    """The rows of these series. A source without series columns applies to each."""
    if future.names != ("",):
        return future.among(names)
    copies = future.take(np.tile(np.arange(len(future)), len(names)))
    return replace(copies, names=names, series=np.repeat(np.arange(len(names)), len(future)))


def read_inputs(columns: ColumnParser, names: list[str], coded: list[str]) -> dict[str, Column]:
    """Those of `names` that are present: as categories if in `coded`, else as numbers."""
    return {
        name: columns.codes(name) if name in coded else Column(columns.numbers(name))
        for name in names
        if name in columns.raw.names
    }


def demote(panel: Panel, has_horizon_rows: bool, log: ReadLog) -> tuple[Panel, tuple[str, ...]]:
    """Known columns with no value in the horizon become observed. Returns their names too."""
    absent = absent_columns(panel, has_horizon_rows)
    log.name(
        "Known columns without values for the horizon, treated as observed in this run",
        list(absent),
        "Add rows with a blank target for the horizon, or name a file of them as `data.future`.",
    )
    panel = as_observed(panel, absent)
    incomplete = np.any([*missing_known(panel).values()], axis=0)
    detail = " ".join(describe_missing(panel))
    log.count("Steps of the horizon that lack a known value", incomplete.sum(), detail)
    return panel, absent


def note_new_labels(panel: Panel, log: ReadLog) -> None:
    for name in panel.known:
        if labels := panel.categories.get(name):
            seen = int(np.fmax.reduce(panel.known[name][:, : panel.end], axis=None, initial=-1)) + 1
            log.name(
                f"Values of {name!r} first seen in the horizon",
                list(labels[seen:]),
                "Models have not learned their effect.",
            )
