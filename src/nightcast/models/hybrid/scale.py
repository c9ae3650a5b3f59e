"""The compressed scale on which effects add up: linear near zero and logarithmic beyond."""

from dataclasses import dataclass

import numpy as np

from nightcast.arrays import Floats
from nightcast.features.smoothing import mean_of

_MANY_ZEROS = 0.2
_WEIGHT_POWER = 0.75


@dataclass(frozen=True, eq=False)
class Scale:
    """One per series. The methods take any array with series as its first axis."""

    unit: Floats
    """The value at which the scale bends."""
    usual_weight: Floats

    @classmethod
    def of(cls, actual: Floats, knee: float) -> "Scale":
        """`knee` is the bend, in means. Ratios mean little among zeros and negatives."""
        size = mean_of(np.abs(actual))
        zeros = mean_of(np.where(np.isnan(actual), np.nan, actual == 0))
        coarse = (zeros > _MANY_ZEROS) | (actual < 0).any(axis=1, keepdims=True)
        unit = np.where(size > 0, size, 1.0) * np.where(coarse, max(knee, 1.0), knee)
        return cls(unit, np.maximum(mean_of(np.hypot(actual / unit, 1) ** _WEIGHT_POWER), 1))

    def compress(self, values: Floats) -> Floats:
        return np.asarray(np.arcsinh(values / _along(self.unit, values)))

    def expand(self, compressed: Floats) -> Floats:
        return np.asarray(np.sinh(compressed) * _along(self.unit, compressed))

    def weights(self, actual: Floats, expected: Floats) -> Floats:
        """What an error between two compressed values costs in real units; 0 for a gap."""
        slope = np.cosh((actual + expected) / 2) ** _WEIGHT_POWER
        return np.nan_to_num(slope / _along(self.usual_weight, slope), copy=False)


def _along(per_series: Floats, values: Floats) -> Floats:
    return per_series.reshape(-1, *[1] * (values.ndim - 1))
