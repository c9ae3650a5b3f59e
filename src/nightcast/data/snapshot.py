"""A panel or table on disk, as plain arrays and JSON, so that any later release can read it.

A snapshot is one `.npz` file. That of a panel with history lists blocks, which hold its steps.
The files of its archive are kept with them.
"""

import json
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import numpy as np

from nightcast.data.archive import Archive, ArchiveFile
from nightcast.data.blocks import FOLDER, read_blocks, write_blocks
from nightcast.data.digest_files import checked, copy_into, delete_files
from nightcast.data.horizon import Horizon
from nightcast.data.panel import Panel
from nightcast.data.table import Table
from nightcast.errors import DamagedFileError
from nightcast.files import replacing

_COLUMN_GROUPS = ("known", "observed")


def save_snapshot(data: Panel | Table, path: Path, notes: Mapping[str, Any] | None = None) -> None:
    """`notes` is any JSON that must be replaced together with the data."""
    arrays: dict[str, Any] = {}
    facts: dict[str, Any] = {}
    for field in fields(data):
        value = getattr(data, field.name)
        if isinstance(value, np.ndarray):
            arrays[field.name] = value
        elif field.name in _COLUMN_GROUPS:
            facts[field.name] = list(value)
            arrays |= {f"{field.name}.{i}": column for i, column in enumerate(value.values())}
        elif isinstance(value, Archive):
            facts[field.name] = [_store(file, path.parent / FOLDER) for file in value.files]
        elif isinstance(value, Horizon):
            facts[field.name] = asdict(value)
        else:
            facts[field.name] = sorted(value) if isinstance(value, frozenset) else value
    if isinstance(data, Panel) and data.end:
        facts["blocks"], arrays = write_blocks(data, arrays, path.parent / FOLDER)
    _write_npz(path, {"json": np.array(json.dumps([facts, notes]).encode()), **arrays})


def load_snapshot(path: Path) -> tuple[Panel | Table, Any]:
    """The `DamagedFileError` that it may raise names `path`, or one of its blocks."""
    with _opened(path) as (facts, notes, stored):
        arrays = {name: stored[name] for name in stored if name != "json"}
        if blocks := facts.pop("blocks", None):
            arrays = read_blocks(blocks, arrays, path.parent / FOLDER)
        if "archive" in facts:
            facts["archive"] = _archive(facts["archive"], path.parent / FOLDER)
        return _data(facts, arrays), notes


def delete_unused_blocks(path: Path) -> None:
    """Those beside that snapshot which it does not list."""
    used = set()
    with suppress(DamagedFileError), _opened(path) as (facts, *_):
        used = {name for name, *_ in facts.get("blocks", ())}
        used |= {file["path"] for file in facts.get("archive", ())}
    delete_files(path.parent / FOLDER, keep=used)


def _store(file: ArchiveFile, folder: Path) -> dict[str, Any]:
    copy_into(folder, file.path)
    return vars(file) | {"path": file.path.name}


def _archive(files: list[dict[str, Any]], folder: Path) -> Archive:
    """Its files are checked now, when something else can still stand in for the snapshot."""
    found = (_frozen(file) | {"path": checked(folder.absolute() / file["path"])} for file in files)
    return Archive(tuple(ArchiveFile(**file) for file in found))


def _write_npz(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    """`np.savez_compressed` has only zlib's default level, which is several times slower."""
    with (
        replacing(path) as temporary,
        ZipFile(temporary, "w", ZIP_DEFLATED, compresslevel=1) as npz,
    ):
        for name, array in arrays.items():
            with npz.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[dict[str, Any], Any, Mapping[str, np.ndarray]]]:
    """Yields the fields that are not arrays, the notes, and the arrays."""
    try:
        with path.open("rb") as file, np.load(file) as stored:
            facts, notes = json.loads(stored["json"].item())
            yield facts, notes, stored
    except (FileNotFoundError, BadZipFile, zlib.error, EOFError, ValueError, KeyError):
        raise DamagedFileError(path) from None


def _data(facts: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Panel | Table:
    values = {name: _frozen(value) for name, value in facts.items()}
    values |= {name: array for name, array in arrays.items() if "." not in name}
    for group in facts.keys() & _COLUMN_GROUPS:
        values[group] = {name: arrays[f"{group}.{i}"] for i, name in enumerate(facts[group])}
    if "times" not in values:
        return Table(**values)
    values["ended"] = frozenset(values["ended"])
    if values.get("delivery"):
        values["delivery"] = Horizon(**values["delivery"])
    return Panel(**values)


def _frozen(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _frozen(item) for key, item in value.items()}
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
