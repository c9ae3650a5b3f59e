"""Where a long delimited file can be cut between two rows."""

import csv
import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np

from nightcast.errors import InputError

RANGE_BYTES = 24 * 2**20
"""The allocator reuses blocks of up to 32 MiB, and gets larger ones from the system each time."""
_SCAN_BYTES = 2**20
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
            if not (rows := _skip_rows(file, start + RANGE_BYTES, name, delimiter, rows_before)):
                break
            yield TextRange(start, file.tell(), rows_before, rows)
            start, rows_before = file.tell(), rows_before + rows
        file.seek(start)
        sample = file.read(_SAMPLE_BYTES)
    rows = sample.count(_line_end(sample)) * (size - start) // max(len(sample), 1)
    yield TextRange(start, size, rows_before, rows)


def unclosed_quote(row: int, name: str) -> InputError:
    return InputError(f"Row {row} of {name} opens a quote that is never closed.")


def _line_end(block: bytes) -> bytes:
    return b"\n" if b"\n" in block else b"\r"


def _skip_rows(file: IO[bytes], until: int, name: str, delimiter: str, rows_before: int) -> int:
    """Moves to the end of a row near that position, and counts the rows on the way."""
    rows = 0
    while block := file.read(min(_SCAN_BYTES, until - file.tell())):
        count, stop = _complete_rows(block, name, delimiter, rows_before + rows)
        file.seek(stop - len(block), os.SEEK_CUR)
        if not count:
            break
        rows += count
    return rows


def _complete_rows(block: bytes, name: str, delimiter: str, rows_before: int) -> tuple[int, int]:
    """How many there are, and where the last one ends."""
    codes, line_end = np.frombuffer(block, np.uint8), _line_end(block)
    # A carriage return that ends the block may be the first half of a line end.
    is_end = codes[:-1] == ord(line_end)
    if b'"' not in block:
        return int(np.count_nonzero(is_end)), block.rfind(line_end, 0, -1) + 1
    ends, quotes = np.flatnonzero(is_end) + 1, np.flatnonzero(codes == ord('"'))
    starts, ends_row, next_line = np.append(0, ends[:-1]), np.ones(len(ends), bool), 0
    # A row of several lines starts with an odd number of quotes, but so does one with 5" in it.
    for line in np.flatnonzero(np.diff(np.searchsorted(quotes, ends), prepend=0) % 2).tolist():
        if line >= next_line:
            lines = (block[starts[n] : ends[n]].decode("latin-1") for n in range(line, len(ends)))
            try:
                next(reader := csv.reader(chain(lines, [""]), delimiter=delimiter))
            except csv.Error:
                raise unclosed_quote(rows_before + int(ends_row[:line].sum()) + 1, name) from None
            next_line = line + reader.line_num
            ends_row[line : next_line - 1] = False
    return int(ends_row.sum()), int(ends[ends_row].max(initial=0))
