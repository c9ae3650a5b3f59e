"""The rows of a joined source that has a time, on the clock of the job's grid."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress

import numpy as np
import pandas as pd

from nightcast.arrays import Ints, Times
from nightcast.config.data import Data
from nightcast.data.grid import DAY, MONDAY, Grid, from_local, length_of, local
from nightcast.data.join.source import JoinedSource
from nightcast.data.parsing.columns import Column, ColumnParser
from nightcast.data.parsing.keys import HashRange, hash_labels
from nightcast.data.parsing.timestamps import read_timestamps
from nightcast.data.timeline.frequency import find_frequency, fit_grid, gaps_within_series
from nightcast.data.timeline.repeats import refuse_conflicting_inputs
from nightcast.data.timeline.resample import Timing, to_grid
from nightcast.data.timeline.rounding import round_times
from nightcast.data.timeline.rows import Rows, read_rows
from nightcast.data.timeline.timezones import convert_timezone, localised
from nightcast.errors import InputError
from nightcast.io.consensus import Consensus
from nightcast.io.read_log import ReadLog

_MOST_SAMPLED = 10_000


@dataclass(frozen=True, eq=False)
class TimedRows:
    source: JoinedSource
    rows: Rows
    """Its series are the source's keys, or "" without any."""
    issued: Times | None = None
    """[row]."""
    longer_step: str | None = None
    """The source's frequency, where one row covers several steps. For a day or more, the rows'
    times are local."""
    periods: Grid | None = None
    """Of such a step of a day or more, in the phase of the whole source."""

    @classmethod
    def of(
        cls,
        source: JoinedSource,
        timing: Timing,
        timezone: str | None,
        coded: Collection[str],
        numeric: Collection[str],
        consensus: Consensus | None = None,
    ) -> "TimedRows":
        """Columns that are neither `coded` nor `numeric` in the main source are as they look."""
        settings, grid = _settings(source, timezone), timing.grid
        log = ReadLog(consensus=consensus or Consensus())
        parser = ColumnParser(source.raw, settings, ReadLog())
        given = [name for name in source.columns if name in (*coded, *numeric)]
        inputs = read_inputs(parser, given, coded)
        inputs |= {name: parser.usable(name) for name in source.columns if name not in given}
        rows = read_rows(parser, settings, inputs, ReadLog())
        log.consensus.settle("rows", len(rows), partial(_require_rows, source.title))
        # Unlike the files of a history, these have no order in which one replaces another.
        rows = round_times(rows, bool(settings.aggregate), log)
        rows = replace(rows, later_files_win=False)
        if source.is_future:
            return cls(source, to_grid(rows, timing, settings, log))
        issued = _issue_times(source, settings, grid) if source.join.issued else None
        each = rows if issued is None else _one_series_per_issue(rows, issued[rows.sources])
        longer = _longer_step(each, settings.frequency, grid, log)
        each = _on_clock(each, source.join.timezone, longer, grid, settings, log)
        keys = np.zeros(len(source.raw), np.int32)
        keys[rows.sources] = rows.series
        rows = replace(each, series=keys[each.sources])
        issued = None if issued is None else issued[rows.sources]
        return cls(source, rows, issued, longer, _periods(rows, longer, log))

    def rows_of(self, bucket: HashRange) -> Rows:
        if bucket.divisor == 1:
            return self.rows
        return self.rows.among(tuple(compress(self.rows.names, bucket.holds(self._hashes))))

    @cached_property
    def _hashes(self) -> Ints:
        """Of the future's series, whose names end with their target's where there are several."""
        names, targets = pd.Series(self.rows.names, dtype="str"), self.source.settings.target
        ending = f"/(?:{'|'.join(map(re.escape, targets))})$"
        return hash_labels(names.str.replace(ending, "", regex=True) if targets[1:] else names)

    def with_keys(self, keys: Ints) -> "TimedRows":
        """Only the rows whose key is at one of those positions in `rows.names`."""
        wanted = np.isin(self.rows.series, keys)
        issued = None if self.issued is None else self.issued[wanted]
        return replace(self, rows=self.rows.take(wanted), issued=issued)


def read_inputs(
    columns: ColumnParser, names: list[str], coded: Collection[str]
) -> dict[str, Column]:
    """Those of `names` that are present: as categories if in `coded`, else as numbers."""
    return {
        name: columns.codes(name) if name in coded else Column(columns.numbers(name))
        for name in names
        if name in columns.raw.names
    }


