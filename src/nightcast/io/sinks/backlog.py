"""The nights that a table has not received yet. A file needs none, as it holds only the latest."""

import hashlib
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from nightcast.config.job import Job
from nightcast.files import replacing
from nightcast.partitioned_frame import PartitionedFrame, write_parquet

_FORECAST, _TOTALS = "forecast.parquet", "totals.parquet"


@dataclass(frozen=True)
class Backlog:
    folder: Path
    """Holds a folder for each origin."""

    @classmethod
    def of(cls, root: Path, job: Job, number: int) -> "Backlog":
        """By the table's name, so that it outlasts a corrected `url`. `number` counts from 1."""
        tables = [destination.table for destination in job.publish[:number] if destination.url]
        key = f"{tables[-1]}-{tables.count(tables[-1])}"
        return cls(root / hashlib.sha256(key.encode()).hexdigest()[:16])

    def add(self, forecast: PartitionedFrame, totals: PartitionedFrame | None) -> None:
        """A full disk must not keep the night from the table too."""
        night = self._night_of(forecast)
        shutil.rmtree(night, ignore_errors=True)
        with suppress(OSError):
            for name, table in {_TOTALS: totals, _FORECAST: forecast}.items():
                if table is not None:
                    with replacing(night / name) as temporary:
                        write_parquet(table, temporary, compression="zstd")

    def before(self, forecast: PartitionedFrame) -> list[Path]:
        """Oldest first."""
        nights = (file.parent for file in self.folder.glob(f"*/{_FORECAST}"))
        return sorted(night for night in nights if night != self._night_of(forecast))

    def read(self, night: Path) -> tuple[PartitionedFrame, PartitionedFrame | None]:
        def read(name: str) -> PartitionedFrame:
            return PartitionedFrame.of(pd.read_parquet(night / name))

        return read(_FORECAST), read(_TOTALS) if (night / _TOTALS).exists() else None

    def clear(self, night: Path | None = None) -> None:
        shutil.rmtree(night or self.folder, ignore_errors=True)

    def _night_of(self, forecast: PartitionedFrame) -> Path:
        return self.folder / f"{max(rows['origin'].max() for rows in forecast):%Y-%m-%dT%H%M%S}"
