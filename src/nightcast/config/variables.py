"""`${VAR}` in a job file.

Keys that can hold a secret keep their `${VAR}` inside the job, so whatever stores or prints a job
is safe. Code expands them at the moment of use and passes outside error text through `redact`.
"""

import os
import re
from typing import Any
from urllib.parse import unquote

from nightcast.errors import InputError

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^@\s]+)@")
_EXPANDED_AT_USE = frozenset({"source", "future", "notify", "scheduler"})
_SHORTEST_SECRET = 4
_secrets: dict[str, str] = {}


def expand(text: str) -> str:
    """Replace each `${VAR}` with its value, and remember to redact that value."""

    def value(match: re.Match[str]) -> str:
        found = _read(match)
        for password in _URL_PASSWORD.findall(found):
            _secrets.update(dict.fromkeys([password, unquote(password)], "***"))
        _secrets[found] = match[0]
        return found

    return _VARIABLE.sub(value, text)


def redact(text: str) -> str:
    """Put `${VAR}` back wherever an expanded value appears."""
    for secret in sorted(_secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, _secrets[secret])
    return text


def public(url: str) -> str:
    """A URL as it may be shown or stored: without its user, password and query."""
    return re.sub(r"[?#].*", "", re.sub(r"://.*@", "://", url))


def expand_settings(document: Any) -> Any:
    """Expand every key of a parsed job file except those that can hold a secret."""
    if isinstance(document, dict):
        return {
            key: value if key in _EXPANDED_AT_USE else expand_settings(value)
            for key, value in document.items()
        }
    if isinstance(document, list):
        return [expand_settings(item) for item in document]
    return _VARIABLE.sub(_read, document) if isinstance(document, str) else document


def _read(match: re.Match[str]) -> str:
    if match[1] not in os.environ:
        raise InputError(f"The job uses {match[0]}, but {match[1]} is not set in the environment.")
    return os.environ[match[1]]