def _require_rows(title: str, counts: list[int]) -> None:
    if not any(counts):
        raise InputError(f"{title}, has no rows with a time. Add those of the horizon.")


def _settings(source: JoinedSource, timezone: str | None) -> Data:
    settings = source.settings
    is_by_series = source.is_future and source.keys
    changes = {
        "series": source.keys,
        "target": settings.target if is_by_series else ("",),
        "aggregate": settings.aggregate and "mean",
        "timezone": timezone,
    }
    return settings.model_copy(update=changes)


def _issue_times(source: JoinedSource, settings: Data, grid: Grid) -> Times:
    """[row of the source]."""
    own = settings.model_copy(update={"time": source.join.issued, "aggregate": None})
    stamps = read_timestamps(source.raw, own, ReadLog())
    if (blank := np.isnat(stamps.wall)).any():
        raise InputError(
            f"Column {own.time[0]!r} is blank in {source.raw.where(blank.argmax())} "
            f"({blank.sum():,} such rows). Every row needs the time at which it was issued."
        )
    if stamps.utc is None and not source.join.timezone:
        return from_local(stamps.wall, grid.zone)
    utc = from_local(stamps.wall, source.join.timezone) if stamps.utc is None else stamps.utc
    return utc if grid.zone else local(utc, settings.timezone) if settings.timezone else stamps.wall


def _one_series_per_issue(rows: Rows, issued: Times) -> Rows:
    """So that a time in several issues is no repeat."""
    distinct, numbers = np.unique(issued, return_inverse=True)
    pairs = rows.series.astype(np.int64) * len(distinct) + numbers
    return replace(rows, series=np.unique(pairs, return_inverse=True)[1])


def _longer_step(rows: Rows, stated: str | None, grid: Grid, log: ReadLog) -> str | None:
    if (frequency := stated) is None:
        gaps = gaps_within_series(rows.series, rows.times if rows.utc is None else rows.utc)
        if log.consensus.buckets > 1:
            gaps = gaps[:: len(gaps) // _MOST_SAMPLED + 1].copy()
        are_dates = not ((rows.times - MONDAY) % DAY).any()
        frequency = log.consensus.settle("frequency", (gaps, are_dates), _own_frequency)
    return frequency if frequency and length_of(frequency) > grid.step else None


def _periods(rows: Rows, longer: str | None, log: ReadLog) -> Grid | None:
    if longer is None or length_of(longer) < DAY:
        return None
    dates = rows.times[:: len(rows) // _MOST_SAMPLED + 1].astype("datetime64[D]")
    return log.consensus.settle("periods", dates, partial(_fit_periods, longer))


def _fit_periods(frequency: str, samples: list[Times]) -> Grid | None:
    dates = np.concatenate(samples).astype("datetime64[us]")
    return fit_grid(frequency, dates, None) if len(dates) else None


def _own_frequency(found: list[tuple[np.ndarray, bool]]) -> str | None:
    """Dates with uneven gaps, as in a list of events, are single days."""
    gaps, are_dates = zip(*found, strict=True)
    return _regular_frequency(np.concatenate(gaps)) or ("D" if all(are_dates) else None)


def _regular_frequency(gaps: np.ndarray) -> str | None:
    gaps = gaps[gaps > np.timedelta64(0, "us")]
    if (frequency := find_frequency(gaps)) is None:
        return None
    return frequency if (np.abs(gaps / length_of(frequency) - 1) < 0.15).mean() > 0.7 else None


def _on_clock(
    rows: Rows, written_in: str | None, longer: str | None, grid: Grid, settings: Data, log: ReadLog
) -> Rows:
    step = length_of(longer) if longer else grid.step
    if written_in and rows.utc is None:
        rows = replace(rows, utc=localised(rows, rows.times, written_in))
        rows = rows.take(~np.isnat(np.asarray(rows.utc)))
    zone = None if step >= DAY else grid.zone
    rows = convert_timezone(rows, zone, step, settings, log)
    order = np.lexsort((rows.times, rows.series))
    if not len(rows):
        return rows
    same = (np.diff(rows.times[order]) == np.timedelta64(0)) & (np.diff(rows.series[order]) == 0)
    repeated = np.append(same, False) | np.append(False, same)
    refuse_conflicting_inputs(rows.take(np.sort(order[repeated])), zone)
    return rows
