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
from nightcast.data.buckets import Bucket
from nightcast.data.exclusions import require_series, with_flags_observed
from nightcast.data.join.by_time import keys_in
from nightcast.data.join.in_bucket import OtherSources
from nightcast.data.join.source import JoinedSource
from nightcast.data.parsing.columns import ColumnParser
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


def build_bucket(rows: Rows, request: PanelRequest, bucket: Bucket, log: ReadLog) -> BuiltBucket:
    rows = round_times(rows, bool(request.job.data.aggregate), log)
    settings = with_timezone_of_midnights(rows, with_flags_observed(request.job.data), log)
    timing = Timing.of(rows, settings, log)
    rows = to_grid(rows, timing, settings, log)
    require_series(settings, rows.names, log)
    job = request.job.model_copy(update={"data": settings})
    cutoff = Cutoff.of(rows, job, request.as_of, request.time, timing, log)
    others = OtherSources(bucket, timing, settings, rows.inputs, log)
    future, future_error = others.future(request.future)
    # Taken before `as_of` hides actuals: a row with a hidden actual is not a planned row.
    plans = [replace(rows, inputs={}).take(~rows.has_actual)] if settings.series else []
    every = cutoff.applied(rows)
    rows = every.among(tuple(sorted(every.names_where(every.has_actual))))
    plans += others.plans(future, rows.names)
    extent = Extent.of(rows, future.rows if future else None, plans, cutoff, settings, log)
    rows = every.among(extent.names)
    left_out = [] if request.as_of else sorted(set(every.names).difference(rows.names))
    log.name("Series without an actual left out", left_out)
    _require_donors(settings, rows.names, log)

    parser = ColumnParser(rows.raw, settings, ReadLog())
    attributes = read_attributes(parser, rows, settings, rows.names)
    if future and extent.has_new_series:
        planned = future.rows_of(bucket.series)
        attributes = completed_attributes(attributes, rows.names, planned, settings)
    joins = []
    try:
        joins += [(future, keys_in(future, rows.names, attributes, log))] if future else []
    except InputError as error:
        future_error = error
    joins += [(t, keys_in(t, rows.names, attributes, log)) for t in others.timed(request.joins)]
    constants = [n for source in request.joins if not source.settings.time for n in source.columns]
    gridded = GriddedRows(
        rows, cutoff, attributes, extent.ended, joins, constants, request.job.data
    )
    partitions = _partitions(gridded, extent, request.scratch, log)
    return BuiltBucket(partitions, future_error, _last_plans(plans, rows.names))


def _partitions(
    gridded: GriddedRows, extent: Extent, scratch: Scratch, log: ReadLog
) -> list[FilledPartition]:
    """All have as many steps, in every bucket. A large job's earlier ones are archived."""
    grid, horizon = gridded.cutoff.grid, gridded.cutoff.horizon
    lengths, recent = extent.lengths(grid), recent_steps(grid, horizon, extent.latest)
    columns = 1 + len(gridded.settings.inputs)
    decide = partial(_steps_in_memory, log.consensus.buckets, recent, horizon, columns)
    is_large, steps = log.consensus.settle("size", lengths, decide)
    if not extent.names:
        return []
    window = Window.of(grid, extent.firsts, extent.lasts, horizon, fewest=steps)
    if not is_large:
        return [gridded.fill(replace(window, end=steps), log)]
    filled = _fill_partitions(gridded, window, np.maximum(lengths, steps), log)
    return [partition.archived(steps, scratch) for partition in filled]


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
