"""Failures that reach the user as one message, without a traceback."""

import difflib
from collections.abc import Iterable, Sequence
from pathlib import Path

REFUSED = 3
"""The exit status of a night whose data the gate refused."""


class NightcastError(Exception):
    """The work could not be done. The command exits 1."""

    exit_status = 1


class InputError(NightcastError):
    """The job file or the data is wrong. The command exits 2."""

    exit_status = 2


class SourceUnavailableError(InputError):
    """A source did not answer and may do so later, so a flow tries again."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        """Seconds that the source asked us to wait, in its `Retry-After` header."""


class DamagedFileError(NightcastError):
    """A file that nightcast stored cannot be read."""

    def __init__(self, file: Path) -> None:
        super().__init__(f"{file} is missing or damaged.")
        self.file = file


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence naming the nearest choice, or all of them when none is near."""
    choices = list(choices)
    nearest = difflib.get_close_matches(word, choices, n=1)
    return f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(choices)}."


def listed(names: Sequence[str], plural: str, most: int = 10) -> str:
    """The names in quotes, for a message. Beyond `most`, the rest are counted."""
    shown = ", ".join(map(repr, names[:most]))
    return f"{shown} and {len(names) - most:,} more {plural}" if len(names) > most else shown
