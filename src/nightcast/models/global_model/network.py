"""A small neural network that predicts several quantiles at once, by the pinball loss."""

from itertools import pairwise
from typing import Self

import numpy as np

from nightcast.arrays import Floats
from nightcast.models.decomposition.averages import average, zero_filled

_HIDDEN = (128, 32)
_BATCH = 256
_EPOCHS = 7
_UPDATES = (150, 1_200)
_LEARNING_RATE = 0.005
_WEIGHT_DECAY = 0.6
_DROPOUT = 0.2
_SMOOTHING = 0.1
"""The width over which the pinball loss's corner is rounded."""


class QuantileNetwork:
    """Two rectified layers, trained by AdamW. The target should be about 1 in size.

    `noise` is added to each standardised feature in training, so that none is trusted in detail.
    """

    def __init__(self, levels: Floats, noise: Floats, seed: int) -> None:
        self.levels = levels.astype(np.float32)
        self.noise = noise.astype(np.float32)
        self.seed = seed

    def fit(self, features: Floats, target: Floats, weights: Floats) -> Self:
        rng = np.random.default_rng(self.seed)
        self.mean_ = average(features, axis=0)
        deviation = np.sqrt(average((features - self.mean_) ** 2, axis=0))
        self.deviation_ = np.where(deviation > 1e-4, deviation, np.inf)
        self.start_ = np.quantile(target, self.levels).astype(np.float32)
        self.layers_ = _first_layers((features.shape[1], *_HIDDEN, len(self.levels)), rng)
        inputs = self._standardised(features).astype(np.float32, order="C")
        self._train(inputs, target.astype(np.float32), weights.astype(np.float32), rng)
        return self

    def predict(self, features: Floats) -> Floats:
        """[row, level], ascending."""
        return np.sort(self._forward(self._standardised(features).astype(float))[-1], axis=1)

    def _train(
        self, inputs: Floats, target: Floats, weights: Floats, rng: np.random.Generator
    ) -> None:
        # Drawn once and reused at random offsets, since drawing costs more than the update.
        shifts = self.noise * rng.standard_normal((8 * _BATCH, inputs.shape[1]), np.float32)
        kept = (rng.random(shifts.shape) >= _DROPOUT) / np.float32(1 - _DROPOUT)
        moments = [np.zeros((2, *layer.shape), np.float32) for layer in self.layers_]
        updates = int(np.clip(_EPOCHS * len(target) // _BATCH, *_UPDATES))
        weights = weights / weights.mean() / _BATCH
        for update in range(1, updates + 1):
            rows, first = rng.integers(len(target), size=_BATCH), rng.integers(7 * _BATCH)
            drawn = slice(first, first + _BATCH)
            *below, output = self._forward(inputs[rows] * kept[drawn] + shifts[drawn])
            above = np.clip((output - target[rows, None]) / _SMOOTHING + 0.5, 0, 1)
            slope = (above - self.levels) * weights[rows, None]
            rate = _LEARNING_RATE * min(update / 20, 1 - update / (updates + 1))
            for depth in reversed(range(len(self.layers_))):
                layer, (mean, square) = self.layers_[depth], moments[depth]
                gradient = np.vstack([below[depth].T @ slope, slope.sum(axis=0)])
                if depth:
                    slope = slope @ layer[:-1].T * (below[depth] > 0)
                mean += 0.1 * (gradient - mean)
                square += 0.01 * (gradient**2 - square)
                layer -= rate * (mean / (np.sqrt(square) + 1e-7) + _WEIGHT_DECAY * layer)

    def _standardised(self, features: Floats) -> Floats:
        return np.clip(zero_filled((features - self.mean_) / self.deviation_), -4, 4)

    def _forward(self, inputs: Floats) -> list[Floats]:
        *hidden, last = self.layers_
        values = [inputs]
        for layer in hidden:
            values.append(np.maximum(values[-1] @ layer[:-1] + layer[-1], 0))
        return [*values, values[-1] @ last[:-1] + last[-1] + self.start_]


def _first_layers(widths: tuple[int, ...], rng: np.random.Generator) -> list[Floats]:
    """Each layer's last row holds its biases."""
    layers: list[Floats] = [
        np.pad(rng.standard_normal(shape, np.float32) / shape[0] ** 0.5, ((0, 1), (0, 0)))
        for shape in pairwise(widths)
    ]
    layers[-1] *= 0.1
    return layers
