"""A predictive distribution for each forecast, held as quantiles."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import ndtr, ndtri

from nightcast.arrays import Flags, Floats, Ints

if TYPE_CHECKING:
    from nightcast.models.stored_distribution import StoredDistribution

LEVELS = np.array([0.01, 0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.97, 0.99])
MEDIAN = 5
"""The position of 0.5 in `LEVELS`."""

_SCORES = ndtri(LEVELS)
_GRID = np.linspace(-3.6, 3.6, 49)
_MASSES = np.diff(ndtr(np.concatenate([[-np.inf], (_GRID[1:] + _GRID[:-1]) / 2, [np.inf]])))
_ROWS_AT_ONCE = 20_000

_KNOT_MASSES = np.array([np.interp(_GRID, _SCORES, knot) for knot in np.eye(len(LEVELS))]) @ _MASSES
_BEYOND = np.maximum(_GRID - _SCORES[-1], 0) @ _MASSES / (_SCORES[-1] - _SCORES[-2])
_KNOT_MASSES[[0, 1, -2, -1]] += _BEYOND * np.array([1, -1, -1, 1])


def mean_of(knots: Floats, floor: Any, ceiling: Any) -> Floats:
    """Of knots as [..., level], held within limits that broadcast to [...]."""
    return np.asarray(np.clip(knots, np.asarray(floor)[..., None], ceiling) @ _KNOT_MASSES)


def pooled_knots(members: Sequence[Floats], weights: Floats) -> Floats:
    """The weighted mean of the medians, and the harmonic mean of each distance from them.

    Knots are [..., level] and `weights` [member, ...]. A model with too little to learn from is
    far too wide more often than too narrow, so the narrower counts more.
    """
    median, precision = np.zeros((2, 1))
    for knots, share in zip(members, (weights / weights.sum(axis=0))[..., None], strict=True):
        own = knots[..., MEDIAN, None]
        median = median + share * own
        precision = precision + share / np.maximum(np.abs(knots - own), 1e-100)
    return np.asarray(median + np.sign(LEVELS - 0.5) / precision)


@dataclass(frozen=True, eq=False)
class Distribution:
    """Between and beyond `LEVELS`, quantiles are linear in the normal score of their level."""

    knots: Floats
    """[row, level], ascending, before the limits and rounding."""
    floor: Floats
    ceiling: Floats
    is_count: Flags
    """Where the target is whole numbers, as its quantiles then are. All three are [row]."""
    stated_mean: Floats | None = None
    """[row], where it is known better than the quantiles give it."""

    @classmethod
    def of(cls, knots: Floats, floor: Any, ceiling: Any, is_count: Any) -> "Distribution":
        """From knots as [..., level], with the rest broadcast to them."""
        rest = (
            np.broadcast_to(each, knots.shape[:-1]).ravel() for each in (floor, ceiling, is_count)
        )
        return cls(knots.reshape(-1, len(LEVELS)), *rest)

    @classmethod
    def concatenate(cls, parts: Sequence["Distribution"]) -> "Distribution":
        arrays = map(np.concatenate, zip(*(part._arrays for part in parts), strict=True))
        joined = cls(*arrays)
        if all(part.stated_mean is None for part in parts):
            return joined
        return replace(joined, stated_mean=np.concatenate([part.mean for part in parts]))

    @classmethod
    def blank(cls, rows: int) -> "Distribution":
        """To be filled by `put`, part by part."""
        floor, ceiling, mean = np.full((3, rows), np.nan)
        return cls(np.full((rows, len(LEVELS)), np.nan), floor, ceiling, np.zeros(rows, bool), mean)

    @property
    def is_complete(self) -> bool:
        return not np.isnan(self.knots).any()

    def copy(self) -> "Distribution":
        knots, floor, ceiling, is_count = (values.copy() for values in self._arrays)
        return Distribution(knots, floor, ceiling, is_count, self.mean.copy())

    def put(self, rows: Ints, part: "Distribution | StoredDistribution") -> None:
        part = part.take(slice(None))
        for own, values in zip((*self._arrays, self.mean), (*part._arrays, part.mean), strict=True):
            own[rows] = values

    def __len__(self) -> int:
        return len(self.knots)

    def take(self, rows: Any) -> "Distribution":
        mean = None if self.stated_mean is None else self.stated_mean[rows]
        return replace(Distribution(*(values[rows] for values in self._arrays)), stated_mean=mean)

    @property
    def median(self) -> Floats:
        return np.asarray(np.clip(self.knots[:, MEDIAN], self.floor, self.ceiling))

    def quantile(self, level: float, whole: bool = True) -> Floats:
        """`level` is strictly between 0 and 1."""
        return self.at_scores(np.full((1, 1), ndtri(level)), whole)[:, 0]

    @cached_property
    def mean(self) -> Floats:
        return self.moments[0] if self.stated_mean is None else self.stated_mean

    @cached_property
    def moments(self) -> Floats:
        """[3, row]: the mean, the standard deviation, and the covariance with the normal score."""
        found = np.empty((3, len(self)))
        for start in range(0, len(self), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            values = self.take(rows).at_scores(_GRID[None])
            mean = values @ _MASSES
            values -= mean[:, None]
            found[:, rows] = mean, np.sqrt(values**2 @ _MASSES), values @ (_MASSES * _GRID)
        return found

    def at_scores(self, scores: Floats, whole: bool = True) -> Floats:
        """[row, draw]: the quantiles at standard normal `scores`, which are [row or 1, draw]."""
        # Counting is several times faster than a binary search among so few levels.
        inner = _SCORES[1:-1].astype(scores.dtype)
        below = (scores >= inner[:, None, None]).sum(axis=0, dtype=np.int8).astype(np.intp)
        share = (scores - _SCORES.take(below)) / np.diff(_SCORES).take(below)
        cells = below + len(LEVELS) * np.arange(len(self))[:, None]
        lower, values = self.knots.take(cells), self.knots.ravel()[1:].take(cells)
        values -= lower
        values *= share
        values += lower
        if whole and self.is_count.any():
            np.rint(values, out=values, where=bool(self.is_count.all()) or self.is_count[:, None])
        return np.asarray(np.clip(values, self.floor[:, None], self.ceiling[:, None], out=values))

    def with_mean(self, mean: Floats) -> "Distribution":
        """Moved so that its mean is exactly that: scaled where it has a floor at zero."""
        scales = (self.floor == 0) & (self.mean > 0)
        ratio = np.divide(mean, self.mean, out=np.ones(len(self)), where=scales)
        knots = self.knots * ratio[:, None] + np.where(scales, 0, mean - self.mean)[:, None]
        return replace(self, knots=knots, stated_mean=mean)

    @property
    def _arrays(self) -> tuple[Any, ...]:
        return self.knots, self.floor, self.ceiling, self.is_count
