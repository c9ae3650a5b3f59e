"""Counts of what was repaired while reading, and the settings that were inferred."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any


@dataclass
class ReadLog:
    inferred: dict[str, Any] = field(default_factory=dict)
    """Keys of the `data` section that the job left open, with the values that were found."""
    _counts: Counter[tuple[str, str]] = field(default_factory=Counter)

    def count(self, what: str, number: Any, detail: str = "") -> None:
        if number:
            self._counts[what, detail] += int(number)

    def name(self, what: str, names: list[str], detail: str = "") -> None:
        """Count things that have names, and show the first few."""
        shown = ", ".join(map(repr, names[:5])) + (", ..." if len(names) > 5 else "")
        self.count(what, len(names), f"{shown}. {detail}".strip())

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(
            f"{what}: {number:,}. {detail}".strip()
            for (what, detail), number in self._counts.items()
        )
