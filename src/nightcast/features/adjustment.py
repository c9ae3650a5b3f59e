"""An effect that is taken out of the actuals before a model sees them, and put back after."""

from dataclasses import dataclass

import numpy as np

from nightcast.arrays import Floats


@dataclass(frozen=True, eq=False)
class Adjustment:
    """Its arrays broadcast with the values. A larger factor or offset never lowers a forecast."""

    factor: Floats
    offset: Floats

    def remove(self, values: Floats) -> Floats:
        values = values - self.offset
        return np.asarray(np.where(values < 0, values * self.factor, values / self.factor))

    def restore(self, values: Floats) -> Floats:
        values = np.where(values < 0, values / self.factor, values * self.factor)
        return np.asarray(values + self.offset)

    def __getitem__(self, key: object) -> "Adjustment":
        factor, offset = np.broadcast_arrays(self.factor, self.offset)
        return Adjustment(factor[key], offset[key])  # type: ignore[call-overload]
