"""A length of time on the command line."""

import re
from datetime import timedelta

_UNITS = {"s": "seconds", "m": "minutes", "min": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def duration(text: str) -> timedelta:
    """A type for a click option. pandas reads more forms, but would triple the time of `status`."""
    found = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([a-z]+)", text.strip().lower())
    if not found or found[2] not in _UNITS:
        raise ValueError(f"{text!r} is not a duration. Write it like 90m, 26h or 8d.")
    return timedelta(**{_UNITS[found[2]]: float(found[1])})
