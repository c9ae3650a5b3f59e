"""Parse and check one bucket of a source. A small source is a single bucket."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from nightcast.config.data import Data
from nightcast.data.buckets import Bucket
from nightcast.data.describe import ColumnProfile, profile_columns
from nightcast.data.exclusions import with_flags_observed
from nightcast.data.parsing.columns import Column, ColumnParser
from nightcast.data.selection import select
from nightcast.data.sources import with_joined_columns
from nightcast.data.table import Table
from nightcast.data.timeline.build import BuiltBucket, PanelRequest, build_bucket
from nightcast.data.timeline.rows import read_rows
from nightcast.data.validation import refuse_leaks, require_varying_target
from nightcast.errors import InputError
from nightcast.io.consensus import Consensus, Outcome
from nightcast.io.read_log import ReadLog


@dataclass(frozen=True, eq=False)
class ParsedBucket:
    data: BuiltBucket | Table
    rows: int
    columns: Mapping[str, ColumnProfile]
    log: ReadLog


@dataclass(frozen=True, eq=False)
class BucketParser:
    request: PanelRequest
    join_error: InputError | None
    buckets: int

    def parse(self, settled: Mapping[str, Any], bucket: Bucket) -> Outcome[ParsedBucket]:
        return Outcome.of(partial(self._parse, bucket), Consensus(self.buckets, settled))

    def _parse(self, bucket: Bucket, consensus: Consensus) -> ParsedBucket:
        settings, log = self.request.job.data, ReadLog(consensus=consensus)
        raw = with_joined_columns(bucket.read(), self.request.joins, self.join_error, settings, log)
        raw = select(raw, settings, log) if bucket.series.divisor == 1 else raw
        columns = ColumnParser(raw, settings, log)
        require_varying_target(columns, settings, log)
        names = with_flags_observed(settings).inputs if settings.time else settings.known
        inputs = {name: columns.usable(name) for name in names if name in raw.names}
        refuse_leaks(columns, settings, log)
        data: BuiltBucket | Table
        if settings.time:
            rows = read_rows(columns, settings, inputs, log)
            consensus.settle("actuals", rows.has_actual.any(), partial(_require_actuals, raw.title))
            data = build_bucket(rows, self.request, bucket, log)
        else:
            data = _table(columns, inputs, settings, log)
        return ParsedBucket(data, len(raw), profile_columns(columns, settings, self.buckets), log)


def require_same_reading(buckets: Sequence[ParsedBucket], settings: Data) -> None:
    """Each bucket sees a sample of all the others' values, but that may not be enough to agree."""
    for name in settings.inputs:
        profiles = [bucket.columns[name] for bucket in buckets if name in bucket.columns]
        if len({profile.kind == "category" for profile in profiles}) > 1:
            raise InputError(
                f"Column {name!r} has numbers for some series and mostly text for others. "
                "Correct it, or list the column under `data.categorical`."
            )
    for key in ("date_format", "year_end", "first_hour"):
        if len({bucket.log.inferred.get(key) for bucket in buckets}) > 1:
            raise InputError(
                f"The times in {settings.time[0]!r} are not written alike for all series. "
                f"Correct them, or set `data.{key}`."
            )


def _require_actuals(title: str, have_actuals: list[np.bool_]) -> None:
    if not any(have_actuals):
        raise InputError(f"No row of {title} has both a time and a target.")


def _table(
    columns: ColumnParser, inputs: Mapping[str, Column], settings: Data, log: ReadLog
) -> Table:
    categories = {name: c.labels for name, c in inputs.items() if c.labels is not None}
    known = {name: column.values for name, column in inputs.items()}
    table = Table(columns.numbers(settings.target[0]), known, categories)
    log.count("Rows without a target, to be predicted", np.isnan(table.target).sum())
    return table
