"""Conformal prediction intervals from earlier out-of-sample errors."""

from dataclasses import dataclass

import numpy as np

from nightcast.arrays import Floats


@dataclass(frozen=True, eq=False)
class Calibration:
    """Turns forecasts into bounds. All arrays here are [series, origin, step]."""

    below: Floats
    above: Floats

    @classmethod
    def of(cls, forecast: Floats, actual: Floats, level: Floats, coverage: float) -> "Calibration":
        """`level` is each series' recent magnitude at each origin."""
        errors = (actual - forecast) / _spread(forecast, level)
        size = np.abs(errors[~np.isnan(errors)])
        width = np.array(conformal_quantile(size, coverage))
        return cls(width, width)

    def bounds(self, forecast: Floats, level: Floats) -> tuple[Floats, Floats]:
        spread = _spread(forecast, level)
        return forecast - self.below * spread, forecast + self.above * spread


def conformal_quantile(scores: Floats, coverage: float) -> float:
    """The score that a new one stays under with probability `coverage`; 0 without scores."""
    if not len(scores):
        return 0.0
    rank = min(int(np.ceil((len(scores) + 1) * coverage)), len(scores)) - 1
    return float(np.partition(scores, rank)[rank])


def _spread(forecast: Floats, level: Floats) -> Floats:
    return np.sqrt(level * (np.abs(forecast) + 0.05 * level))
