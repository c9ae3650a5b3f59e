"""Decompress files and zip archives, within the size limits."""

import io
import re
import zipfile
from typing import IO

from xopen import xopen

from nightcast.errors import InputError, suggest
from nightcast.io import limits

_ZIP = b"PK\x03\x04"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_DIMENSION = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')
_BLOCK = 2**24
_RATIO_CHECK_FROM_BYTES = 2**26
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
            layers.append(_read_limited(stream, len(content), name))
        except (InputError, MemoryError):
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
        _check_size(sum(entry.file_size for entry in archive.infolist()), len(content), name)
        _check_sheets(archive, name)
    return found


def _check_sheets(archive: zipfile.ZipFile, name: str) -> None:
    """A sheet is held as a full rectangle, so one stray cell in a far corner would fill memory."""
    for path in archive.namelist():
        if path.startswith("xl/worksheets/") and (
            dimension := _DIMENSION.search(archive.open(path).read(4096))
        ):
            width = sum(
                (letter - 64) * 26**to_grid for to_grid, letter in enumerate(dimension[1][::-1])
            )
            limits.SHEET.enforce(width * int(dimension[2]), f"A sheet of {name}")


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


def _read_limited(stream: IO[bytes], packed: int, name: str) -> bytes:
    content = io.BytesIO()
    with stream:
        while block := stream.read(_BLOCK):
            content.write(block)
            _check_size(content.tell(), packed, name)
    return content.getvalue()


def _check_size(unpacked: int, packed: int, name: str) -> None:
    limits.BYTES.enforce(unpacked, f"{name}, unpacked,")
    if unpacked > _RATIO_CHECK_FROM_BYTES:
        limits.EXPANSION.enforce(unpacked // packed, name)
