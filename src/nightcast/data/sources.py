"""A job's main source, with the sources that are joined to it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from nightcast.config.data import Data
from nightcast.config.job import Job
from nightcast.data.buckets import Bucket, SplitSource, bucket_count
from nightcast.data.exclusions import with_flags_observed
from nightcast.data.join.by_keys import with_columns_from
from nightcast.data.join.source import FUTURE, JoinedSource, OpenedJoin, open_future, open_join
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
    joined: tuple[JoinedSource, ...]
    error: InputError | None
    """Of a joined source that the job can do without, as the others have all its columns."""
    future: JoinedSource | InputError | None
    scratch: Scratch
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
    return with_other_sources(job, source, log)


def with_other_sources(job: Job, main: PiecedSource, log: ReadLog) -> Sources:
    """All that are large are split into the same buckets."""
    settings, scratch = with_flags_observed(job.data), Scratch(job.compute)
    opened, errors = _open_others(job)
    cells = [main.cells, *(pieces.cells for _, pieces in opened.values() if pieces)]
    count = bucket_count(max(cells) * len(settings.target))
    others, splits = dict[int, JoinedSource](), dict[int, SplitSource]()
    for number, (source, pieces) in opened.items():
        try:
            if pieces:
                splits[number] = SplitSource.of(pieces, count, source.settings, scratch, ReadLog())
                source = replace(source, raw=splits[number].header(), is_split=True)
            others[number] = source
        except InputError as error:
            errors[number] = error
    if count > 1 and settings.series and not settings.sample:
        split = SplitSource.of(main, count, settings, scratch, log)
        buckets = [
            Bucket(split.reader(own), own, {n: other.reader(own) for n, other in splits.items()})
            for own in split.ranges()
        ]
    else:
        buckets = [Bucket.whole(main.whole(log))]
    future = others.pop(FUTURE, None) or errors.pop(FUTURE, None)
    return Sources(
        buckets, log, tuple(others.values()), next(iter(errors.values()), None), future, scratch
    )


def _open_others(job: Job) -> tuple[dict[int, OpenedJoin], dict[int, InputError]]:
    opened, errors = {}, {}
    for number in [*range(len(job.data.join)), *[FUTURE] * bool(job.data.future)]:
        try:
            opened[number] = open_future(job) if number == FUTURE else open_join(job, number)
        except InputError as error:
            errors[number] = error
    return opened, errors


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
