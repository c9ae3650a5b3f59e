"""How forecast errors move together across steps and series: a Gaussian copula.

A series' normal score is a sum of independent factors: one that all series share, one for each of
its groups, and its own. Every factor has the same correlation from step to step. That takes few
parameters, so a few backtest origins can estimate it, and memory stays linear in the series.
"""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import linalg

from nightcast.arrays import Floats, Ints
from nightcast.models.distribution import Distribution
from nightcast.totals.groups import Attributes, group_codes

Grouping = tuple[str, ...]

_MOST_ATTRIBUTES = 6
_MOST_SHARED = 0.98
_LARGEST_ERROR = 2.0
"""In standard deviations, so that a few holidays or outliers do not set the correlations."""
_EXPECTED_ERROR = 0.9
"""The root mean square of such errors where the spread is right. Smaller errors are not scaled up:
spread that the errors never showed is taken as independent, so that sums do not compound it."""
_PRIOR_ORIGINS = 1.0
_PRIOR_SHARED, _PRIOR_BETWEEN_STEPS = 0.15, 0.25


@dataclass(frozen=True, eq=False)
class Dependence:
    by_lag: Floats = field(default_factory=lambda: np.array([1.0, _PRIOR_BETWEEN_STEPS]))
    """The correlation of one series' errors so many steps apart. The last holds from there on."""
    shared: Mapping[Grouping, float] = field(default_factory=lambda: {(): _PRIOR_SHARED})
    """The share of the variance that series have in common with their group of each grouping."""

    @classmethod
    def fit(cls, forecasts: Distribution, actuals: Floats, attributes: Attributes) -> "Dependence":
        """`actuals` are [series, origin, step], and `forecasts` has their rows in that order."""
        mean, deviation, covariance = forecasts.moments.reshape(3, *actuals.shape)
        usable = ~np.isnan(actuals + mean) & (deviation > 0)
        if not usable.any():
            return cls()
        deviation = np.where(usable, deviation, np.inf)
        errors = np.clip(np.nan_to_num(actuals - mean) / deviation, -_LARGEST_ERROR, _LARGEST_ERROR)
        errors /= max(np.sqrt(np.mean(errors[usable] ** 2)), _EXPECTED_ERROR)
        # Counts and floors weaken the scores' correlation by this factor, which is divided out.
        loading = np.nan_to_num(covariance) / deviation
        products, weights = errors * loading, loading**2
        origins = usable.any(axis=(0, 2)).sum()
        trust = origins / (origins + _PRIOR_ORIGINS)
        by_lag = _by_lag(products) / np.maximum(_by_lag(weights), 1e-9)
        by_lag = np.clip(trust * by_lag + (1 - trust) * _PRIOR_BETWEEN_STEPS, -0.9, 0.99)
        shared = {by: trust * share for by, share in _shares(products, weights, attributes).items()}
        shared[()] = shared.get((), 0) + (1 - trust) * _PRIOR_SHARED
        return cls(np.append(1.0, by_lag[1:]), {by: float(v) for by, v in shared.items()})

    def scores(
        self, attributes: Attributes, series: Sequence[str], steps: int, draws: int, size: int
    ) -> Iterator[tuple[slice, Floats]]:
        """Standard normal [series, step, draw] scores, `size` of the series at a time.

        A group's factor is seeded by its name, so every partition of a forecast draws the same.
        """
        root, count = self._root(steps), len(series)

        def seeded(*names: str) -> np.random.Generator:
            return np.random.default_rng([zlib.crc32(name.encode()) for name in names])

        def factors(random: np.random.Generator, number: int) -> Floats:
            half = root @ random.standard_normal((number, steps, draws // 2), np.float32)
            return np.concatenate([half, -half], axis=2)

        shared = {by: share for by, share in self.shared.items() if set(by) <= set(attributes)}
        common = []
        for by, share in shared.items():
            codes, names = group_codes(attributes, count, by)
            drawn = np.concatenate([factors(seeded(name), 1) for name in names])
            common.append((codes, np.float32(np.sqrt(share)) * drawn))
        own, random = np.float32(np.sqrt(1 - sum(shared.values()))), seeded("series", series[0])
        for start in range(0, count, size):
            rows = slice(start, min(start + size, count))
            alone = own * factors(random, rows.stop - start)
            yield rows, sum((drawn[codes[rows]] for codes, drawn in common), alone)

    def _root(self, steps: int) -> Floats:
        """A square root of the nearest valid correlation matrix of the steps."""
        lags = self.by_lag[np.minimum(np.arange(steps), len(self.by_lag) - 1)]
        values, vectors = linalg.eigh(linalg.toeplitz(lags))
        root = vectors * np.sqrt(np.maximum(values, 0))
        return np.asarray(root / np.linalg.norm(root, axis=1, keepdims=True), np.float32)


def _by_lag(values: Floats) -> Floats:
    """[lag]: the sum of the products of a series' values that many steps apart."""
    paths = values.reshape(-1, values.shape[-1])
    products = paths.T @ paths
    return np.array([np.trace(products, lag) for lag in range(len(products))])


def _shares(products: Floats, weights: Floats, attributes: Attributes) -> dict[Grouping, float]:
    """Variance components, from the mean product of errors over the pairs in each group."""
    from scipy.optimize import nnls

    count = len(products)
    groupings = [(), *((name,) for name in list(attributes)[:_MOST_ATTRIBUTES])]
    codes = {by: group_codes(attributes, count, by)[0] for by in groupings}
    codes = {by: own for by, own in codes.items() if _pairs(own) and (not by or own.max() > 0)}
    if not codes:
        return {}
    moments = [
        _pair_sum(products, own) / max(_pair_sum(weights, own), 1e-9) for own in codes.values()
    ]
    overlap = [[_pairs(a * count + b) / _pairs(a) for b in codes.values()] for a in codes.values()]
    shares = nnls(np.array(overlap), np.array(moments))[0]
    shares *= min(1, _MOST_SHARED / max(shares.sum(), 1e-9))
    return {by: float(share) for by, share in zip(codes, shares, strict=True) if share > 0.005}


def _pairs(codes: Ints) -> int:
    sizes = np.unique(codes, return_counts=True)[1]
    return int(sizes @ (sizes - 1))


def _pair_sum(values: Floats, codes: Ints) -> float:
    """Of the products of two different series of a group, at the same origin and step."""
    rows = values.reshape(len(values), -1)
    return float((pd.DataFrame(rows).groupby(codes).sum().to_numpy() ** 2).sum() - (rows**2).sum())
