"""From a job's source, of any kind, to cells."""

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
from nightcast.data import limits
from nightcast.data.cells import Cells
from nightcast.data.ledger import Ledger
from nightcast.data.sources.delimited import read_delimited
from nightcast.data.sources.download import download, verified
from nightcast.data.sources.packing import is_workbook, unpack
from nightcast.data.sources.workbook import read_workbook
from nightcast.errors import InputError


def named_columns(spec: Data) -> tuple[str, ...]:
    return (*spec.identifiers, *spec.measured, *spec.inputs, *spec.categorical)


def read_source(spec: Data, folder: Path, ledger: Ledger, required: Collection[str] = ()) -> Cells:
    """All of the source's files, stacked. Each must have the `required` columns."""
    wanted, pieces = named_columns(spec), []
    for piece in _pieces(spec, folder, wanted, ledger):
        pieces.append(piece.spelled(wanted, ledger))
        pieces[-1].require(required)
    ledger.count("Files stacked", len(pieces) if pieces[1:] else 0)
    return Cells.stack(pieces)


def is_url(source: str) -> bool:
    return bool(re.match(r"https?://", source, re.I))


def _pieces(spec: Data, folder: Path, wanted: Collection[str], ledger: Ledger) -> Iterator[Cells]:
    if spec.source is None:
        raise InputError("The job has no `data.source`. Set it, or pass a data frame from Python.")
    if isinstance(spec.source, Query):
        from nightcast.data.sources.database import read_query

        yield read_query(spec.source, folder, spec.timeout)
    elif is_url(expand(spec.source)):
        content = download(spec.source, spec.member, spec.sha256, spec.timeout)
        yield _read(content, public(spec.source), spec, wanted, ledger)
    elif "://" in expand(spec.source):
        raise InputError(
            f"{public(spec.source)} is not a file or an HTTP(S) URL. "
            "For a database, write `source: {sql: ..., url: ...}`."
        )
    else:
        for path in _paths(spec.source, folder):
            yield _read(_content(path, spec), path.name, spec, wanted, ledger)


def _paths(source: str, folder: Path) -> list[Path]:
    pattern = Path(expand(source)).expanduser()
    paths = [folder / pattern]
    if not paths[0].is_file():
        matches = glob.glob(str(pattern), root_dir=folder, recursive=True)  # noqa: PTH207
        # Excel keeps a lock file, `~$name.xlsx`, beside a workbook that is open.
        paths = [folder / match for match in sorted(matches) if "~$" not in match]
        paths = [path for path in paths if path.is_file()]
    if not paths:
        hint = (
            f" To read a folder's files, write {source}/*.csv."
            if (folder / pattern).is_dir()
            else ""
        )
        raise InputError(f"There is no file {folder / source}.{hint}")
    limits.BYTES.enforce(sum(path.stat().st_size for path in paths), source)
    return paths


def _content(path: Path, spec: Data) -> bytes:
    try:
        packed = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path.name} cannot be read: {error.strerror}.") from None
    return verified(unpack(packed, path.name, spec.member), path.name, spec.sha256)


def _read(content: bytes, name: str, spec: Data, wanted: Collection[str], ledger: Ledger) -> Cells:
    if content.startswith(b"PAR1"):
        return _parquet(content, name)
    if is_workbook(content, name):
        return read_workbook(content, name, spec, wanted, ledger)
    if re.match(rb'\s*(\[\s*)?\{\s*"', content):
        return _json(content, name)
    if re.match(rb"\s*<(!doctype|html|\?xml)", content, re.I):
        raise InputError(f"{name} is a web page or XML, not a table. Export it as CSV or Excel.")
    return read_delimited(content, name, spec, wanted, ledger)


def _parquet(content: bytes, name: str) -> Cells:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(content))
        limits.CELLS.enforce(file.metadata.num_rows * file.metadata.num_columns, name)
        return Cells.of(file.read().to_pandas(types_mapper=_arrow_dtype), name)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{name} cannot be read as Parquet. Is it complete? ({error})") from None


def _arrow_dtype(kind: pa.DataType) -> pd.ArrowDtype | None:
    """Columns keep their Arrow types, except extensions such as pandas' periods."""
    return None if isinstance(kind, pa.BaseExtensionType) else pd.ArrowDtype(kind)


def _json(content: bytes, name: str) -> Cells:
    """A list of records, or one record a line."""
    try:
        is_list = content.lstrip().startswith(b"[")
        records = (
            json.loads(content)
            if is_list
            else map(json.loads, filter(bytes.strip, content.splitlines()))
        )
        return Cells.of(pd.DataFrame(records, dtype=object), name)
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{name} cannot be read as a JSON list of records: {error}") from None
