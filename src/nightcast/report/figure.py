"""What a section hands the template. All text in these is plain, and is escaped when rendered."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from nightcast.report.charts import Chart


@dataclass(frozen=True, eq=False)
class Picker:
    """Charts that take turns in one place."""

    label: str
    choices: Mapping[str, Sequence[Chart]]


@dataclass(frozen=True, eq=False)
class Listing:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1
    """How many columns, from the left, hold words. The rest hold numbers."""
    footer: Sequence[str] = ()
    opens: Sequence[int] = ()
    """By row: the position of the selection that its first cell opens."""


@dataclass(frozen=True, eq=False)
class Figure:
    caption: str
    """What it shows, in a sentence or two that a reader can act on."""
    charts: Sequence[Chart] = ()
    picker: Picker | None = None
    listing: Listing | None = None
    details: Mapping[str, Listing] = field(default_factory=dict)
    """Listings that stay folded until their title is clicked."""
    notes: Sequence[str] = ()
    title: str = ""
    """In place of its slot's."""
    headline: str = ""
    bullets: Sequence[str] = ()
    template: str = "figure.html"
    """Another one extends this one, for a layout of its own."""
    context: Mapping[str, object] = field(default_factory=dict)
