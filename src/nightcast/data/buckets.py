"""A source's rows, in buckets of whole series."""

from dataclasses import dataclass, field

from nightcast.data.parsing.keys import HashRange
from nightcast.io.raw_table import RawTable


@dataclass(frozen=True, eq=False)
class Bucket:
    rows: RawTable
    series: HashRange = field(default_factory=HashRange)

    @classmethod
    def whole(cls, raw: RawTable) -> "Bucket":
        return cls(raw)

    def read(self) -> RawTable:
        return self.rows
