"""Where a long delimited file can be cut between two rows."""

import csv
import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np

from nightcast.arrays import Ints
from nightcast.errors import InputError
from nightcast.io.pieces import changed_while_read

RANGE_BYTES = 24 * 2**20
"""The allocator reuses blocks of up to 32 MiB, and gets larger ones from the system each time."""
_SCAN_BYTES = 2**20
_SAMPLE_BYTES = 2**16
_ENDING_BYTES = 256


@dataclass(frozen=True)
class TextRange:
    start: int
    stop: int
    rows_before: int
    """In the file, with its header and blank rows."""
    rows: int
    """An estimate, for the last range."""
    ending: bytes
    """Its last bytes, which move if the file is replaced, but not if it is appended to."""

    def read(self, path: Path, name: str) -> bytes:
        with path.open("rb") as file:
            content = _read_range(file, self.start, self.stop)
        if len(content) < self.stop - self.start or not content.endswith(self.ending):
            raise changed_while_read(name)
        return content


def text_ranges(path: Path, name: str, delimiter: str) -> Iterator[TextRange]:
    size, start, rows_before = path.stat().st_size, 0, 0
    with path.open("rb") as file:
        # The last range is long enough to hold all the footnotes.
        while size - start > 1.5 * RANGE_BYTES:
            if not (rows := _skip_rows(file, start + RANGE_BYTES, name, delimiter, rows_before)):
                break
            yield (part := _range(file, start, file.tell(), rows_before, rows))
            start, rows_before = part.stop, rows_before + rows
        sample = _read_range(file, start, start + _SAMPLE_BYTES)
        rows = sample.count(_line_end(sample)) * (size - start) // max(len(sample), 1)
        yield _range(file, start, size, rows_before, rows)


def unclosed_quote(row: int, name: str) -> InputError:
    return InputError(f"Row {row} of {name} opens a quote that is never closed.")


def _range(file: IO[bytes], start: int, stop: int, rows_before: int, rows: int) -> TextRange:
    """Leaves the file at `stop`."""
    ending = _read_range(file, max(start, stop - _ENDING_BYTES), stop)
    return TextRange(start, stop, rows_before, rows, ending)


def _read_range(file: IO[bytes], start: int, stop: int) -> bytes:
    file.seek(start)
    return file.read(stop - start)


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
    ends = np.flatnonzero(is_end) + 1
    starts, ends_row, next_line = np.append(0, ends[:-1]), np.ones(len(ends), bool), 0
    for line in _unbalanced_lines(codes, ends, delimiter).tolist():
        if line >= next_line:
            lines = (block[starts[n] : ends[n]].decode("latin-1") for n in range(line, len(ends)))
            try:
                next(reader := csv.reader(chain(lines, [""]), delimiter=delimiter))
            except csv.Error:
                raise unclosed_quote(rows_before + int(ends_row[:line].sum()) + 1, name) from None
            next_line = line + reader.line_num
            ends_row[line : next_line - 1] = False
    return int(ends_row.sum()), int(ends[ends_row].max(initial=0))


def _unbalanced_lines(codes: np.ndarray, ends: Ints, delimiter: str) -> Ints:
    """Those that may end inside a cell: with an odd number of quotes, or one as in `5" pipe`."""
    quotes = np.flatnonzero(codes == ord('"'))
    counts = np.diff(np.searchsorted(quotes, ends), prepend=0)
    is_odd, lines = counts % 2 == 1, np.repeat(np.arange(len(ends)), counts)
    is_even = ~is_odd[lines]
    opening, lines = quotes[: len(lines)][is_even][::2], lines[is_even][::2]
    is_stray = (opening > 0) & ~np.isin(codes[opening - 1], list(f'"\r\n{delimiter}'.encode()))
    return np.union1d(np.flatnonzero(is_odd), lines[is_stray])
