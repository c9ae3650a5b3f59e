"""Decompress files and zip archives, within the size limits."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from xopen import xopen

from nightcast.errors import InputError, suggest
from nightcast.io import limits
from nightcast.io.scratch import Scratch

_ZIP = b"PK\x03\x04"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_DIMENSION = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')
_BLOCK = 2**24
_RATIO_CHECK_FROM_BYTES = 2**26
_MOST_LAYERS = 3


class TruncatedError(InputError):
    """Compressed data that is cut off or damaged."""


def unpack(path: Path, name: str, member: str | None, scratch: Scratch) -> list[Path]:
    """The file as given, then after each layer of compression. The last is the table's."""
    layers, packed = [path], path.stat().st_size
    while len(layers) <= _MOST_LAYERS:
        is_archive = first_bytes(layers[-1]).startswith(_ZIP) and not is_workbook(layers[-1], name)
        with ExitStack() as stack:
            file = stack.enter_context(layers[-1].open("rb"))
            with _unpacking(name):
                if is_archive:
                    archive = zipfile.ZipFile(file)
                    stream = archive.open(_member(archive, name, member))
                elif (stream := xopen(file, "rb", threads=0)) is file:
                    break
            layers.append(scratch.new_path())
            _write_limited(stack.enter_context(stream), layers[-1], packed, name)
    return layers


def first_bytes(path: Path, count: int = 4096) -> bytes:
    with path.open("rb") as file:
        return file.read(count)


def is_workbook(path: Path, name: str) -> bool:
    if not (start := first_bytes(path)).startswith(_ZIP):
        return start.startswith(_OLD_EXCEL)
    try:
        archive = zipfile.ZipFile(path)
    except zipfile.BadZipFile:
        raise TruncatedError(f"{name} is a damaged workbook or archive. Is it complete?") from None
    with archive:
        if found := bool({"[Content_Types].xml", "content.xml"}.intersection(archive.namelist())):
            unpacked = sum(entry.file_size for entry in archive.infolist())
            limits.BYTES.enforce(unpacked, f"{name}, unpacked,")
            _check_expansion(unpacked, path.stat().st_size, name)
            _check_sheets(archive, name)
    return found


@contextmanager
def _unpacking(name: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Each decompressor has error types of its own.
        raise TruncatedError(f"{name} cannot be unpacked. Is it complete? ({error})") from None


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


def _write_limited(stream: IO[bytes], path: Path, packed: int, name: str) -> None:
    with path.open("wb") as file:
        while True:
            with _unpacking(name):
                block = stream.read(_BLOCK)
            if not file.write(block):
                return
            limits.DISK.enforce(file.tell(), f"{name}, unpacked,")
            _check_expansion(file.tell(), packed, name)


def _check_expansion(unpacked: int, packed: int, name: str) -> None:
    if unpacked > _RATIO_CHECK_FROM_BYTES:
        limits.EXPANSION.enforce(unpacked // packed, name)
