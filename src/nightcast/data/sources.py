"""A job's main source, with the sources that are joined to it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pandas as pd

from nightcast.config.data import Data
from nightcast.config.job import Job
from nightcast.data.buckets import Bucket, bucket_count, split
from nightcast.data.exclusions import with_flags_observed
from nightcast.data.join.by_keys import with_columns_from
from nightcast.data.join.source import JoinedSource, read_join
from nightcast.data.unpivot import unpivot
from nightcast.errors import InputError
from nightcast.io.pieces import PiecedSource
from nightcast.io.raw_table import RawTable
from nightcast.io.read_log import ReadLog
from nightcast.io.scratch import Scratch
from nightcast.io.source import named_columns, open_frame, open_source


@dataclass(frozen=True, eq=False)
class Sources:
    buckets: Sequence[Bucket]
    """The main source."""
    log: ReadLog
    joined: tuple[JoinedSource, ...] = ()
    error: InputError | None = None
    """Of a joined source that the job can do without, as the others have all its columns."""
    scratch: Scratch | None = None
    """Holds the buckets' files."""


def read_sources(job: Job, frame: pd.DataFrame | None = None) -> Sources:
    """`frame` takes the place of the main source."""
    settings, log = with_flags_observed(job.data), ReadLog()
    if frame is None:
        required = () if settings.unpivot else (*settings.identifiers, *settings.measured)
        source = open_source(settings, job.folder, job.compute, log, required)
    else:
        source = open_frame(frame, settings)
    if settings.unpivot:
        source = PiecedSource.of_table(unpivot(source.whole(log), settings, log))
    count, scratch = bucket_count(source.cells * len(settings.target)), Scratch(job.compute)
    if count > 1 and settings.series and not settings.sample:
        buckets = split(source, count, settings, scratch, log)
    else:
        buckets = [Bucket.whole(source.whole(log))]
    joined, error = [], None
    for number in range(len(settings.join)):
        try:
            joined.append(read_join(job, number))
        except InputError as failure:
            error = error or failure
    return Sources(buckets, log, tuple(joined), error, scratch)


def with_joined_columns(
    raw: RawTable,
    joined: Sequence[JoinedSource],
    error: InputError | None,
    settings: Data,
    log: ReadLog,
) -> RawTable:
    """With the columns of the sources that have no time. `error` is that of `Sources`."""
    for source in joined:
        if not source.settings.time:
            raw = with_columns_from(raw, source, log)
    supplied = {name for source in joined for name in source.columns}
    wanted = [name for name in named_columns(with_flags_observed(settings)) if name not in supplied]
    if error and not set(wanted) <= set(raw.names):
        raise error
    raw.require(wanted)
    for source in joined:
        _require_series_attributes(source, (*settings.series, *settings.static))
    return raw


def _require_series_attributes(source: JoinedSource, attributes: Iterable[str]) -> None:
    for name in sorted(set(source.keys).difference(attributes)) if source.settings.time else ():
        raise InputError(
            f"{source.title}, is matched on time and on {name!r}, which must then have one value "
            "for each series. List it under `data.series` or `data.static`."
        )
