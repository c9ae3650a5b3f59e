"""A panel's steps as blocks: files named by their digest, which snapshots can therefore share.

Blocks are cut on absolute time, so one stays the same while a panel gains or drops other steps.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa

from nightcast.data.digest_files import checked, write_into
from nightcast.data.grid import MONDAY
from nightcast.data.panel import Panel

FOLDER = "blocks"
"""Beside the snapshot that lists them."""
_SIZES = (8, 64, 512, 4096)
"""In steps. Short blocks at a panel's ends keep what changes small, and long ones the files few."""

Block = tuple[str, int, int]
"""A file's name, its first column and the column after its last."""


def write_blocks(
    panel: Panel, arrays: Mapping[str, np.ndarray], folder: Path
) -> tuple[list[Block], dict[str, np.ndarray]]:
    """Returns the blocks, and for each [row, step] array the [block, row] flags of stored rows.

    A block leaves out the rows that are blank in it, so that a new series changes no old block.
    """
    blocks, stored = [], []
    for start, stop in pairwise(_cuts(panel)):
        parts = [values[:, start:stop] for values in arrays.values()]
        stored.append(flags := [~np.isnan(part).all(axis=1) for part in parts])
        content = _compressed(part[rows] for part, rows in zip(parts, flags, strict=True))
        blocks.append((write_into(folder, content, ".zst").name, start, stop))
    return blocks, dict(zip(arrays, map(np.array, zip(*stored, strict=True)), strict=True))


def read_blocks(
    blocks: Sequence[Block], stored: Mapping[str, np.ndarray], folder: Path
) -> dict[str, np.ndarray]:
    """Undoes `write_blocks`. The arrays that end at the origin are narrower in the last block."""
    arrays: dict[str, np.ndarray] = {}
    # The last block comes first, as it tells each array's width.
    for at, (file, start, _) in reversed(list(enumerate(blocks))):
        with pa.input_stream(str(checked(folder / file)), "zstd") as stream:
            for name, rows in stored.items():
                part = np.lib.format.read_array(stream)
                stop = start + part.shape[1]
                if name not in arrays:
                    arrays[name] = np.full((rows.shape[1], stop), None, part.dtype)
                arrays[name][rows[at], start:stop] = part
    return arrays


def _cuts(panel: Panel) -> list[int]:
    """The columns at which blocks start, and the width. The last block holds the horizon."""
    times = panel.times[panel.times[:, -1].argmax(), : panel.end + 1]
    numbers = panel.grid.floor(times) - panel.grid.floor(np.array([MONDAY]))
    first, last = int(numbers[0]), int(numbers[-1])
    starts = np.array([first])
    for size in _SIZES:
        bounds = np.arange(-(-first // size), last // size + 1) * size
        if len(bounds):
            starts = np.union1d(starts[(starts < bounds[0]) | (starts > bounds[-1])], bounds)
    return [*np.unique(np.searchsorted(numbers, starts)).tolist(), panel.times.shape[1]]


def _compressed(arrays: Iterator[np.ndarray]) -> bytes:
    """NumPy's `.npy` format, one array after another, in Zstandard."""
    sink = pa.BufferOutputStream()
    with pa.CompressedOutputStream(sink, "zstd") as stream:
        for array in arrays:
            np.lib.format.write_array(stream, np.ascontiguousarray(array), allow_pickle=False)
    return bytes(sink.getvalue())
