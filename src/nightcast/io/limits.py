"""The largest inputs that are read. Anything larger is refused before memory is spent on it."""

from dataclasses import dataclass

from nightcast.errors import InputError


@dataclass
class Limit:
    maximum: int
    unit: str
    remedy: str

    def enforce(self, found: int, subject: str) -> None:
        if found > self.maximum:
            raise InputError(
                f"{subject} is over the limit of {self.maximum:,} {self.unit}. {self.remedy}"
            )


BYTES = Limit(
    2 * 2**30, "bytes", "Only a job with `data.series` reads more, from CSV, Parquet or SQL."
)
"""Of text or of a workbook that is held in memory at once."""
DISK = Limit(2**39, "bytes", "Export fewer rows or columns, or aggregate in a SQL query.")
"""Of a download, or of a file once it is unpacked."""
ROWS = Limit(4_000_000_000, "rows", "Use less history, or aggregate in a SQL query.")
EXPANSION = Limit(200, "unpacked bytes per packed byte", "If it is real data, unpack it first.")
COLUMNS = Limit(20_000, "columns", "Keep the columns that the job uses, or use long form.")
SHEET = Limit(50_000_000, "cells", "Delete stray cells far from the table, or save it as CSV.")
SERIES = Limit(1_000_000, "series", "Check `data.series`, or split the series among several jobs.")
STEPS = Limit(20_000_000, "steps", "Check the dates, or set `data.frequency` and `data.aggregate`.")
CELLS = Limit(500_000_000, "values", "Use less history, fewer series or a coarser frequency.")
"""Held in memory at once: of a source that is read whole, a bucket, or a panel's recent steps."""
