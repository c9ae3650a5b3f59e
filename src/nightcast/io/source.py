"""Read a job's source, of any kind, into a raw table."""

import glob
import io
import json
import re
from collections.abc import Collection, Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa

from nightcast.config.data import Data, Query
from nightcast.config.variables import expand, public
from nightcast.errors import InputError
from nightcast.io import limits
from nightcast.io.compression import is_workbook, unpack
from nightcast.io.delimited import read_delimited
from nightcast.io.download import download, verified
from nightcast.io.partitions import dataset_files, is_marker, partition_keys, with_keys
from nightcast.io.raw_table import RawTable
from nightcast.io.read_log import ReadLog
from nightcast.io.workbook import read_workbook


def named_columns(settings: Data) -> tuple[str, ...]:
    used = (*settings.identifiers, *settings.measured, *settings.inputs, *settings.static)
    return (*used, *settings.categorical)


def read_source(
    settings: Data, folder: Path, log: ReadLog, required: Collection[str] = ()
) -> RawTable:
    """All of the source's files, stacked. Each must have the `required` columns."""
    wanted, tables = named_columns(settings), []
    for part in _read_parts(settings, folder, wanted, log):
        tables.append(part.with_matched_names(wanted, log))
        tables[-1].require(required)
    log.count("Files stacked", len(tables) if tables[1:] else 0)
    return RawTable.stack(tables)


def is_url(source: str) -> bool:
    return bool(re.match(r"https?://", source, re.I))


def _read_parts(
    settings: Data, folder: Path, wanted: Collection[str], log: ReadLog
) -> Iterator[RawTable]:
    if settings.source is None:
        raise InputError("The job has no `data.source`. Set it, or pass a data frame from Python.")
    if isinstance(settings.source, Query):
        from nightcast.io.database import read_query

        yield read_query(settings.source, folder, settings.timeout)
    elif is_url(expand(settings.source)):
        content = download(settings.source, settings.member, settings.sha256, settings.timeout)
        yield _read(content, public(settings.source), settings, wanted, log)
    elif "://" in expand(settings.source):
        raise InputError(
            f"{public(settings.source)} is not a file or an HTTP(S) URL. "
            "For a database, write `source: {sql: ..., url: ...}`."
        )
    else:
        for path in _paths(settings.source, folder):
            keys = partition_keys(path.relative_to(folder) if path.is_relative_to(folder) else path)
            name = "/".join(path.parts[-1 - len(keys) :])
            yield with_keys(_read(_content(path, settings), name, settings, wanted, log), keys)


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
    limits.BYTES.enforce(sum(path.stat().st_size for path in paths), source)
    return paths


def _content(path: Path, settings: Data) -> bytes:
    try:
        packed = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path.name} cannot be read: {error.strerror}.") from None
    return verified(unpack(packed, path.name, settings.member), path.name, settings.sha256)


def _read(
    content: bytes, name: str, settings: Data, wanted: Collection[str], log: ReadLog
) -> RawTable:
    if content.startswith(b"PAR1"):
        return _parquet(content, name)
    if is_workbook(content, name):
        return read_workbook(content, name, settings, wanted, log)
    if re.match(
        r'\s*(\[\s*)?\{\s*"', content[:4096].decode(json.detect_encoding(content), "ignore")
    ):
        return _json(content, name)
    if re.match(rb"\s*<(!doctype|html|\?xml)", content, re.I):
        raise InputError(f"{name} is a web page or XML, not a table. Export it as CSV or Excel.")
    return read_delimited(content, name, settings, wanted, log)


def _parquet(content: bytes, name: str) -> RawTable:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(content))
        limits.CELLS.enforce(file.metadata.num_rows * file.metadata.num_columns, name)
        return RawTable.of(file.read().to_pandas(types_mapper=_arrow_dtype), name)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{name} cannot be read as Parquet. Is it complete? ({error})") from None


def _arrow_dtype(kind: pa.DataType) -> pd.ArrowDtype | None:
    """Columns keep their Arrow types, except extensions such as pandas' periods."""
    return None if isinstance(kind, pa.BaseExtensionType) else pd.ArrowDtype(kind)


def _json(content: bytes, name: str) -> RawTable:
    """A list of records, or one record a line."""
    try:
        text = content.decode(json.detect_encoding(content)).lstrip()
        lines = filter(str.strip, io.StringIO(text, newline=None))
        records = json.loads(text) if text.startswith("[") else map(json.loads, lines)
        return RawTable.of(pd.DataFrame(records, dtype=object), name)
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{name} cannot be read as a JSON list of records: {error}") from None
