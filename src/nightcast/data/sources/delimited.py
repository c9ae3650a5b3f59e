"""Delimited text, read as cells."""

import csv
import io
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from nightcast.config.data import Data
from nightcast.data import limits
from nightcast.data.cells import Cells
from nightcast.data.ledger import Ledger
from nightcast.data.sources.layout import HEAD_ROWS, find_header, trim
from nightcast.errors import InputError

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252"]
"""A few names in a table of numbers are too little to tell one legacy code page from another."""
_DELIMITERS = [",", ";", "\t", "|"]
_HEAD_BYTES = 2**22
_BLOCK_BYTES = 2**20
_DIALECT_SAMPLE = 2**14


def read_delimited(
    content: bytes, name: str, spec: Data, wanted: Collection[str], ledger: Ledger
) -> Cells:
    content = _as_utf8(content, name, spec, ledger)
    head = content[:_HEAD_BYTES].decode(errors="ignore")
    if "\0" in head:
        raise InputError(f"{name} has NUL bytes, so it is not plain text. Save it as UTF-8 CSV.")
    delimiter = spec.delimiter or _delimiter(head)
    try:
        rows = list(
            islice(csv.reader(io.StringIO(head, newline=""), delimiter=delimiter), HEAD_ROWS)
        )
        if not any(cell.strip() for row in rows for cell in row):
            raise InputError(f"{name} is empty.")
        above = find_header(rows, wanted)
        limits.COLUMNS.enforce(len(rows[above]), name)
        table = None if above else _parse_clean(content, delimiter, rows, spec)
        if table is None:
            table = _parse(content, name, delimiter, above + 1, len(rows[above]), ledger)
    except (csv.Error, pa.ArrowInvalid) as error:
        raise InputError(
            f"{name} cannot be read as delimited text ({error}). "
            "Look for a quote that is never closed."
        ) from None
    last = "".join(str(column[-1].as_py()) for column in table.columns) if len(table) else ""
    if re.search(r"[\r\n]", last) and content.count(b'"') % 2:
        raise InputError(
            f"Row {above + 1 + len(table)} of {name} opens a quote that is never closed."
        )
    ledger.count("Rows above the header skipped", above)
    table = table.rename_columns(rows[above])
    places = np.arange(above + 2, above + 2 + len(table), dtype=np.int32)
    return trim(Cells(table, places, (name,), "." if delimiter == "," else None), ledger)


def _as_utf8(content: bytes, name: str, spec: Data, ledger: Ledger) -> bytes:
    if not spec.encoding and content.isascii():
        return content
    import chardet

    encoding = spec.encoding
    if not encoding:
        found = chardet.detect(content, max_bytes=len(content), include_encodings=_ENCODINGS)
        encoding = found["encoding"] or "UTF-8"
        remedy = "If names look wrong, set `data.encoding`."
        ledger.count("Files read as Western European text", "1252" in encoding, remedy)
    try:
        return content.decode(encoding).removeprefix("\ufeff").encode()
    except UnicodeError:
        raise InputError(
            f"{name} is not {encoding} text, a workbook or Parquet. "
            "If it is text, save it as UTF-8 or set `data.encoding`."
        ) from None


def _delimiter(head: str) -> str:
    import clevercsv

    sample = "\n".join(re.split(r"\r\n?|\n", head[:_DIALECT_SAMPLE])[:HEAD_ROWS])
    dialect = clevercsv.Detector().detect(sample, delimiters=_DELIMITERS)
    return str((dialect and dialect.delimiter) or ",")


def _parse_clean(
    content: bytes, delimiter: str, head: list[list[str]], spec: Data
) -> pa.Table | None:
    """The quick way, for a file with its header on top and no ragged row.

    The job's numbers and times are converted as they are read, if the first rows allow it.
    """
    kinds = (
        dict.fromkeys(spec.time, pa.timestamp("us"))
        if len(spec.time) == 1 and not spec.date_format
        else {}
    )
    numbers = {*spec.target, *spec.inputs} - {*spec.categorical, *spec.identifiers}
    has_commas = any(
        "," in cell and name in numbers
        for row in head[1:]
        for name, cell in zip(head[0], row, strict=False)
    )
    if delimiter == "," and spec.decimal != "," and not has_commas:
        kinds |= dict.fromkeys(numbers, pa.float64())
    schema = {}
    for i, name in enumerate(head[0]):
        schema[str(i)] = pa.string()
        if name in kinds:
            with suppress(pa.ArrowInvalid):
                pa.array([row[i] for row in head[1:] if row[i:] and row[i]], pa.string()).cast(
                    kinds[name]
                )
                schema[str(i)] = kinds[name]
    with suppress(pa.ArrowInvalid):
        return _read(content, delimiter, pa.schema(schema), skip=1)
    return None


def _parse(
    content: bytes, name: str, delimiter: str, skip: int, width: int, ledger: Ledger
) -> pa.Table:
    """The rows after the first `skip`, blank ones too, so that positions are row numbers."""
    schema = pa.schema({str(i): pa.string() for i in range(width)})
    ragged: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged[row.number] = row.text
        return "skip"

    table = _read(content, delimiter, schema, on_ragged=set_aside)
    if not ragged:
        return table[skip:]
    padded = []
    for number, text in ragged.items():
        row = next(csv.reader([text], delimiter=delimiter)) if number > skip else []
        if any(cell.strip() for cell in row[width:]):
            raise InputError(
                f"Row {number} of {name} has {len(row)} cells, and the header has {width}. "
                f"Put quotes around cells that contain {delimiter!r}, or set `data.delimiter`."
            )
        ledger.count("Short rows filled with blanks", 0 < len(row) < width)
        padded.append({str(i): cell or None for i, cell in enumerate(row[:width])})
    order = np.insert(
        np.arange(len(table)),
        np.array(list(ragged)) - 1 - np.arange(len(ragged)),
        len(table) + np.arange(len(ragged)),
    )
    return pa.concat_tables([table, pa.Table.from_pylist(padded, schema)]).take(order[skip:])


def _read(
    content: bytes,
    delimiter: str,
    schema: pa.Schema,
    skip: int = 0,
    on_ragged: Callable[..., str] | None = None,
) -> pa.Table:
    """Ragged rows are numbered only when it reads on one thread."""
    has_quoted_cells = content.find(b'"', max(content.find(b"\n"), 0)) >= 0
    return pyarrow.csv.read_csv(
        pa.BufferReader(content),
        pyarrow.csv.ReadOptions(
            column_names=schema.names,
            skip_rows_after_names=skip,
            use_threads=on_ragged is None,
            block_size=_BLOCK_BYTES,
        ),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=has_quoted_cells,
            ignore_empty_lines=False,
            invalid_row_handler=on_ragged,
        ),
        pyarrow.csv.ConvertOptions(
            column_types=schema, null_values=[""], strings_can_be_null=True, check_utf8=False
        ),
    )
