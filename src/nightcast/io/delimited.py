"""CSV and other delimited text."""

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
from nightcast.errors import InputError
from nightcast.io import limits
from nightcast.io.layout import HEAD_ROWS, find_header, trim
from nightcast.io.raw_table import RawTable
from nightcast.io.read_log import ReadLog

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252"]
"""Detection is limited to these: a table has too few words to tell legacy code pages apart."""
_DELIMITERS = [",", ";", "\t", "|"]
_HEAD_BYTES = 2**22
_BLOCK_BYTES = 2**20
_DIALECT_SAMPLE = 2**14


def read_delimited(
    content: bytes, name: str, settings: Data, wanted: Collection[str], log: ReadLog
) -> RawTable:
    # ASCII needs no decoding, which would add about 40% to the time of reading.
    if settings.encoding or not content.isascii():
        content = _as_utf8(content, name, settings.encoding, log)
    head = content[:_HEAD_BYTES].decode(errors="ignore")
    if "\0" in head:
        raise InputError(f"{name} has NUL bytes, so it is not plain text. Save it as UTF-8 CSV.")
    delimiter = settings.delimiter or _delimiter(head)
    try:
        rows = list(
            islice(csv.reader(io.StringIO(head, newline=""), delimiter=delimiter), HEAD_ROWS)
        )
        if not any(cell.strip() for row in rows for cell in row):
            raise InputError(f"{name} is empty.")
        above = find_header(rows, wanted)
        limits.COLUMNS.enforce(len(rows[above]), name)
        table = None if above else _parse_typed(content, delimiter, rows, settings)
        if table is None:
            table = _parse(content, name, delimiter, above + 1, len(rows[above]), log)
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
    log.count("Rows above the header skipped", above)
    table = table.rename_columns(rows[above])
    row_numbers = np.arange(above + 2, above + 2 + len(table), dtype=np.int32)
    return trim(RawTable(table, row_numbers, (name,), "." if delimiter == "," else None), log)


def _as_utf8(content: bytes, name: str, encoding: str | None, log: ReadLog) -> bytes:
    import chardet

    if not encoding:
        found = chardet.detect(content, max_bytes=len(content), include_encodings=_ENCODINGS)
        encoding, remedy = str(found["encoding"]), "If names look wrong, set `data.encoding`."
        log.count("Files read as Western European text", "1252" in encoding, remedy)
    try:
        return content.decode(encoding).removeprefix("\ufeff").encode()
    except (UnicodeError, LookupError):
        raise InputError(
            f"{name} is not text in the expected encoding, a workbook or Parquet. "
            "If it is text, save it as UTF-8 or set `data.encoding`."
        ) from None


def _delimiter(head: str) -> str:
    import clevercsv

    sample = "\n".join(re.split(r"\r\n?|\n", head[:_DIALECT_SAMPLE])[:HEAD_ROWS])
    dialect = clevercsv.Detector().detect(sample, delimiters=_DELIMITERS)
    return str((dialect and dialect.delimiter) or ",")


def _parse_typed(
    content: bytes, delimiter: str, head: list[list[str]], settings: Data
) -> pa.Table | None:
    """The fast path, without ragged rows: Arrow converts ISO times and plain numbers as it reads.

    On one long series this saves a third of the time and of the memory.
    """
    columns = {name: "".join(cells) for name, *cells in zip(*head, strict=False)}
    numbers = {*settings.target, *settings.inputs} - {*settings.categorical, *settings.identifiers}
    text = {name: columns[name] for name in numbers.intersection(columns)}
    types = {}
    if delimiter == "," and settings.decimal != "," and "," not in "".join(text.values()):
        types = {name: pa.float64() for name in text if re.fullmatch(r"[-.\d]+", text[name])}
    if len(settings.time) == 1 and re.match(r"\d{4}-", columns.get(settings.time[0], "")):
        types |= (
            {}
            if settings.date_format or settings.time[0] in settings.categorical
            else {settings.time[0]: pa.timestamp("us")}
        )
    schema = pa.schema({str(i): types.get(name, pa.string()) for i, name in enumerate(head[0])})
    with suppress(pa.ArrowInvalid):
        return _read(content, delimiter, schema, skip=1)
    return None


def _parse(
    content: bytes, name: str, delimiter: str, skip: int, width: int, log: ReadLog
) -> pa.Table:
    """The rows after the first `skip`, blank ones too, so that positions are row numbers."""
    schema = pa.schema({str(i): pa.string() for i in range(width)})
    ragged: dict[int, str] = {}

    def record(row: pyarrow.csv.InvalidRow) -> str:
        ragged[row.number] = row.text
        return "skip"

    table = _read(content, delimiter, schema, on_ragged=record)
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
        log.count("Short rows filled with blanks", 0 < len(row) < width)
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
    """Arrow numbers ragged rows only when it reads on one thread."""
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
