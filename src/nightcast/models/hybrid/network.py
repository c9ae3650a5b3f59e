"""A small neural network for noisy targets.

With scikit-learn's `MLPRegressor` in its place, the ensemble took 46% more CPU on the six benchmark
tables, and its MAE was higher on five of them, by up to 1.2%.
"""

from typing import Self

import numpy as np

from nightcast.arrays import Floats, Ints
from nightcast.models.perceptron import BATCH, Perceptron

_HIDDEN = (64, 32)
_MAX_UPDATES = 2_000
_WEIGHT_DECAY = 1.0
_INPUT_NOISE = 0.3
_HUBER_DELTA = 0.5
"""Where Huber's loss turns from squares to absolute values."""


class Network:
    """Two layers under Huber's loss. The target should be about 1 in size."""

    def __init__(self, epochs: int, seed: int) -> None:
        self.epochs = epochs
        self.seed = seed

    def fit(self, inputs: Floats, target: Floats, weights: Floats) -> Self:
        rng = np.random.default_rng(self.seed)
        target = target.astype(np.float32)[:, None]
        weights = (weights / weights.mean() / BATCH).astype(np.float32)[:, None]

        def slope(output: Floats, rows: Ints) -> Floats:
            clipped: Floats = np.clip((output - target[rows]) / _HUBER_DELTA, -1, 1)
            return np.asarray(clipped * weights[rows])

        updates = min(self.epochs * len(target) // BATCH + 1, _MAX_UPDATES)
        self.perceptron_ = Perceptron.untrained(inputs, (*_HIDDEN, 1), rng)
        self.perceptron_.train(
            inputs, slope, rng, updates=updates, weight_decay=_WEIGHT_DECAY, noise=_INPUT_NOISE
        )
        return self

    def predict(self, inputs: Floats) -> Floats:
        return self.perceptron_.predict(inputs)[:, 0]
