"""From the timed rows of one bucket to panels, one for each partition of its series."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from nightcast.arrays import Ints
from nightcast.config.data import Data
from nightcast.config.job import Job
from nightcast.data import partitioning
from nightcast.data.archive import recent_steps
from nightcast.data.attributes import completed_attributes, read_attributes
from nightcast.data.exclusions import require_series, with_flags_observed
from nightcast.data.join.by_time import keys_in
from nightcast.data.join.source import JoinedSource
from nightcast.data.join.timed_rows import TimedRows
from nightcast.data.parsing.columns import ColumnParser
from nightcast.data.parsing.keys import HashRange
from nightcast.data.timeline.cutoff import Cutoff
from nightcast.data.timeline.extent import Extent
from nightcast.data.timeline.filling import FilledPartition, GriddedRows
from nightcast.data.timeline.resample import Timing, to_grid
from nightcast.data.timeline.rounding import round_times, with_timezone_of_midnights
from nightcast.data.timeline.rows import Rows
from nightcast.data.timeline.window import Window, check_grid_size
from nightcast.errors import InputError, suggest
from nightcast.io import limits
from nightcast.io.read_log import ReadLog
from nightcast.io.scratch import Scratch


@dataclass(frozen=True, eq=False)
class PanelRequest:
    """What every bucket is read with."""

    job: Job
    as_of: str | None
    time: pd.Timestamp | None
    """Of the run, for a job with `as_of` or issue times."""
    joins: Sequence[JoinedSource]
    future: JoinedSource | InputError | None
    scratch: Scratch
    """For the archive."""


@dataclass(frozen=True, eq=False)
class BuiltBucket:
    partitions: list[FilledPartition]
    future_error: InputError | None
    last_plans: dict[str, np.datetime64]
    """The time of the last planned row of each series that is in no partition."""


def build_bucket(rows: Rows, request: PanelRequest, own: HashRange, log: ReadLog) -> BuiltBucket:
    job, as_of = request.job, request.as_of
    rows = round_times(rows, bool(job.data.aggregate), log)
    settings = with_timezone_of_midnights(rows, with_flags_observed(job.data), log)
    timing = Timing.of(rows, settings, log)
    rows = to_grid(rows, timing, settings, log)
    require_series(settings, rows.names, log)
    # Taken before `as_of` hides actuals: a row with a hidden actual is not a planned row.
    plans = [replace(rows, inputs={}).take(~rows.has_actual)] if settings.series else []
    job = job.model_copy(update={"data": settings})
    cutoff = Cutoff.of(rows, job, as_of, request.time, timing, log)
    every = cutoff.applied(rows)
    rows = every.among(tuple(sorted(every.names_where(every.has_actual))))
    future, future_error = _future(request.future, rows, timing, settings, log)
    if future:
        # One that has none of the job's series is misspelt, and not a list of new ones.
        is_shared = bool(set(future.rows.names) & set(rows.names) - {""})
        plans += [future.rows_of(own)] if log.consensus.settle("plans", is_shared, any) else []

    extent = Extent.of(rows, future.rows if future else None, plans, cutoff, settings, log)
    rows = every.among(extent.names)
    left_out = [] if as_of else sorted(set(every.names).difference(rows.names))
    log.name("Series without an actual left out", left_out)
    _require_donors(settings, rows.names, log)
    last_plans = _last_plans(plans, rows.names)
    lengths = extent.lengths(cutoff.grid)
    recent = recent_steps(cutoff.grid, cutoff.horizon, extent.latest)
    size = log.consensus.buckets, recent, cutoff.horizon, 1 + len(settings.inputs)
    is_large, steps = log.consensus.settle("size", lengths, partial(_steps_in_memory, *size))
    if not rows.names:
        return BuiltBucket([], future_error, last_plans)
    attributes = read_attributes(
        ColumnParser(rows.raw, settings, ReadLog()), rows, settings, rows.names
    )
    if future and extent.has_new_series:
        attributes = completed_attributes(attributes, rows.names, future.rows_of(own), settings)
    joins = []
    if future:
        try:
            joins.append((future, keys_in(future, rows.names, attributes, log)))
        except InputError as error:
            future_error = error
    for source in (source for source in request.joins if source.settings.time):
        timed = _timed_rows(source, rows, timing, settings)
        joins.append((timed, keys_in(timed, rows.names, attributes, log)))
    constants = [n for source in request.joins if not source.settings.time for n in source.columns]
    gridded = GriddedRows(
        rows, cutoff, attributes, extent.ended, joins, constants, request.job.data
    )
    window = Window.of(cutoff.grid, extent.firsts, extent.lasts, cutoff.horizon, fewest=steps)
    if not is_large:
        return BuiltBucket(
            [gridded.fill(replace(window, end=steps), log)], future_error, last_plans
        )
    filled = _fill_partitions(gridded, window, np.maximum(lengths, steps), log)
    partitions = [partition.archived(steps, request.scratch) for partition in filled]
    return BuiltBucket(partitions, future_error, last_plans)


def _fill_partitions(
    gridded: GriddedRows, window: Window, lengths: Ints, log: ReadLog
) -> Iterator[FilledPartition]:
    groups = partitioning.partition(lengths)
    for series, group in zip(groups, gridded.split(groups), strict=True):
        yield group.fill(
            replace(window, ends=window.ends[series], end=int(lengths[series].max())), log
        )


def _steps_in_memory(
    buckets: int, recent: int, horizon: int, columns: int, found: list[Ints]
) -> tuple[bool, int]:
    """Whether the job is large, too. Until all buckets are read, one stands for the others."""
    lengths = np.tile(np.concatenate(found), buckets if len(found) == 1 else 1)
    limits.SERIES.enforce(len(lengths), "The source")
    longest = int(lengths.max(initial=1))
    is_large = bool(lengths.any()) and partitioning.is_large(lengths)
    steps = min(recent, longest) if is_large else longest
    check_grid_size(len(lengths), steps + horizon, columns)
    return is_large, steps


def _future(
    source: JoinedSource | InputError | None,
    rows: Rows,
    timing: Timing,
    settings: Data,
    log: ReadLog,
) -> tuple[TimedRows | None, InputError | None]:
    if not isinstance(source, JoinedSource):
        return None, source
    try:
        return _timed_rows(source.written_like(log.inferred), rows, timing, settings), None
    except InputError as error:
        return None, error


def _timed_rows(source: JoinedSource, rows: Rows, timing: Timing, settings: Data) -> TimedRows:
    """Every bucket needs them, so a process parses them once."""
    coded = tuple(name for name, column in rows.inputs.items() if column.labels is not None)
    key = timing, settings.timezone, coded, source.settings.model_dump_json()
    if key not in source.parsed:
        source.parsed[key] = TimedRows.of(source, timing, settings.timezone, coded, rows.inputs)
    timed: TimedRows = source.parsed[key]
    return timed


def _last_plans(plans: list[Rows], names: Sequence[str]) -> dict[str, np.datetime64]:
    lasts: dict[str, np.datetime64] = {}
    for plan in plans:
        others = plan.among(tuple(sorted(set(plan.names).difference(names))))
        for number, time in pd.Series(others.times).groupby(others.series).max().items():
            name = others.names[number]
            lasts[name] = max(time.to_datetime64(), lasts.get(name, time.to_datetime64()))
    return lasts


def _require_donors(settings: Data, names: Sequence[str], log: ReadLog) -> None:
    if settings.like:
        found = {*names[:1000], *{*settings.like, *settings.like.values()}.intersection(names)}
        log.consensus.settle("donors", found, partial(_require_donors_among, settings.like))


def _require_donors_among(like: dict[str, str], found: list[set[str]]) -> None:
    names = set[str]().union(*found)
    for name, donor in like.items():
        if name in names and donor not in names:
            raise InputError(
                f"`data.like` says that {name!r} is like {donor!r}, which is not a series of the "
                f"data. {suggest(donor, sorted(names)[:1000])}"
            )
