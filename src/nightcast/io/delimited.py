"""CSV and other delimited text."""

import csv
import io
import re
import shutil
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from nightcast.config.data import Data
from nightcast.errors import InputError
from nightcast.io import limits
from nightcast.io.column_types import MAYBE_THOUSANDS
from nightcast.io.compression import first_bytes
from nightcast.io.layout import HEAD_ROWS, find_header, trim, trim_rows
from nightcast.io.pieces import Piece, PiecedSource
from nightcast.io.raw_table import RawTable
from nightcast.io.read_log import ReadLog
from nightcast.io.scratch import Scratch
from nightcast.io.text_ranges import TextRange, text_ranges, unclosed_quote

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252"]
"""Detection is limited to these: a table has too few words to tell legacy code pages apart."""
_DELIMITERS = [",", ";", "\t", "|"]
_HEAD_BYTES = 2**22
_BLOCK_BYTES = 2**20
_CHECKED_BYTES = 2**18
_DIALECT_SAMPLE = 2**14


@dataclass(frozen=True, eq=False)
class DelimitedFile:
    """A UTF-8 file, with the layout that its first rows show."""

    path: Path
    name: str
    delimiter: str
    above: int
    """The rows above the header."""
    header: list[str]
    types: Mapping[str, pa.DataType]
    """Of the columns that Arrow can convert as it reads: ISO times and plain numbers. On one long
    series this saves a third of the time and of the memory."""
    used: list[int]
    """The positions of the columns with a name, or a value in the first rows."""

    def read(self, part: TextRange, is_last: bool, log: ReadLog) -> list[RawTable]:
        limits.BYTES.enforce(part.stop - part.start, self.name)
        content = part.read(self.path, self.name)
        skip, is_whole = 0 if part.start else self.above + 1, is_last and not part.start
        with _csv_errors(self.name):
            table = None if self.above else self._parse_typed(content, skip, is_whole)
            table = self._parse(content, skip, part.rows_before, log) if table is None else table
        numbers = np.arange(len(table)) + (part.rows_before + skip + 1)
        last = "".join(str(column[-1].as_py()) for column in table.columns) if len(table) else ""
        if is_last and re.search(r"[\r\n]", last) and content.count(b'"') % 2:
            raise unclosed_quote(numbers[-1], self.name)
        log.count("Rows above the header skipped", 0 if part.start else self.above)
        decimal = "." if self.delimiter == "," else None
        raw = RawTable(table.rename_columns(self.header), numbers, (self.name,), decimal)
        if is_whole:
            return [trim(raw, log)]
        log.count("Blank columns dropped", 0 if part.start else len(self.header) - len(self.used))
        raw = trim_rows(
            replace(raw, table=raw.table.select(self.used)), log, not part.start, is_last
        )
        return [self._typed(raw)]

    def _typed(self, raw: RawTable) -> RawTable:
        """Like the other pieces, if only a footnote or another column kept this one as text."""
        table = raw.table
        for position, name in enumerate(raw.names):
            if name in self.types:
                with suppress(pa.ArrowInvalid):
                    table = table.set_column(position, name, table[position].cast(self.types[name]))
        return replace(raw, table=table)

    def _parse_typed(self, content: bytes, skip: int, is_whole: bool) -> pa.Table | None:
        """The fast path, without ragged rows. Pieces have a thread each, so they need no more."""
        types = {str(i): self.types.get(name, pa.string()) for i, name in enumerate(self.header)}
        with suppress(pa.ArrowInvalid):
            return _read(content, self.delimiter, pa.schema(types), skip, use_threads=is_whole)
        return None

    def _parse(self, content: bytes, skip: int, rows_before: int, log: ReadLog) -> pa.Table:
        """The rows after the first `skip`, blank ones too, so that positions are row numbers."""
        delimiter, width = self.delimiter, len(self.header)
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
                    f"Row {rows_before + number} of {self.name} has {len(row)} cells, and the "
                    f"header has {width}. Put quotes around cells that contain {delimiter!r}, or "
                    "set `data.delimiter`."
                )
            log.count("Short rows filled with blanks", 0 < len(row) < width)
            padded.append({str(i): cell or None for i, cell in enumerate(row[:width])})
        order = np.insert(
            np.arange(len(table)),
            np.array(list(ragged)) - 1 - np.arange(len(ragged)),
            len(table) + np.arange(len(ragged)),
        )
        return pa.concat_tables([table, pa.Table.from_pylist(padded, schema)]).take(order[skip:])


