"""Data without time: rows of features, each with a target."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from nightcast.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Table:
    """Rows in the order of the source. A missing value is NaN; a NaN target is a row to predict."""

    target: Floats
    known: Mapping[str, Floats]
    categories: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Labels of the columns that hold codes. A code is its label's position."""

    @property
    def inputs(self) -> Mapping[str, Floats]:
        return self.known

    def take(self, rows: Ints) -> "Table":
        known = {name: values[rows] for name, values in self.known.items()}
        return replace(self, target=self.target[rows], known=known)
