"""Something a person should know."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal[
    "stale", "truncated", "columns", "units", "unreadable", "error", "coverage", "drift", "model"
]


@dataclass(frozen=True)
class Alert:
    kind: Kind
    message: str
    column: str | None = None
    """The input at fault, where it is one."""
