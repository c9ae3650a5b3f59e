"""Counts of what was repaired while reading, and the settings that were inferred."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from nightcast.io.consensus import Consensus

Finding = TypeVar("Finding")
Counted = tuple[int, str]
"""A note's number, and the text after it. A note whose number is 0 is not shown."""


@dataclass
class ReadLog:
    """Each piece or bucket of a source has its own, and `add` puts them together."""

    inferred: dict[str, Any] = field(default_factory=dict)
    """Keys of the `data` section that the job left open, with the values that were found."""
    consensus: Consensus = field(default_factory=Consensus)
    _notes: dict[tuple[str, str], tuple[Callable[[list[Any]], Counted], list[Any]]] = field(
        default_factory=dict
    )

    def note(
        self,
        what: str,
        finding: Finding,
        describe: Callable[[list[Finding]], Counted],
        variant: str = "",
    ) -> None:
        """`describe` gets the findings of all calls with that `what` and `variant`."""
        self._notes.setdefault((what, variant), (describe, []))[1].append(finding)

    def count(self, what: str, number: Any, detail: str = "") -> None:
        if number:
            self.note(what, int(number), partial(_reduced, sum, detail), detail)

    def count_once(self, what: str, number: Any, detail: str = "") -> None:
        """For what every bucket finds, as it is true of the whole source."""
        if number:
            self.note(what, int(number), partial(_reduced, max, detail), detail)

    def name(self, what: str, names: list[str], detail: str = "") -> None:
        """Count things that have names, and show the first few."""
        if names:
            self.note(what, names, partial(_union, detail), detail)

    def add(self, other: "ReadLog") -> None:
        self.inferred |= other.inferred
        for key, (describe, findings) in other._notes.items():
            self._notes.setdefault(key, (describe, []))[1].extend(findings)

    @property
    def notes(self) -> tuple[str, ...]:
        found = ((what, *describe(own)) for (what, _), (describe, own) in self._notes.items())
        return tuple(f"{what}: {n:,}. {detail}".strip() for what, n, detail in found if n)


def count_names(names: Sequence[str], detail: str = "") -> Counted:
    shown = ", ".join(map(repr, names[:5])) + (", ..." if len(names) > 5 else "")
    return len(names), f"{shown}. {detail}".strip()


def _reduced(reduce: Callable[[list[int]], int], detail: str, numbers: list[int]) -> Counted:
    return reduce(numbers), detail


def _union(detail: str, lists: list[list[str]]) -> Counted:
    is_same = all(names == lists[0] for names in lists)
    return count_names(lists[0] if is_same else sorted(set().union(*lists)), detail)