def open_delimited(
    path: Path, name: str, settings: Data, wanted: Collection[str], scratch: Scratch, log: ReadLog
) -> PiecedSource:
    path = _as_utf8(path, name, settings.encoding, scratch, log)
    head = first_bytes(path, _HEAD_BYTES).decode(errors="ignore")
    if "\0" in head:
        raise InputError(f"{name} has NUL bytes, so it is not plain text. Save it as UTF-8 CSV.")
    delimiter = settings.delimiter or _delimiter(head)
    with _csv_errors(name):
        lines = io.StringIO(head, newline="")
        rows = list(islice(csv.reader(lines, delimiter=delimiter), HEAD_ROWS))
    if not any(cell.strip() for row in rows for cell in row):
        raise InputError(f"{name} is empty.")
    above = find_header(rows, wanted)
    limits.COLUMNS.enforce(width := len(rows[above]), name)
    used = [i for i in range(width) if any(any(row[i : i + 1]) for row in rows[above:])]
    types = {} if above else _types(rows, delimiter, settings)
    file = DelimitedFile(path, name, delimiter, above, rows[above], types, used)
    ranges = list(text_ranges(path, name, delimiter))
    pieces = [
        Piece(
            partial(file.read, part, part is ranges[-1]), part.rows, width, part.stop - part.start
        )
        for part in ranges
    ]
    return PiecedSource((name,), pieces)


@contextmanager
def _csv_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (csv.Error, pa.ArrowInvalid) as error:
        raise InputError(
            f"{name} cannot be read as delimited text ({error}). "
            "Look for a quote that is never closed."
        ) from None


def _as_utf8(path: Path, name: str, encoding: str | None, scratch: Scratch, log: ReadLog) -> Path:
    """ASCII needs no decoding, which would add about 40% to the time of reading."""
    if not encoding:
        with path.open("rb") as file:
            if all(block.isascii() for block in iter(partial(file.read, _CHECKED_BYTES), b"")):
                return path
            # From the first block that is not, to the end of a line so as to cut no character.
            file.seek((file.tell() - 1) // _CHECKED_BYTES * _CHECKED_BYTES)
            block = file.read(_HEAD_BYTES) + file.readline(_HEAD_BYTES)
        import chardet

        found = chardet.detect(block, max_bytes=len(block), include_encodings=_ENCODINGS)
        encoding, remedy = str(found["encoding"]), "If names look wrong, set `data.encoding`."
        log.count("Files read as Western European text", "1252" in encoding, remedy)
    try:
        with (
            path.open(encoding=encoding, newline="") as text,
            (copy := scratch.new_path()).open("w", encoding="utf-8", newline="") as utf8,
        ):
            utf8.write(text.read(1).removeprefix("\ufeff"))
            shutil.copyfileobj(text, utf8, _BLOCK_BYTES)
    except (UnicodeError, LookupError):
        raise InputError(
            f"{name} is not text in the expected encoding, a workbook or Parquet. "
            "If it is text, save it as UTF-8 or set `data.encoding`."
        ) from None
    return copy


def _delimiter(head: str) -> str:
    import clevercsv

    sample = "\n".join(re.split(r"\r\n?|\n", head[:_DIALECT_SAMPLE])[:HEAD_ROWS])
    dialect = clevercsv.Detector().detect(sample, delimiters=_DELIMITERS)
    return str((dialect and dialect.delimiter) or ",")


def _types(head: list[list[str]], delimiter: str, settings: Data) -> dict[str, pa.DataType]:
    columns = {name: cells for name, *cells in zip(*head, strict=False)}
    numbers = {*settings.target, *settings.inputs} - {*settings.categorical, *settings.identifiers}
    cells = {name: columns[name] for name in numbers.intersection(columns)}
    types = {}
    if delimiter == "," and settings.decimal != "," and "," not in "".join(chain(*cells.values())):
        types = {name: pa.float64() for name, own in cells.items() if _are_plain_numbers(own)}
    time = settings.time[0] if len(settings.time) == 1 else ""
    times = "".join(columns.get(time, ()))
    is_iso = time and not settings.date_format and re.match(r"\d{4}-", times)
    return types | (
        {time: pa.timestamp("us")} if is_iso and time not in settings.categorical else {}
    )


def _are_plain_numbers(cells: list[str]) -> bool:
    """Not 007 or only the like of 1.234, which later rows may show to be a code or a thousand."""
    if not re.fullmatch(r"[-.\d]+", "".join(cells)) or any(re.match(r"0\d", c) for c in cells):
        return False
    fractions = [cell for cell in cells if "." in cell]
    return not fractions or not all(re.fullmatch(MAYBE_THOUSANDS, cell) for cell in fractions)


def _read(
    content: bytes,
    delimiter: str,
    schema: pa.Schema,
    skip: int = 0,
    on_ragged: Callable[..., str] | None = None,
    use_threads: bool = False,
) -> pa.Table:
    """Arrow numbers ragged rows only when it reads on one thread."""
    has_quoted_cells = content.find(b'"', max(content.find(b"\n"), 0) if skip else 0) >= 0
    return pyarrow.csv.read_csv(
        pa.BufferReader(content),
        pyarrow.csv.ReadOptions(
            column_names=schema.names,
            skip_rows_after_names=skip,
            use_threads=use_threads,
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
