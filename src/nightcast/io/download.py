"""Sources on the web. One with a checksum is fetched once; any other, on every run."""

import hashlib
import os
import shutil
import time
from contextlib import ExitStack, suppress
from email.utils import parsedate_to_datetime
from functools import partial
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from nightcast.config.variables import expand, public
from nightcast.errors import InputError, SourceUnavailableError
from nightcast.files import replacing
from nightcast.io import limits
from nightcast.io.compression import TruncatedError, unpack
from nightcast.io.deadline import read_within
from nightcast.io.scratch import Scratch

_TIMEOUT_SECONDS = 60
_TEMPORARY_STATUSES = (408, 425, 429)


def download(
    url: str, member: str | None, sha256: str | None, timeout: float, scratch: Scratch
) -> Path:
    """The unpacked file. `url` still has its `${VAR}`s."""
    if not sha256:
        return _fetch(url, member, timeout, scratch)[-1]
    from nightcast.workspace import Workspace

    cached = Workspace.current().cache / "downloads" / sha256.lower()
    names = [PurePosixPath(path).name for path in (member, unquote(public(url))) if path]
    copies = [*_local_copies(names), *([cached] if cached.is_file() else [])]
    for path in copies:
        with suppress(InputError):
            return verified(unpack(path, path.name, member, scratch), path.name, sha256)
    try:
        layers = _fetch(url, member, timeout, scratch)
    except InputError as error:
        others = "".join(f" {path} has another checksum." for path in copies)
        error.args = (
            f"{error} To work offline, put {names[0]} in a folder and set NIGHTCAST_DATA to that "
            f"folder.{others}",
        )
        raise
    unpacked = verified(layers, public(url), sha256)
    with replacing(cached) as temporary:
        shutil.copyfile(layers[0], temporary)
    return unpacked


def verified(layers: list[Path], name: str, sha256: str | None) -> Path:
    """The unpacked file, if it or any of its compressed forms has the checksum."""
    if sha256 and sha256.lower() not in map(_checksum, layers):
        raise InputError(
            f"{name} has SHA-256 {_checksum(layers[-1])}, not {sha256}. "
            "If the file was meant to change, update `data.sha256`."
        )
    return layers[-1]


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _local_copies(names: list[str]) -> list[Path]:
    folder = os.environ.get("NIGHTCAST_DATA")
    paths = Path(folder).expanduser().rglob("*") if folder else ()
    return sorted(path for path in paths if path.name in names and path.is_file())


def _fetch(url: str, member: str | None, timeout: float, scratch: Scratch) -> list[Path]:
    read_within(timeout, public(url), partial(_get, url, body := scratch.new_path()))
    try:
        return unpack(body, public(url), member, scratch)
    except TruncatedError as error:
        raise SourceUnavailableError(str(error)) from None


def _get(url: str, path: Path, on_timeout: ExitStack) -> None:
    """Writes the body as it was sent. httpx's own decoder accepts gzip data that is cut off."""
    import httpx

    name = public(url)
    client = httpx.Client(
        headers={"Accept-Encoding": "gzip"}, follow_redirects=True, timeout=_TIMEOUT_SECONDS
    )
    on_timeout.callback(client.close)
    try:
        with client, client.stream("GET", expand(url)) as reply, path.open("wb") as content:
            message = f"{name} answered with HTTP status {reply.status_code}."
            if reply.is_server_error or reply.status_code in _TEMPORARY_STATUSES:
                raise SourceUnavailableError(
                    message, _seconds(reply.headers.get("retry-after", ""))
                )
            if not reply.is_success:
                raise InputError(message)
            limits.DISK.enforce(int(reply.headers.get("content-length", 0)), name)
            for block in reply.iter_raw():
                content.write(block)
                limits.DISK.enforce(content.tell(), name)
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.TooManyRedirects) as error:
        raise InputError(f"{name} cannot be fetched ({type(error).__name__}).") from None
    except httpx.HTTPError as error:
        raise SourceUnavailableError(f"{name} did not answer ({type(error).__name__}).") from None


def _seconds(retry_after: str) -> float | None:
    """The header is a number of seconds or a date."""
    if retry_after.isdecimal():
        return float(retry_after)
    with suppress(ValueError):
        return max(parsedate_to_datetime(retry_after).timestamp() - time.time(), 0.0)
    return None
