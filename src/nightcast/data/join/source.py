"""Read the sources of `data.join` and `data.future`, under the job's column names."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import pandas as pd

from nightcast.config.data import Data, Join
from nightcast.config.job import Job
from nightcast.data.buckets import bucket_count
from nightcast.data.exclusions import with_flags_observed
from nightcast.errors import InputError, suggest
from nightcast.io.pieces import PiecedSource
from nightcast.io.raw_table import RawTable
from nightcast.io.read_log import ReadLog
from nightcast.io.source import named_columns, open_source

FUTURE = -1
_OF_ONE_FILE = ("sha256", "member", "sheet", "delimiter", "decimal")
_OF_ONE_SYSTEM = ("encoding", "date_format", "first_hour", "frequency", "aggregate")


@dataclass(frozen=True, eq=False)
class JoinedSource:
    join: Join
    raw: RawTable
    settings: Data
    """How to parse it: its own time columns and formats, and the job's roles."""
    number: int = 0
    """Of its entry in `data.join`, or `FUTURE`."""
    is_split: bool = False
    """Whether `raw` has only the rows of one bucket, or none."""
    parsed: dict[object, Any] = field(default_factory=dict)
    """What has been made of it, for the next bucket of the main source."""

    @classmethod
    def of(cls, join: Join, raw: RawTable, settings: Data) -> "JoinedSource":
        """`settings` are those of `settings_for_join`."""
        raw = raw.with_matched_names(_own_names(join, settings), ReadLog())
        raw.require([*join.time, *join.issued, *join.columns.values()])
        renamed = {own: name for name, own in join.columns.items()}
        table = raw.table.drop_columns(
            [n for n in raw.names if n not in renamed and n in (*join.columns, *settings.target)]
        )
        table = table.rename_columns([renamed.get(name, name) for name in table.column_names])
        time = settings.time if set(settings.time) <= set(table.column_names) else ()
        return cls(join, replace(raw, table=table), settings.model_copy(update={"time": time}))

    @property
    def is_future(self) -> bool:
        return self.number == FUTURE

    @property
    def title(self) -> str:
        return f"`data.{'future' if self.is_future else 'join'}`, {self.raw.title}"

    @cached_property
    def keys(self) -> tuple[str, ...]:
        """The columns, other than the time, that it is matched on."""
        if self.join.series is not None:
            self.raw.require(self.join.series)
            return self.join.series
        return tuple(name for name in self.settings.series if name in self.raw.names)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The job's columns that it supplies."""
        settings = self.settings
        wanted = settings.known if self.is_future else settings.inputs
        wanted += () if settings.time else settings.static
        return tuple(name for name in wanted if name in self.raw.names and name not in self.keys)

    def in_bucket(self, readers: Mapping[int, Callable[[], RawTable]]) -> "JoinedSource":
        return replace(self, raw=readers[self.number](), parsed={}) if self.is_split else self

    def written_like(self, inferred: Mapping[str, Any]) -> "JoinedSource":
        """With the settings that were inferred for the main source, unless they are of one file."""
        shared = {key: value for key, value in inferred.items() if key not in _OF_ONE_FILE}
        return replace(self, settings=self.settings.model_copy(update=shared))

    def require_match(self) -> None:
        settings, names = self.settings, self.raw.names[:100]
        if not len(self.raw):
            raise InputError(f"{self.title}, has no rows. Add those of the horizon.")
        if not settings.time and (self.join.issued or not self.keys):
            raise InputError(
                f"{self.title}, has neither the job's time column nor a series column: it has "
                f"{', '.join(map(repr, names[:10]))}. Name its own with `time`, `series` or "
                "`columns` in its entry."
            )
        for name in sorted(set(self.columns) - set(settings.known)) if self.join.issued else ():
            raise InputError(
                f"{self.title}, has issue times, so its columns are forecasts or plans. List "
                f"{name!r} under `data.known`, or join it from a source without `issued`."
            )
        wanted = (*settings.inputs, *settings.static)
        if self.columns or (self.is_future and not settings.known):
            return
        kind = "known columns" if self.is_future else "`known` or `observed` columns"
        example = f", such as {wanted[0]!r}. {suggest(wanted[0], names)}" if wanted else "."
        raise InputError(f"{self.title}, has none of the {kind}{example}")


