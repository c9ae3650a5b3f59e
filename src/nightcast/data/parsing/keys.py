"""Series' keys as labels, and the hash that deals series into buckets."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nightcast.arrays import Flags, Ints
from nightcast.io.column_types import as_text
from nightcast.io.raw_table import RawTable, clean_text


@dataclass(frozen=True)
class HashRange:
    """The series of a bucket: those whose hash leaves one of these remainders."""

    divisor: int = 1
    remainders: tuple[int, ...] = (0,)

    def holds(self, hashes: Ints) -> Flags:
        return np.isin(hashes % self.divisor, self.remainders)


def as_labels(values: pa.Array) -> pd.Series:
    """As clean text, with one spelling for each accent, whole number and truth value."""
    text = as_text(values).fill_null("")
    # Most keys are plain already, and cleaning a million of them takes half a second.
    is_odd = pc.invert(pc.match_substring_regex(text, r"^[\w-]+( [\w-]+)*$"))
    if is_odd.true_count:
        odd = clean_text(text.filter(is_odd)).str.normalize("NFC")
        odd = odd.str.replace(r"^(-?\d+)\.0$", r"\1", regex=True)
        text = pc.replace_with_mask(text, is_odd, pa.array(odd.tolist(), text.type))
    labels = pd.Series(text, dtype="str")
    return labels.replace({"True": "true", "TRUE": "true", "False": "false", "FALSE": "false"})


def hash_rows(raw: RawTable, names: Iterable[str]) -> Ints:
    """[row]: the hash of the name that those key columns make."""
    hashes = np.zeros(len(raw), np.uint16)
    for name in names:
        rows, values = raw.encoded(name)
        hashes += hash_labels(as_labels(values)).take(rows)
    return hashes


def hash_labels(labels: pd.Series) -> Ints:
    """16 bits each, the same in every process. That of `a/b` is the sum of those of `a` and `b`.

    A name thus has the hash of its key columns, however it divides into them. The ` (2)` that
    tells equal names apart is ignored.
    """
    parts = pc.split_pattern(pa.chunked_array(labels, pa.large_string()).combine_chunks(), "/")
    if pc.any(pc.ends_with(text := parts.flatten(), ")")).as_py():
        text = pc.replace_substring_regex(text, r"( \(\d+\))+$", "")
    hashes = pd.util.hash_array(text.to_numpy(zero_copy_only=False), categorize=False)
    return np.asarray(np.add.reduceat(hashes, parts.offsets.to_numpy()[:-1]).astype(np.uint16))
