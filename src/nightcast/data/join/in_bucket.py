"""The timed rows of `data.future` and `data.join`, for one bucket of the main source."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from nightcast.config.data import Data
from nightcast.data.buckets import Bucket
from nightcast.data.join.source import JoinedSource
from nightcast.data.join.timed_rows import TimedRows
from nightcast.data.parsing.columns import Column
from nightcast.data.timeline.resample import Timing
from nightcast.data.timeline.rows import Rows
from nightcast.errors import InputError
from nightcast.io.consensus import with_counts_as_minimum
from nightcast.io.read_log import ReadLog


@dataclass(frozen=True, eq=False)
class OtherSources:
    bucket: Bucket
    timing: Timing
    settings: Data
    inputs: Mapping[str, Column]
    """Those of the main source."""
    log: ReadLog

    def timed(self, joins: Sequence[JoinedSource]) -> list[TimedRows]:
        return [self._parse(source) for source in joins if source.settings.time]

    def future(
        self, source: JoinedSource | InputError | None
    ) -> tuple[TimedRows | None, InputError | None]:
        """It is used for all series or for none."""
        if not isinstance(source, JoinedSource):
            return None, source
        timed, failure = None, None
        try:
            timed = self._parse(source.written_like(self.log.inferred))
        except InputError as error:
            failure = str(with_counts_as_minimum(error) if source.is_split else error)
        failure = self.log.consensus.settle("future", failure, _first_message)
        return (None, InputError(failure)) if failure else (timed, None)

    def plans(self, future: TimedRows | None, names: Sequence[str]) -> list[Rows]:
        """A future that has none of the job's series is misspelt, and not a list of new ones."""
        if future is None:
            return []
        is_shared = bool(set(future.rows.names) & set(names) - {""})
        is_shared = self.log.consensus.settle("plans", is_shared, any)
        return [future.rows_of(self.bucket.series)] if is_shared else []

    def _parse(self, source: JoinedSource) -> TimedRows:
        """Unless the source is split, every bucket needs the same, so a process parses it once."""
        source, zone = source.in_bucket(self.bucket.joined), self.settings.timezone
        coded = tuple(name for name, column in self.inputs.items() if column.labels is not None)
        key = self.timing, zone, coded, source.settings.model_dump_json()
        if key not in source.parsed:
            own = self.log.consensus.about(f"source {source.number}") if source.is_split else None
            source.parsed[key] = TimedRows.of(source, self.timing, zone, coded, self.inputs, own)
        timed: TimedRows = source.parsed[key]
        return timed


def _first_message(messages: list[str | None]) -> str | None:
    return next(filter(None, messages), None)
