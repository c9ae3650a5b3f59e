"""From a job to checked data."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from nightcast.config.job import Job
from nightcast.config.variables import redact
from nightcast.data.bucket_parsing import BucketParser, ParsedBucket, require_same_reading
from nightcast.data.describe import roles_of, summarise_columns
from nightcast.data.issuing import note_issue, time_of_run
from nightcast.data.join.source import JoinedSource
from nightcast.data.known import are_mostly_blank
from nightcast.data.panel import Panel
from nightcast.data.sources import Sources, read_sources
from nightcast.data.summary import Summary
from nightcast.data.table import Table
from nightcast.data.timeline.build import BuiltBucket, PanelRequest
from nightcast.data.timeline.concatenation import concatenated, first_seen
from nightcast.data.timeline.demotion import demote, note_new_labels
from nightcast.data.timeline.filling import FilledPartition
from nightcast.errors import InputError
from nightcast.io.consensus import Outcome, read_until_agreed
from nightcast.io.read_log import ReadLog
from nightcast.io.scratch import Scratch
from nightcast.workers import map_partitions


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
    is_study = job.backtest.protocol(timed=True) != "rolling"
    loaded = validate(job, sources, as_of, demoting=False if is_study else forecasting or None)
    loaded = replace(loaded, future_error=loaded.future_error or sources.error)
    if loaded.future_error and not forecasting:
        raise loaded.future_error
    return loaded


def validate(job: Job, sources: Sources, as_of: str | None, *, demoting: bool | None) -> LoadedData:
    """`demoting=None` demotes only if the job supplies rows for the horizon."""
    if as_of is not None and not job.data.time:
        raise InputError("--as-of needs timed data, and the job has no `data.time`.")
    time = time_of_run(job, as_of) if as_of is not None or job.has_issue_times else None
    future = sources.future if job.data.future else None
    request = PanelRequest(job, as_of, time, sources.joined, future, Scratch(job.compute))
    parser = BucketParser(request, sources.error, len(sources.buckets))
    buckets = read_until_agreed(partial(_parse_buckets, parser, sources), len(sources.buckets))
    require_same_reading(buckets, job.data)
    log = ReadLog()
    for own in (sources.log, *(bucket.log for bucket in buckets)):
        log.add(own)
    if not isinstance(table := buckets[0].data, Table):
        return _panel(request, buckets, log, demoting)
    columns = summarise_columns([buckets[0].columns], roles_of(job.data), log)
    return LoadedData(table, Summary(buckets[0].rows, 1, None, None, None, columns, log.notes))


def _parse_buckets(
    parser: BucketParser, sources: Sources, numbers: list[int], settled: Mapping[str, Any]
) -> Iterator[Outcome[ParsedBucket]]:
    buckets = [sources.buckets[number] for number in numbers]
    if len(sources.buckets) == 1:
        return map(partial(parser.parse, settled), buckets)
    _ = parser.request.scratch.folder
    compute = parser.request.job.compute
    return map_partitions(BucketParser.parse, buckets, compute, "Buckets read", parser, settled)


def _panel(
    request: PanelRequest, buckets: Sequence[ParsedBucket], log: ReadLog, demoting: bool | None
) -> LoadedData:
    built = [bucket.data for bucket in buckets if isinstance(bucket.data, BuiltBucket)]
    partitions = [partition for bucket in built for partition in bucket.partitions]
    if (panel := concatenated(partitions)).archive:
        panel = replace(panel, archive=replace(panel.archive, owners=(request.scratch.folder,)))
    reached_by = {source for partition in partitions for source in partition.reached_by}
    errors = [bucket.future_error for bucket in built if bucket.future_error]
    if future_error := errors[0] if errors else _future_without_horizon(request, panel, reached_by):
        log.count("Sources of future values that could not be used", 1, redact(str(future_error)))
    note_issue(panel, log)
    has_horizon_rows, demoted = bool(reached_by), tuple[str, ...]()
    if has_horizon_rows if demoting is None else demoting:
        usually_blank = _usually_blank(partitions, panel)
        panel, demoted = demote(panel, has_horizon_rows or bool(request.joins), usually_blank, log)
    note_new_labels(panel, {name: first_seen(partitions, name) for name in panel.categories}, log)
    roles = roles_of(request.job.data, demoted)
    columns = summarise_columns([bucket.columns for bucket in buckets], roles, log)
    actuals = [time for partition in partitions for time in partition.actuals]
    extent = panel.frequency, min(actuals).isoformat(), max(actuals).isoformat()
    rows = sum(bucket.rows for bucket in buckets)
    summary = Summary(rows, len(panel.series), *extent, columns, log.notes)
    first_step = np.min(panel.origins)
    planned = [name for own in built for name, time in own.last_plans.items() if time >= first_step]
    return LoadedData(panel, summary, demoted, future_error, tuple(sorted(planned)))


def _future_without_horizon(
    request: PanelRequest, panel: Panel, reached_by: set[str]
) -> InputError | None:
    # Today's file need not cover a past horizon, for which the source has the values.
    is_covered = "future" in reached_by or (request.as_of and "source" in reached_by)
    if is_covered or not isinstance(request.future, JoinedSource):
        return None
    first, last = (panel.time_text(0, step) for step in (panel.end + panel.gap, -1))
    return InputError(
        f"{request.future.title}, has no row for the horizon, {first} to {last}. "
        "Update it, or check its dates."
    )


def _usually_blank(partitions: Sequence[FilledPartition], panel: Panel) -> list[str] | None:
    """None where the panel has its whole history, and can tell."""
    if not (counts := [partition.blanks for partition in partitions if partition.blanks]):
        return None
    return [name for name in panel.known if are_mostly_blank([own[name] for own in counts], panel)]
