"""When a job is large, and how its series are then split and sampled.

`lengths` is each series' number of steps, from its first actual to the end of the panel.
"""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from nightcast.arrays import Ints

CELLS = 1_000_000
"""Series times steps of a partition, and of the sample."""
SERIES = 1_500
FEWEST_SAMPLED = 20
_FREE_PADDING = 0.1
"""The share of `CELLS` up to which series of any lengths may be held together."""


def is_large(lengths: Ints) -> bool:
    """Whether there is over twice a sample, or one array of all series would be mostly padding."""
    dense = len(lengths) * int(lengths.max())
    is_padded = dense > 2 * max(CELLS, int(lengths.sum()))
    return is_padded or len(lengths) > 2 * _sample_size(int(lengths.max()))


def partition(lengths: Ints) -> list[Ints]:
    """Ascending rows of series of similar length. Those of one length are dealt out in turn."""
    order = np.argsort(-lengths, kind="stable")
    groups: list[Ints] = []
    while len(order):
        dense = lengths[order[0]] * np.arange(1, len(order) + 1)
        fits = dense <= np.maximum(2 * np.cumsum(lengths[order]), _FREE_PADDING * CELLS)
        count = int(fits.sum())
        rows, order = np.sort(order[:count]), order[count:]
        parts = min(math.ceil(max(dense[count - 1] / CELLS, count / SERIES)), count)
        groups += [rows[first::parts] for first in range(parts)]
    return groups


def sample(names: Sequence[str], lengths: Ints, size: int | None = None) -> tuple[Ints, int]:
    """Its rows and its number of steps: enough for nine series in ten, whole.

    Series are drawn by a hash of their names, so the sample is the same from night to night.
    """
    begun = np.flatnonzero(lengths)
    steps = int(np.quantile(lengths[begun], 0.9, method="higher"))
    order = np.argsort(pd.util.hash_array(np.array(names, object)[begun]), kind="stable")
    # In powers of a small ratio, so that one more step of history seldom changes the size.
    rounded = int(1.25 ** math.ceil(math.log(steps, 1.25)))
    return np.sort(begun[order[: size or _sample_size(rounded)]]), steps


def _sample_size(steps: int) -> int:
    return min(max(CELLS // max(steps, 1), FEWEST_SAMPLED), SERIES)
