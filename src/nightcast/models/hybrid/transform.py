"""The target transform under which effects are additive: linear near zero, logarithmic beyond."""

from dataclasses import dataclass

import numpy as np

from nightcast.arrays import Floats
from nightcast.features.smoothing import mean_of

_MANY_ZEROS = 0.2
_WEIGHT_POWER = 0.75


@dataclass(frozen=True, eq=False)
class AsinhTransform:
    """One per series. The methods take any array with series as its first axis."""

    unit: Floats
    """The value around which the transform turns from linear to logarithmic."""
    mean_weight: Floats

    @classmethod
    def of(cls, actual: Floats, knee: float) -> "AsinhTransform":
        """`knee` is `unit` over the mean. It is at least 1 with many zeros or any negative."""
        size = mean_of(np.abs(actual))
        zeros = mean_of(np.where(np.isnan(actual), np.nan, actual == 0))
        coarse = (zeros > _MANY_ZEROS) | (actual < 0).any(axis=1, keepdims=True)
        unit = np.where(size > 0, size, 1.0) * np.where(coarse, max(knee, 1.0), knee)
        return cls(unit, np.maximum(mean_of(np.hypot(actual / unit, 1) ** _WEIGHT_POWER), 1))

    def forward(self, values: Floats) -> Floats:
        return np.asarray(np.arcsinh(values / _along(self.unit, values)))

    def inverse(self, transformed: Floats) -> Floats:
        return np.asarray(np.sinh(transformed) * _along(self.unit, transformed))

    def weights(self, actual: Floats, predicted: Floats) -> Floats:
        """Sample weights that bring a transformed error near the target's units; 0 for a gap."""
        slope = np.cosh((actual + predicted) / 2) ** _WEIGHT_POWER
        return np.nan_to_num(slope / _along(self.mean_weight, slope), copy=False)


def _along(per_series: Floats, values: Floats) -> Floats:
    return per_series.reshape(-1, *[1] * (values.ndim - 1))
