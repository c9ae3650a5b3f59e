"""`${VAR}` in a job file.

Addresses keep their `${VAR}` inside the job, and code calls `expand` at the moment of use. Other
settings are expanded when the job is loaded, and `Job.document` puts their `${VAR}` back. Every
value that was read is remembered, so that `redact` can take it out of a message.
"""

import os
import re
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote, unquote

from nightcast.errors import InputError, NightcastError

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_SCHEME = r"^[^\s/]+://"
_URL_PASSWORD = re.compile(rf"{_SCHEME}[^/:]*:(.+)@")
_PASSWORD_OPTION = r"[?&](?:password|passwd|pass|pwd)="
_EXPANDED_AT_USE = {("data", "source"), ("data", "future"), ("notify",), ("compute", "scheduler")}
_EXPANDED_AT_USE |= {("data", "join", "source"), ("forecast", "overrides"), ("publish",)}
_SHORTEST_SECRET = 4
"""Shorter values, such as a horizon, occur in any message by chance."""
_HIDDEN = "***"
_secrets: dict[str, str] = {}


def expand(text: str) -> str:
    """Replace each `${VAR}` with its value, percent-encoded if it is a user or password."""

    def value(match: re.Match[str]) -> str:
        found, before, after = _read(match), text[: match.start()], text[match.end() :]
        login = re.fullmatch(rf"{_SCHEME}([^/?#]*)", before)
        if login and re.match(r"[^/?#]*@", after):
            if ":" in login[1] or re.match(r"[^/@]*:[^/]*@", after):
                return quote(found, safe="")
            user, colon, password = found.partition(":")  # The variable is the whole login.
            _remember(password, _HIDDEN)
            return quote(user, safe="") + colon + quote(password, safe="")
        if re.fullmatch(rf"{_SCHEME}.*{_PASSWORD_OPTION}", before, re.IGNORECASE):
            return quote(found, safe="")
        return found

    return _VARIABLE.sub(value, text)


def expand_settings(document: Any, path: tuple[str, ...] = ()) -> Any:
    """Expand every key of a parsed job file except the addresses."""
    if path in _EXPANDED_AT_USE:
        return document
    if isinstance(document, dict):
        return {key: expand_settings(value, (*path, key)) for key, value in document.items()}
    if isinstance(document, list):
        return [expand_settings(item, path) for item in document]
    if isinstance(document, tuple):
        return tuple(expand_settings(item, path) for item in document)
    return _VARIABLE.sub(_read, document) if isinstance(document, str) else document


def has_variables(document: Any) -> bool:
    return any(_variable_names(document))


def unset_variables(document: Any) -> list[str]:
    return [name for name in _variable_names(document) if name not in os.environ]


def redact(text: str, about: str = "") -> str:
    """Put `${VAR}` back wherever a value appears, and hide the passwords inside values.

    For a library's message, pass the setting that it is `about`, as written. Every word of that
    setting's variables is then hidden too, however short: a driver quotes the host, the user or
    half a password.
    """
    values = [os.environ.get(name, "") for name in _variable_names(about)]
    forms = " ".join(form for value in values for form in _forms(re.sub(_SCHEME, "", value)))
    words = {word.lower() for word in re.findall(r"[^\W_]+", forms)}
    # One pass, so that a placeholder is never itself redacted.
    secrets = dict(_secrets)
    known = [_as_pattern(secret) for secret in sorted(secrets, key=len, reverse=True)]
    pattern = "|".join([_VARIABLE.pattern, *known, *(rf"(?i:{_as_word(w)})" for w in words)])
    text = re.sub(pattern, lambda m: m[0] if m[1] else secrets.get(m[0], _HIDDEN), text)
    return re.sub(r"\*{3}([^\w\s]*\*{3})+", _HIDDEN, text) if words else text


@contextmanager
def redacting_errors() -> Iterator[None]:
    """Replace an error whose message, causes or traceback show a secret. Also a decorator."""
    try:
        yield
    except Exception as error:
        if redact(shown := "".join(traceback.format_exception(error))) == shown:
            raise
        if isinstance(error, NightcastError):
            error.args = (redact(str(error)),)
            raise error from None
        raise NightcastError(redact(f"{type(error).__name__}: {error}")) from None


def public(url: str) -> str:
    """A URL as it may be shown: without its user, password and query."""
    url = re.sub(r"(://[^/]*/[^?]*)\?[\w.-]+=.*", r"\1", url)  # A query may hold an `@` too.
    return re.sub(r"[?#].*", "", re.sub(r"://.*@", "://", url))


def without_plain_secrets(document: Any) -> Any:
    """Each URL in `document` keeps only those credentials and options that are variables."""
    if isinstance(document, dict):
        return {key: without_plain_secrets(value) for key, value in document.items()}
    if isinstance(document, list):
        return [without_plain_secrets(item) for item in document]
    if not (isinstance(document, str) and re.match(_SCHEME, document)):
        return document
    url = public(document)
    if login := re.match(rf"{_SCHEME}(([^/:]*:)?\$\{{\w+\}}@)", document):
        url = url.replace("://", f"://{login[1]}", 1)
    options = re.findall(r"[?&]([\w.-]+=\$\{\w+\})(?=&|$)", document)
    return f"{url}?{'&'.join(options)}" if options else url


def _variable_names(document: Any) -> Iterator[str]:
    if isinstance(document, str):
        yield from _VARIABLE.findall(document)
    elif isinstance(document, Mapping | list | tuple):
        for item in document.values() if isinstance(document, Mapping) else document:
            yield from _variable_names(item)


def _read(match: re.Match[str]) -> str:
    if match[1] not in os.environ:
        raise InputError(f"The job uses {match[0]}, but {match[1]} is not set in the environment.")
    value = os.environ[match[1]]
    options = re.findall(rf"{_PASSWORD_OPTION}([^&]+)", value, re.IGNORECASE)
    for password in [*_URL_PASSWORD.findall(value), *options]:
        # A parser splits a password that was not percent-encoded, and then quotes the pieces.
        for piece in [password, *re.split(r"[@/?#:]", password)]:
            _remember(piece, _HIDDEN)
    _remember(value, match[0])
    return value


def _remember(secret: str, replacement: str) -> None:
    if len(secret) >= _SHORTEST_SECRET:
        _secrets.update(dict.fromkeys(_forms(secret), replacement))


def _forms(value: str) -> set[str]:
    return {value, quote(value, safe=""), unquote(value), repr(value)[1:-1]}


def _as_pattern(secret: str) -> str:
    """A short value counts only as a word of its own: `1000` is not part of `21000`."""
    return re.escape(secret) if len(secret) >= 2 * _SHORTEST_SECRET else _as_word(secret)


def _as_word(text: str) -> str:
    return rf"(?<![^\W_]){re.escape(text)}(?![^\W_])"
