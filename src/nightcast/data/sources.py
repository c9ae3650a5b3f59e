"""A job's main source, with the sources that are joined to it."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from nightcast.config.job import Job
from nightcast.data.exclusions import with_flags_observed
from nightcast.data.join.by_keys import with_columns_from
from nightcast.data.join.source import JoinedSource, read_join
from nightcast.data.unpivot import unpivot
from nightcast.errors import InputError
from nightcast.io.raw_table import RawTable
from nightcast.io.read_log import ReadLog
from nightcast.io.source import named_columns, read_source


@dataclass(frozen=True, eq=False)
class Sources:
    raw: RawTable
    """The main source, with the columns of those that have no time."""
    log: ReadLog
    joined: tuple[JoinedSource, ...] = ()
    error: InputError | None = None
    """Of a joined source that the job can do without, as the others have all its columns."""


def read_sources(job: Job, frame: pd.DataFrame | None = None) -> Sources:
    """`frame` takes the place of the main source."""
    settings, log = with_flags_observed(job.data), ReadLog()
    if frame is None:
        required = () if settings.unpivot else (*settings.identifiers, *settings.measured)
        raw = read_source(settings, job.folder, log, required=required)
    else:
        raw = RawTable.of(frame).with_matched_names(named_columns(settings), log)
    raw = unpivot(raw, settings, log)
    joined, error = [], None
    for number in range(len(settings.join)):
        try:
            joined.append(read_join(job, number))
        except InputError as failure:
            error = error or failure
    for source in joined:
        if not source.settings.time:
            raw = with_columns_from(raw, source, log)
    supplied = {name for source in joined for name in source.columns}
    wanted = [name for name in named_columns(settings) if name not in supplied]
    if error and not set(wanted) <= set(raw.names):
        raise error
    raw.require(wanted)
    for source in joined:
        _require_series_attributes(source, (*settings.series, *settings.static))
    return Sources(raw, log, tuple(joined), error)


def _require_series_attributes(source: JoinedSource, attributes: Iterable[str]) -> None:
    for name in sorted(set(source.keys).difference(attributes)) if source.settings.time else ():
        raise InputError(
            f"{source.title}, is matched on time and on {name!r}, which must then have one value "
            "for each series. List it under `data.series` or `data.static`."
        )
