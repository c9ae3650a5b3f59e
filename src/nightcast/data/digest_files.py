"""Files that are named by the digest of their content, so that equal ones can be shared."""

import hashlib
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from nightcast.errors import DamagedFileError
from nightcast.files import link_or_copy, replacing

_DIGITS = 24


def write_into(folder: Path, content: bytes, suffix: str) -> Path:
    file = folder / f"{hashlib.sha256(content).hexdigest()[:_DIGITS]}{suffix}"
    if not _is_intact(file):
        with replacing(file) as temporary:
            temporary.write_bytes(content)
    return file


def copy_into(folder: Path, file: Path) -> None:
    """It is no link, which would share any damage."""
    if not _is_intact(folder / file.name):
        with replacing(folder / file.name) as temporary:
            shutil.copyfile(checked(file), temporary)


def checked(file: Path) -> Path:
    if not _is_intact(file):
        raise DamagedFileError(file)
    return file


def link_equal_files(folder: Path, earlier: Path) -> None:
    """Replace each file that `earlier` has too by a hard link to it."""
    for file in _files(folder):
        if _is_intact(earlier / file.name):
            link_or_copy(earlier / file.name, file)


def delete_files(folder: Path, keep: Collection[str]) -> None:
    for file in (*_files(folder), *folder.glob(".*.partial.*")):
        if file.name not in keep:
            file.unlink()


def _files(folder: Path) -> list[Path]:
    return list(folder.glob("[0-9a-f]" * _DIGITS + ".*"))


def _is_intact(file: Path) -> bool:
    with suppress(FileNotFoundError), file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()[:_DIGITS] == file.stem
    return False
