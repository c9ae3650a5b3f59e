"""A digest of the data that each origin saw, which stays the same when old rows are dropped.

It is a sum of the values' hashes. What a series has lost from its start since the last night is
added back from that night's hashes, so only a change to a value that is still present shows.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from pandas.util import hash_array

from nightcast.arrays import Floats, Times
from nightcast.data.panel import Panel

_LEAST_KEPT = 0.9
"""Of last night's number of actuals. Data that shrank by more is another history to learn from."""


@dataclass(frozen=True, eq=False)
class ValueHashes:
    """What one night leaves for the next."""

    layout: str
    actuals: int
    times: Times
    arrays: Mapping[str, np.ndarray]
    """Each [1 or series, step]."""
    dropped: Mapping[str, np.ndarray]
    """Each [1 or series]: the sum of those that earlier nights had before a row's first."""

    def before(self, name: str, starts: Times) -> np.ndarray:
        """[1 or series]: the sum of that array's hashes before those times."""
        if len(starts) != len(self.arrays[name]):
            return np.zeros(len(starts), np.uint32)
        lost = self.arrays[name] * (self.times < starts[:, None])
        return np.asarray(self.dropped[name] + lost.sum(axis=1, dtype=np.uint32))


class DataDigests:
    def __init__(self, panel: Panel, earlier: ValueHashes | None = None) -> None:
        self.panel, times = panel, panel.times[:, : panel.end]
        shape = [panel.series, panel.frequency, panel.seasons, panel.horizon, panel.timezone]
        names = [list(panel.known), list(panel.observed), sorted(panel.categories)]
        layout = _digest(repr([*shape, *names, panel.attributes]).encode())
        actuals = int(np.sum(~np.isnan(panel.target)))
        arrays = {
            name: self._hashes(name, values[:, : panel.end], times)
            for name, values in {"": panel.target, **panel.inputs}.items()
        }
        if earlier and (earlier.layout != layout or actuals < _LEAST_KEPT * earlier.actuals):
            earlier = None
        dropped, self._present, self._with_dropped = {}, {}, {}
        for name, hashes in arrays.items():
            rows, firsts = np.arange(len(hashes)), (hashes > 0).argmax(axis=1)
            starts = np.broadcast_to(times, hashes.shape)[rows, firsts]
            dropped[name] = earlier.before(name, starts) if earlier else np.zeros_like(hashes[:, 0])
            by_step = hashes.sum(axis=0, dtype=np.uint32)
            self._present[name] = by_step.cumsum(dtype=np.uint32)
            np.add.at(by_step, firsts, dropped[name])
            self._with_dropped[name] = by_step.cumsum(dtype=np.uint32)
        self.hashes = ValueHashes(layout, actuals, times, arrays, dropped)

    def of_forecast(self, origin: int, remembered: Mapping[str, Floats]) -> str:
        """`remembered` has the known columns that the origin's own night had otherwise."""
        times = self.panel.times[:, origin : origin + self.panel.horizon]
        parts = [n.encode() + self._hashes(n, v, times).tobytes() for n, v in remembered.items()]
        return self._at(origin, self._with_dropped, b"".join(parts))

    def of_fit(self, origin: int) -> str:
        """Dropped rows change it, as a fit refers to columns by position and to labels by code."""
        if origin + self.panel.horizon > self.panel.end:
            return ""
        return self._at(origin, self._present, self.panel.times[:, 0].tobytes())

    def _at(self, origin: int, running: Mapping[str, np.ndarray], more: bytes) -> str:
        panel = self.panel
        sums = [own[origin - 1 + panel.horizon * (n in panel.known)] for n, own in running.items()]
        seen = np.array(sums).tobytes() + panel.times[:, origin].tobytes()
        return _digest(self.hashes.layout.encode() + seen + more)

    def _hashes(self, name: str, values: Floats, times: Times) -> np.ndarray:
        """Of each value with its row and time. Only a missing value has 0."""
        is_present = ~np.isnan(values)
        if labels := self.panel.categories.get(name):  # Codes change when early rows go.
            bits = hash_array(np.array(labels, object))[np.nan_to_num(values).astype(int)]
        else:
            bits = np.asarray(values, float).view(np.uint64)
        rows = _mixed(np.arange(1, len(values) + 1, dtype=np.uint64))[:, None]
        places = _mixed(rows + times.view(np.uint64))
        return np.asarray(np.maximum(_mixed(bits ^ places).astype(np.uint32), 1) * is_present)


def _mixed(bits: np.ndarray) -> np.ndarray:
    return np.asarray(hash_array(bits.ravel()).reshape(bits.shape))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
