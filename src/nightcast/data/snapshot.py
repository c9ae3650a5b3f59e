"""A panel or table on disk, as plain arrays and JSON, so that any later release can read it."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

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
        elif field.name == "archive":
            assert not value
        elif isinstance(value, Horizon):
            facts[field.name] = asdict(value)
        else:
            facts[field.name] = sorted(value) if isinstance(value, frozenset) else value
    with replacing(path) as temporary, temporary.open("wb") as file:
        np.savez_compressed(file, json=json.dumps([facts, notes]).encode(), **arrays)


def load_snapshot(path: Path) -> tuple[Panel | Table, Any]:
    try:
        return _read(path)
    except (FileNotFoundError, BadZipFile, zlib.error, EOFError, ValueError, KeyError):
        raise DamagedFileError(path) from None


def _read(path: Path) -> tuple[Panel | Table, Any]:
    with path.open("rb") as file, np.load(file) as stored:
        facts, notes = json.loads(stored["json"].item())
        values = {name: _frozen(value) for name, value in facts.items()}
        values |= {name: stored[name] for name in stored if name != "json" and "." not in name}
        for group in facts.keys() & _COLUMN_GROUPS:
            values[group] = {name: stored[f"{group}.{i}"] for i, name in enumerate(facts[group])}
    if "times" not in values:
        return Table(**values), notes
    values["ended"] = frozenset(values["ended"])
    if values.get("delivery"):
        values["delivery"] = Horizon(**values["delivery"])
    return Panel(**values), notes


def _frozen(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _frozen(item) for key, item in value.items()}
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
