"""Undo compression, within the limits. A format is known by its first bytes, not by its name."""

import io
import re
import zipfile
from typing import IO

from xopen import xopen

from nightcast.data import limits
from nightcast.errors import InputError, suggest

_ZIP = b"PK\x03\x04"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_CORNER = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')
_BLOCK = 2**24
_HARMLESS_BYTES = 2**26
_MOST_LAYERS = 3


class TruncatedError(InputError):
    """Compressed data that is cut off or damaged."""


def unpack(content: bytes, name: str, member: str | None) -> list[bytes]:
    """The bytes as given, then after each layer of compression. The last is the table's file."""
    layers = [content]
    while len(layers) <= _MOST_LAYERS:
        file = io.BytesIO(layers[-1])
        try:
            if layers[-1].startswith(_ZIP) and not is_workbook(layers[-1], name):
                archive = zipfile.ZipFile(file)
                stream = archive.open(_member(archive, name, member))
            elif (stream := xopen(file, "rb", threads=0)) is file:
                break
            layers.append(_drain(stream, len(content), name))
        except InputError:
            raise
        except Exception as error:  # Each decompressor has error types of its own.
            raise TruncatedError(f"{name} cannot be unpacked. Is it complete? ({error})") from None
    return layers


def is_workbook(content: bytes, name: str) -> bool:
    if not content.startswith(_ZIP):
        return content.startswith(_OLD_EXCEL)
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
    except zipfile.BadZipFile:
        raise TruncatedError(f"{name} is a damaged workbook or archive. Is it complete?") from None
    if found := bool({"[Content_Types].xml", "content.xml"}.intersection(archive.namelist())):
        _check_size(sum(spec.file_size for spec in archive.infolist()), len(content), name)
        _check_sheets(archive, name)
    return found


def _check_sheets(archive: zipfile.ZipFile, name: str) -> None:
    """A sheet is held as a full rectangle, so one stray cell in a far corner would fill memory."""
    for path in archive.namelist():
        if path.startswith("xl/worksheets/") and (
            corner := _CORNER.search(archive.open(path).read(4096))
        ):
            width = sum((letter - 64) * 26**place for place, letter in enumerate(corner[1][::-1]))
            limits.SHEET.enforce(width * int(corner[2]), f"A sheet of {name}")


def _member(archive: zipfile.ZipFile, name: str, member: str | None) -> str:
    files = [
        path
        for path in archive.namelist()
        if not path.endswith("/") and not path.startswith("__MACOSX/")
    ]
    if member in files:
        return str(member)
    matches = [path for path in files if not member or path.endswith(f"/{member}")]
    if len(matches) != 1:
        raise InputError(
            f"Set `data.member` (--member) to one of the files in {name}. "
            + suggest(member or "", files)
        )
    return matches[0]


def _drain(stream: IO[bytes], packed: int, name: str) -> bytes:
    content = io.BytesIO()
    with stream:
        while block := stream.read(_BLOCK):
            content.write(block)
            _check_size(content.tell(), packed, name)
    return content.getvalue()


def _check_size(unpacked: int, packed: int, name: str) -> None:
    limits.BYTES.enforce(unpacked, f"{name}, unpacked,")
    if unpacked > _HARMLESS_BYTES:
        limits.EXPANSION.enforce(unpacked // packed, name)
