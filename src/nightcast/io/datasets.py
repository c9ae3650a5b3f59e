"""Folders of Parquet files, whose paths may hold columns: `sales/store=7/part-0.parquet`."""

from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from nightcast.errors import InputError
from nightcast.io.raw_table import RawTable, normalise_name

_NULL = "__HIVE_DEFAULT_PARTITION__"


def dataset_files(folder: Path) -> list[Path]:
    """The files beneath a folder that is partitioned or all Parquet; none for any other folder."""
    if (folder / "_delta_log").exists():
        raise InputError(
            f"{folder.name} is a Delta table, whose files include deleted rows. "
            "Export it as Parquet."
        )
    inside = [path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file()]
    files = [path for path in inside if not any(map(_is_hidden, path.parts))]
    is_dataset = all(partition_keys(path) or path.suffix == ".parquet" for path in files)
    return [folder / path for path in files] if is_dataset else []


def is_marker(path: Path) -> bool:
    """The files that Spark and Dask write beside the data."""
    return path.name in ("_SUCCESS", "_metadata", "_common_metadata")


def partition_keys(path: Path) -> dict[str, str | None]:
    """From the `key=value` folders directly above a file. Values stay text, so 007 is not 7."""
    keys: dict[str, str | None] = {}
    for folder in reversed(path.parent.parts):
        key, _, value = folder.partition("=")
        if not (key and value):
            break
        keys = {unquote(key): None if value == _NULL else unquote(value)} | keys
    return keys


def with_keys(raw: RawTable, keys: dict[str, str | None]) -> RawTable:
    """A column that the file has itself is kept."""
    table, own = raw.table, set(map(normalise_name, raw.names))
    for key, value in keys.items():
        if normalise_name(key) not in own:
            table = table.append_column(
                key,
                pa.array([value], pa.string())
                .dictionary_encode()
                .take(np.zeros(len(raw), np.int8)),
            )
    return replace(raw, table=table)


def _is_hidden(name: str) -> bool:
    return name.startswith(("_", ".")) and "=" not in name
