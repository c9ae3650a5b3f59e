"""A source as pieces that can be read apart, so that a large one is never held whole."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

import pandas as pd
import pyarrow as pa

from nightcast.errors import SourceUnavailableError
from nightcast.io import limits
from nightcast.io.raw_table import RawTable
from nightcast.io.read_log import ReadLog
from nightcast.io.scratch import Scratch

PIECE_CELLS = 8_000_000
_FEWEST_COLUMNS = 8
"""A row takes about as much memory to parse as this many cells, however few it has."""


@dataclass(frozen=True, eq=False)
class Piece:
    read: Callable[[ReadLog], Iterable[RawTable]]
    """It can be sent to a worker. Each table has about `PIECE_CELLS` at most."""
    rows: int
    """An estimate, for text."""
    columns: int
    bytes: int = 0
    """Of text that is read at once."""
    is_in_memory: bool = False

    @property
    def cells(self) -> int:
        return cells_in(self.rows, self.columns)


@dataclass(frozen=True, eq=False)
class PiecedSource:
    parts: tuple[str, ...]
    """As `RawTable.parts`, for the row numbers of all the pieces."""
    pieces: Sequence[Piece]
    scratch: Scratch | None = None
    """Holds what was downloaded, unpacked or fetched."""

    @classmethod
    def of_table(cls, raw: RawTable) -> "PiecedSource":
        width = len(raw.names)
        slices = [raw.slice(rows) for rows in _slices(len(raw), width)]
        pieces = [Piece(partial(_given, own), len(own), width, is_in_memory=True) for own in slices]
        return cls(raw.parts, pieces)

    @classmethod
    def of_frame(cls, frame: pd.DataFrame, name: str = "the data frame") -> "PiecedSource":
        pieces = []
        for rows in _slices(*frame.shape):
            read = partial(_convert, own := frame.iloc[rows], name, rows.start + 1)
            pieces.append(Piece(read, len(own), own.shape[1], is_in_memory=True))
        return cls((name,), pieces)

    @property
    def cells(self) -> int:
        return sum(piece.cells for piece in self.pieces)

    def mapped(self, change: Callable[[RawTable, ReadLog], RawTable]) -> "PiecedSource":
        """`change` is applied to every table of one file, so only its first notes are kept."""
        pieces = [
            replace(piece, read=partial(_changed, piece.read, change, number == 0))
            for number, piece in enumerate(self.pieces)
        ]
        return replace(self, pieces=pieces)

    def first_table(self) -> RawTable:
        return replace(next(iter(self.pieces[0].read(ReadLog()))), parts=self.parts)

    def whole(self, log: ReadLog) -> RawTable:
        limits.BYTES.enforce(sum(piece.bytes for piece in self.pieces), self.parts[0])
        limits.CELLS.enforce(
            sum(piece.rows * piece.columns for piece in self.pieces), self.parts[0]
        )
        with ThreadPoolExecutor(pa.cpu_count()) as threads:
            found = list((threads.map if self.pieces[1:] else map)(_read_all, self.pieces))
        for _, own in found:
            log.add(own)
        return RawTable.concat([raw for tables, _ in found for raw in tables], self.parts)


def changed_while_read(name: str) -> SourceUnavailableError:
    return SourceUnavailableError(
        f"{name} changed while it was being read. Run again once its export has finished."
    )


def cells_in(rows: int, columns: int) -> int:
    return rows * max(columns, _FEWEST_COLUMNS)


def rows_per_piece(columns: int) -> int:
    return max(PIECE_CELLS // cells_in(1, columns), 1)


def _slices(rows: int, columns: int) -> list[slice]:
    step = rows_per_piece(columns)
    return [slice(start, start + step) for start in range(0, max(rows, 1), step)]


def _read_all(piece: Piece) -> tuple[list[RawTable], ReadLog]:
    return list(piece.read(log := ReadLog())), log


def _given(raw: RawTable, _: ReadLog) -> list[RawTable]:
    return [raw]


def _convert(frame: pd.DataFrame, name: str, first_row: int, _: ReadLog) -> list[RawTable]:
    return [RawTable.of(frame, name, first_row)]


def _changed(
    read: Callable[[ReadLog], Iterable[RawTable]],
    change: Callable[[RawTable, ReadLog], RawTable],
    is_first: bool,
    log: ReadLog,
) -> Iterator[RawTable]:
    for number, raw in enumerate(read(log)):
        yield change(raw, log if is_first and number == 0 else ReadLog())
