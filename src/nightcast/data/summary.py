"""The data's columns and extent, and everything that was merged, dropped or filled."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ColumnSummary:
    name: str
    type: str
    role: str
    distinct: int
    missing: int


@dataclass(frozen=True)
class Summary:
    rows: int
    series: int
    frequency: str | None
    start: str | None
    end: str | None
    """The time of the last actual, in ISO 8601."""
    columns: tuple[ColumnSummary, ...]
    notes: tuple[str, ...]
    """One counted sentence for each kind of repair."""
