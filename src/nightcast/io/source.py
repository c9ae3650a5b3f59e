"""Read a job's source, of any kind, into a raw table."""

import glob
import io
import json
import re
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path

import pandas as pd

from nightcast.config.data import Data, Query
from nightcast.config.job import Compute
from nightcast.config.variables import expand, public
from nightcast.errors import InputError
from nightcast.io import limits
from nightcast.io.compression import first_bytes, is_workbook, unpack
from nightcast.io.datasets import dataset_files, is_marker, partition_keys, with_keys
from nightcast.io.delimited import open_delimited
from nightcast.io.download import download, verified
from nightcast.io.pieces import Piece, PiecedSource
from nightcast.io.raw_table import RawTable
from nightcast.io.read_log import ReadLog
from nightcast.io.scratch import Scratch
from nightcast.io.workbook import read_workbook

PathKeys = dict[str, str | None]


def named_columns(settings: Data) -> tuple[str, ...]:
    used = (*settings.identifiers, *settings.measured, *settings.inputs, *settings.static)
    return (*used, *settings.categorical)


def read_source(
    settings: Data, folder: Path, log: ReadLog, required: Collection[str] = ()
) -> RawTable:
    """All of the source's files, stacked. Each must have the `required` columns."""
    return open_source(settings, folder, Compute(), log, required).whole(log)


def open_source(
    settings: Data, folder: Path, compute: Compute, log: ReadLog, required: Collection[str] = ()
) -> PiecedSource:
    """`read_source`, in pieces that are yet to be read."""
    wanted, scratch = named_columns(settings), Scratch(compute, for_workers=False)
    pieces, parts, files = list[Piece](), list[str](), 0
    for file, keys in _open_files(settings, folder, wanted, scratch, log):
        pieces += file.mapped(partial(_prepared, keys, wanted, required, len(parts))).pieces
        parts, files = [*parts, *file.parts], files + 1
    log.count("Files stacked", files if files > 1 else 0)
    limits.ROWS.enforce(sum(piece.rows for piece in pieces), parts[0])
    return PiecedSource(tuple(parts), pieces, scratch)


def open_frame(frame: pd.DataFrame, settings: Data) -> PiecedSource:
    return PiecedSource.of_frame(frame).mapped(
        partial(_prepared, {}, named_columns(settings), (), 0)
    )


def is_url(source: str) -> bool:
    return bool(re.match(r"https?://", source, re.I))


def _prepared(
    keys: PathKeys,
    wanted: Collection[str],
    required: Collection[str],
    earlier_parts: int,
    raw: RawTable,
    log: ReadLog,
) -> RawTable:
    raw = with_keys(raw, keys).with_matched_names(wanted, log)
    raw.require(required)
    return raw.after_parts(earlier_parts)


def _open_files(
    settings: Data, folder: Path, wanted: Collection[str], scratch: Scratch, log: ReadLog
) -> Iterator[tuple[PiecedSource, PathKeys]]:
    if settings.source is None:
        raise InputError("The job has no `data.source`. Set it, or pass a data frame from Python.")
    if isinstance(settings.source, Query):
        from nightcast.io.database import open_query

        yield open_query(settings.source, folder, settings.timeout, scratch), {}
    elif is_url(expand(settings.source)):
        path = download(
            settings.source, settings.member, settings.sha256, settings.timeout, scratch
        )
        yield _open(path, public(settings.source), settings, wanted, scratch, log), {}
    elif "://" in expand(settings.source):
        raise InputError(
            f"{public(settings.source)} is not a file or an HTTP(S) URL. "
            "For a database, write `source: {sql: ..., url: ...}`."
        )
    else:
        for path in _paths(settings.source, folder):
            keys = partition_keys(path.relative_to(folder) if path.is_relative_to(folder) else path)
            name = "/".join(path.parts[-1 - len(keys) :])
            yield (
                _open(_unpacked(path, settings, scratch), name, settings, wanted, scratch, log),
                keys,
            )


def _paths(source: str, folder: Path) -> list[Path]:
    pattern = Path(expand(source)).expanduser()
    paths = [folder / pattern]
    if paths[0].is_dir():
        paths = dataset_files(paths[0])
    elif not paths[0].is_file():
        matches = glob.glob(str(pattern), root_dir=folder, recursive=True)  # noqa: PTH207
        # Excel keeps a lock file, `~$name.xlsx`, beside a workbook that is open.
        paths = [folder / match for match in sorted(matches) if "~$" not in match]
        paths = [path for path in paths if path.is_file() and not is_marker(path)]
    if not paths:
        hint = (
            f" To read a folder's files, write {source}/*.csv."
            if (folder / pattern).is_dir()
            else ""
        )
        raise InputError(f"There is no file {folder / source}.{hint}")
    return paths


def _unpacked(path: Path, settings: Data, scratch: Scratch) -> Path:
    try:
        first_bytes(path)
    except OSError as error:
        raise InputError(f"{path.name} cannot be read: {error.strerror}.") from None
    layers = unpack(path.absolute(), path.name, settings.member, scratch)
    return verified(layers, path.name, settings.sha256)


def _open(
    path: Path, name: str, settings: Data, wanted: Collection[str], scratch: Scratch, log: ReadLog
) -> PiecedSource:
    if (start := first_bytes(path)).startswith(b"PAR1"):
        from nightcast.io.parquet import open_parquet

        return open_parquet(path, name)
    if is_workbook(path, name):
        return PiecedSource.of_table(
            read_workbook(_content(path, name), name, settings, wanted, log)
        )
    if re.match(r'\s*(\[\s*)?\{\s*"', start.decode(json.detect_encoding(start), "ignore")):
        return PiecedSource.of_table(_json(_content(path, name), name))
    if re.match(rb"\s*<(!doctype|html|\?xml)", start, re.I):
        raise InputError(f"{name} is a web page or XML, not a table. Export it as CSV or Excel.")
    return open_delimited(path, name, settings, wanted, scratch, log)


def _content(path: Path, name: str) -> bytes:
    limits.BYTES.enforce(path.stat().st_size, name)
    return path.read_bytes()


def _json(content: bytes, name: str) -> RawTable:
    """A list of records, or one record a line."""
    try:
        text = content.decode(json.detect_encoding(content)).lstrip()
        lines = filter(str.strip, io.StringIO(text, newline=None))
        records = json.loads(text) if text.startswith("[") else map(json.loads, lines)
        return RawTable.of(pd.DataFrame(records, dtype=object), name)
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{name} cannot be read as a JSON list of records: {error}") from None
