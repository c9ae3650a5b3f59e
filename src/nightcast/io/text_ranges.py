"""Where a long delimited file can be cut between two rows."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nightcast.arrays import Ints
from nightcast.errors import InputError

RANGE_BYTES = 2**25
_SAMPLE_BYTES = 2**16


@dataclass(frozen=True)
class TextRange:
    start: int
    stop: int
    rows_before: int
    """In the file, with its header and blank rows."""
    rows: int
    """An estimate, for the last range."""


def text_ranges(path: Path, name: str, delimiter: str) -> Iterator[TextRange]:
    size, start, rows_before = path.stat().st_size, 0, 0
    with path.open("rb") as file:
        # The last range is long enough to hold all the footnotes.
        while size - start > 1.5 * RANGE_BYTES:
            # The block's last row may be cut off within a cell of several lines.
            ends = _row_ends(file.read(RANGE_BYTES), name, delimiter, rows_before)[:-1]
            if not len(ends):
                break
            yield TextRange(start, start + int(ends[-1]), rows_before, len(ends))
            start, rows_before = start + int(ends[-1]), rows_before + len(ends)
            file.seek(start)
        file.seek(start)
        sample = file.read(_SAMPLE_BYTES)
    rows = sample.count(_line_end(sample)) * (size - start) // max(len(sample), 1)
    yield TextRange(start, size, rows_before, rows)


def unclosed_quote(row: int, name: str) -> InputError:
    return InputError(f"Row {row} of {name} opens a quote that is never closed.")


def _line_end(block: bytes) -> bytes:
    return b"\n" if b"\n" in block else b"\r"


def _row_ends(block: bytes, name: str, delimiter: str, rows_before: int) -> Ints:
    """The position after each row. One of several lines starts with an odd number of quotes."""
    codes = np.frombuffer(block, np.uint8)
    ends = np.flatnonzero(codes == ord(_line_end(block))) + 1
    if b'"' not in block:
        return ends
    starts, quotes = np.append(0, ends[:-1]), np.flatnonzero(codes == ord('"'))
    ends_row, next_line = np.ones(len(ends), bool), 0
    for line in np.flatnonzero(np.diff(np.searchsorted(quotes, ends), prepend=0) % 2).tolist():
        if line >= next_line:
            lines = (block[starts[n] : ends[n]].decode("latin-1") for n in range(line, len(ends)))
            try:
                next(reader := csv.reader(lines, delimiter=delimiter))
            except csv.Error:
                raise unclosed_quote(rows_before + int(ends_row[:line].sum()) + 1, name) from None
            next_line = line + reader.line_num
            ends_row[line : next_line - 1] = False
    return ends[ends_row]
