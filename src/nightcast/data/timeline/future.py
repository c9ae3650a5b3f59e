"""The known columns' values for the horizon: a second source, and what to do without them."""

from dataclasses import replace

import numpy as np

from nightcast.config.data import Data
from nightcast.config.job import Job
from nightcast.data.known import absent_columns, as_observed, describe_missing, missing_known
from nightcast.data.ledger import Ledger
from nightcast.data.panel import Panel
from nightcast.data.parsing.columns import Column, Columns
from nightcast.data.sources.read import read_source
from nightcast.data.timeline.placing import Timing, place
from nightcast.data.timeline.rounding import round_times
from nightcast.data.timeline.rows import Rows, read_rows
from nightcast.errors import InputError, suggest


def second_source(spec: Data, source: object, ledger: Ledger) -> Data:
    """Settings for another file in the same columns: those that describe a file are reset."""
    # Listing every input as categorical keeps its text, until `read_like` knows what it is.
    own = dict.fromkeys(["sha256", "member", "sheet", "delimiter", "decimal"])
    return spec.model_copy(
        update=ledger.inferred | own | {"source": source, "categorical": spec.inputs}
    )


def read_future(job: Job, history: Rows, timing: Timing, ledger: Ledger) -> Rows:
    """The rows of `data.future`, on the grid. Without series columns, its one series is ""."""
    spec = second_source(job.data, job.data.future, ledger)
    cells = read_source(spec, job.folder, Ledger(), required=spec.time)
    if spec.known and not set(spec.known) & set(cells.names):
        raise InputError(
            f"`data.future`, {cells.title}, has none of the known columns, such as "
            f"{spec.known[0]!r}. {suggest(spec.known[0], cells.names[:100])}"
        )
    is_shared = not set(spec.series) & set(cells.names)
    cells.require(() if is_shared else spec.series)
    changes = {"series": () if is_shared else spec.series, "aggregate": spec.aggregate and "mean"}
    spec = spec.model_copy(update=changes | ({"target": ("",)} if is_shared else {}))
    table = cells.table.drop_columns([name for name in job.data.target if name in cells.names])
    columns = Columns(replace(cells, table=table), spec, Ledger())
    coded = [name for name, column in history.inputs.items() if column.labels is not None]
    rows = read_rows(columns, spec, read_like(columns, list(spec.known), coded), Ledger())
    if not len(rows):
        raise InputError(f"`data.future`, {cells.title}, has no rows. Add those of the horizon.")
    if not is_shared and set(rows.names).isdisjoint(history.names):
        raise InputError(
            f"`data.future`, {cells.title}, has none of the job's series: it has "
            f"{rows.names[0]!r}. {suggest(rows.names[0], history.names[:100])}"
        )
    # Unlike the files of a history, these have no order in which one replaces another.
    rows = replace(round_times(rows, Ledger()), later_files_win=False)
    return place(rows, timing, spec, Ledger())


def for_series(future: Rows, names: tuple[str, ...]) -> Rows:
    """The rows of these series. A source without series columns applies to each."""
    if future.names != ("",):
        return future.among(names)
    copies = future.take(np.tile(np.arange(len(future)), len(names)))
    return replace(copies, names=names, series=np.repeat(np.arange(len(names)), len(future)))


def read_like(columns: Columns, names: list[str], coded: list[str]) -> dict[str, Column]:
    """Those of `names` that are there, as codes or numbers just as they were read before."""
    return {
        name: columns.codes(name) if name in coded else Column(columns.numbers(name))
        for name in names
        if name in columns.cells.names
    }


def demote(panel: Panel, has_horizon_rows: bool, ledger: Ledger) -> tuple[Panel, tuple[str, ...]]:
    """Known columns with no value in the horizon become observed. Returns their names too."""
    absent = absent_columns(panel, has_horizon_rows)
    ledger.name(
        "Known columns without values for the horizon, treated as observed in this run",
        list(absent),
        "Add rows with a blank target for the horizon, or name a file of them as `data.future`.",
    )
    panel = as_observed(panel, absent)
    incomplete = np.any([*missing_known(panel).values()], axis=0)
    detail = " ".join(describe_missing(panel))
    ledger.count("Steps of the horizon that lack a known value", incomplete.sum(), detail)
    return panel, absent


def note_new_labels(panel: Panel, ledger: Ledger) -> None:
    for name in panel.known:
        if labels := panel.categories.get(name):
            seen = int(np.fmax.reduce(panel.known[name][:, : panel.end], axis=None, initial=-1)) + 1
            ledger.name(
                f"Values of {name!r} first seen in the horizon",
                list(labels[seen:]),
                "Models have not learned their effect.",
            )