OpenedJoin = tuple[JoinedSource, PiecedSource | None]
"""A whole source; or the first rows of one that is to be split, and its pieces."""


def open_join(job: Job, number: int) -> OpenedJoin:
    join = job.data.join[number]
    settings = settings_for_join(job.data, join)
    if (frame := job.frames.get(number)) is not None:
        pieces = PiecedSource.of_frame(pd.DataFrame(frame), f"data frame {number + 1}")
    elif join.source is None:
        raise InputError(f"Entry {number + 1} of `data.join` has no `source`. Set it.")
    else:
        reading = settings.model_copy(update={"categorical": _own_names(join, settings)})
        pieces = open_source(reading, job.folder, job.compute, ReadLog())
    return _opened(pieces, partial(_as_source, join, settings, number))


def open_future(job: Job) -> OpenedJoin:
    """A join whose source is written as the main one is, and has only known columns."""
    settings = settings_for_source(job.data, job.data.future, ReadLog())
    # Its times stay text until the main source has shown their format.
    reading = settings.model_copy(update={"categorical": (*settings.inputs, *settings.time)})
    pieces = open_source(reading, job.folder, job.compute, ReadLog(), required=settings.time)
    return _opened(pieces, partial(_as_source, None, settings, FUTURE))


def _as_source(join: Join | None, settings: Data, number: int, raw: RawTable) -> JoinedSource:
    join = join or Join(series=settings.series if set(settings.series) & set(raw.names) else ())
    return replace(JoinedSource.of(join, raw, settings), number=number)


def _opened(pieces: PiecedSource, as_source: Callable[[RawTable], JoinedSource]) -> OpenedJoin:
    if bucket_count(pieces.cells) > 1 and _follows_buckets(head := as_source(pieces.first_table())):
        head.require_match()
        return head, pieces.mapped(partial(_with_own_columns, as_source))
    source = as_source(pieces.whole(ReadLog()))
    source.require_match()
    return source, None


def _follows_buckets(source: JoinedSource) -> bool:
    """Whether each row is for one step of one series, and can be read without the others."""
    settings = source.settings
    is_by_series = bool(source.keys) and set(source.keys) == set(settings.series)
    return is_by_series and bool(settings.time) and not (source.join.issued or settings.sample)


def _with_own_columns(
    as_source: Callable[[RawTable], JoinedSource], raw: RawTable, _: ReadLog
) -> RawTable:
    return as_source(raw).raw


def split_rows(frame: pd.DataFrame, job: Job) -> tuple[pd.DataFrame, list[JoinedSource]]:
    """One table of new rows as those of the main source, and those of each joined one."""
    sources = []
    for join in job.data.join if not frame.empty else ():
        marks = [name for name in (*join.issued, *join.time) if name not in job.data.time]
        marks = marks or [own for name, own in join.columns.items() if name in job.data.inputs]
        if (is_own := frame.filter(marks).notna().any(axis="columns").to_numpy()).any():
            raw = RawTable.of(frame[is_own].dropna(axis="columns", how="all"), "the new rows")
            present = {n: own for n, own in join.columns.items() if own in raw.names}
            given = join.model_copy(update={"columns": present})
            sources.append(JoinedSource.of(given, raw, settings_for_join(job.data, join)))
            sources[-1].require_match()
            frame = frame[~is_own].dropna(axis="columns", how="all")
    return frame, sources


def settings_for_source(settings: Data, source: object, log: ReadLog) -> Data:
    """Settings for another file with the same columns, without the file-specific keys."""
    # Listing every input as categorical keeps its text, until `read_inputs` knows what it is.
    own = dict.fromkeys(_OF_ONE_FILE) | {"source": source, "categorical": settings.inputs}
    return settings.model_copy(update=log.inferred | own)


def settings_for_join(settings: Data, join: Join) -> Data:
    """Nothing of how the main source is written carries over."""
    own = {key: getattr(join, key, None) for key in (*_OF_ONE_FILE, *_OF_ONE_SYSTEM, "source")}
    return with_flags_observed(settings).model_copy(
        update=own | {"time": join.time or settings.time}
    )


def _own_names(join: Join, settings: Data) -> tuple[str, ...]:
    return (*named_columns(settings), *join.issued, *join.columns.values(), *(join.series or ()))
