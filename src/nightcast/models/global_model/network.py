"""A small neural network that predicts several quantiles at once, by the pinball loss."""

from collections.abc import Callable
from typing import Self

import numpy as np

from nightcast.arrays import Floats, Ints
from nightcast.models.perceptron import BATCH, Perceptron

_HIDDEN = (128, 32)
_EPOCHS = 7
_UPDATES = (150, 1_200)
_WEIGHT_DECAY = 0.6
_DROPOUT = 0.2
_SMOOTHING = 0.1
"""The width over which the pinball loss's corner is rounded."""


class QuantileNetwork:
    """The target should be about 1 in size. `noise` is by feature, as `Perceptron` takes it."""

    def __init__(self, levels: Floats, noise: Floats, seed: int) -> None:
        self.levels = levels.astype(np.float32)
        self.noise = noise.astype(np.float32)
        self.seed = seed

    def fit(self, features: Floats, target: Floats, weights: Floats) -> Self:
        rng = np.random.default_rng(self.seed)
        self.start_ = np.quantile(target, self.levels).astype(np.float32)
        slope = pinball_slope(self.levels, target, weights, self.start_)
        self.perceptron_ = Perceptron.untrained(features, (*_HIDDEN, len(self.levels)), rng)
        self.perceptron_.train(
            features,
            slope,
            rng,
            updates=int(np.clip(_EPOCHS * len(target) // BATCH, *_UPDATES)),
            weight_decay=_WEIGHT_DECAY,
            noise=self.noise,
            dropout=_DROPOUT,
        )
        return self

    def predict(self, features: Floats) -> Floats:
        """[row, level], ascending."""
        return np.sort(self.perceptron_.predict(features) + self.start_, axis=1)


def pinball_slope(
    levels: Floats, target: Floats, weights: Floats, start: Floats | float = 0.0
) -> Callable[[Floats, Ints], Floats]:
    """For `Perceptron.train`, whose outputs plus `start` are the quantiles at `levels`."""
    levels, target = levels.astype(np.float32), target.astype(np.float32)[:, None]
    weights = (weights / weights.mean() / BATCH).astype(np.float32)[:, None]

    def slope(output: Floats, rows: Ints) -> Floats:
        above = np.clip((output + start - target[rows]) / _SMOOTHING + 0.5, 0, 1)
        return np.asarray((above - levels) * weights[rows])

    return slope
