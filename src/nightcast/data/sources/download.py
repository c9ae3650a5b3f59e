"""Sources on the web. One with a checksum is fetched once; any other, on every run."""

import hashlib
import io
import os
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from nightcast.config.variables import expand, public
from nightcast.data import limits
from nightcast.data.sources.packing import unpack
from nightcast.errors import InputError, SourceUnavailableError
from nightcast.files import replacing

_TIMEOUT_SECONDS = 60
_PASSING_STATUSES = (408, 425, 429)


def download(url: str, member: str | None, sha256: str | None) -> bytes:
    """The unpacked file. `url` still has its `${VAR}`s."""
    if not sha256:
        return unpack(_get(url), public(url), member)
    from nightcast.workspace import Workspace

    cached = Workspace.current().cache / "downloads" / sha256.lower()
    names = [PurePosixPath(path).name for path in (member, unquote(public(url))) if path]
    copies = [*_local_copies(names), *([cached] if cached.is_file() else [])]
    for path in copies:
        if (content := _matching(path.read_bytes(), path.name, member, sha256)) is not None:
            return content
    try:
        packed = _get(url)
    except InputError as error:
        others = "".join(f" {path} has another checksum." for path in copies)
        raise type(error)(
            f"{error} To work offline, put {names[0]} in a folder and set NIGHTCAST_DATA to that "
            f"folder.{others}"
        ) from None
    content = verified(packed, public(url), member, sha256)
    with replacing(cached) as temporary:
        temporary.write_bytes(packed)
    return content


def verified(packed: bytes, name: str, member: str | None, sha256: str) -> bytes:
    if (content := _matching(packed, name, member, sha256)) is None:
        raise InputError(
            f"{name} has SHA-256 {hashlib.sha256(unpack(packed, name, member)).hexdigest()}, not "
            f"{sha256}. If the file was meant to change, update `data.sha256`."
        )
    return content


def _matching(packed: bytes, name: str, member: str | None, sha256: str) -> bytes | None:
    content = unpack(packed, name, member)
    digests = (hashlib.sha256(form).hexdigest() for form in (content, packed))
    return content if sha256.lower() in digests else None


def _local_copies(names: list[str]) -> list[Path]:
    folder = os.environ.get("NIGHTCAST_DATA")
    paths = Path(folder).expanduser().rglob("*") if folder else ()
    return sorted(path for path in paths if path.name in names and path.is_file())


def _get(url: str) -> bytes:
    import httpx

    name, content = public(url), io.BytesIO()
    try:
        with httpx.stream(
            "GET", expand(url), follow_redirects=True, timeout=_TIMEOUT_SECONDS
        ) as reply:
            if not reply.is_success:
                passing = reply.is_server_error or reply.status_code in _PASSING_STATUSES
                failure = SourceUnavailableError if passing else InputError
                raise failure(f"{name} answered with HTTP status {reply.status_code}.")
            limits.BYTES.enforce(int(reply.headers.get("content-length", 0)), name)
            for block in reply.iter_bytes():
                content.write(block)
                limits.BYTES.enforce(content.tell(), name)
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.TooManyRedirects) as error:
        raise InputError(f"{name} cannot be fetched ({type(error).__name__}).") from None
    except httpx.HTTPError as error:
        raise SourceUnavailableError(f"{name} did not answer ({type(error).__name__}).") from None
    return content.getvalue()
