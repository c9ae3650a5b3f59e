"""A small neural network for noisy targets.

With scikit-learn's `MLPRegressor` in its place, the ensemble took 46% more CPU on the six benchmark
tables, and its MAE was higher on five of them, by up to 1.2%.
"""

from itertools import pairwise
from typing import Self

import numpy as np

from nightcast.arrays import Floats

_HIDDEN = (64, 32)
_BATCH = 256
_MAX_UPDATES = 2_000
_LEARNING_RATE = 0.005
_WEIGHT_DECAY = 1.0
_INPUT_NOISE = 0.3
_HUBER_DELTA = 0.5
"""Where Huber's loss turns from squares to absolute values."""


class Network:
    """Two ReLU layers, trained by AdamW. The target should be about 1 in size."""

    def __init__(self, epochs: int, seed: int) -> None:
        self.epochs = epochs
        self.seed = seed

    def fit(self, inputs: Floats, target: Floats, weights: Floats) -> Self:
        rng = np.random.default_rng(self.seed)
        present = np.ma.masked_invalid(inputs.astype(float))
        self.mean_, spread = present.mean(axis=0).filled(0), present.std(axis=0).filled(0)
        self.spread_ = np.where(spread > 1e-6, spread, np.inf)
        inputs = self._standardised(inputs).astype(np.float32, order="C")
        target, weights = target.astype(np.float32), (weights / weights.mean()).astype(np.float32)
        shapes = list(pairwise((inputs.shape[1], *_HIDDEN, 1)))
        self.layers_ = [rng.standard_normal((a + 1, b), np.float32) / a**0.5 for a, b in shapes]
        for layer in self.layers_:
            layer[-1] = 0  # The last row holds the biases.
        self.layers_[-1] *= 0.1
        moments = [(np.zeros_like(layer), np.zeros_like(layer)) for layer in self.layers_]
        noise = _INPUT_NOISE * rng.standard_normal((8 * _BATCH, inputs.shape[1]), np.float32)
        updates = min(self.epochs * len(target) // _BATCH + 1, _MAX_UPDATES)
        for update in range(1, updates + 1):
            rows, first = rng.integers(len(target), size=_BATCH), rng.integers(7 * _BATCH)
            noisy = inputs[rows] + noise[first : first + _BATCH]
            rate = _LEARNING_RATE * min(update / 20, 1 - update / (updates + 1))
            gradients = self._gradients(noisy, target[rows], weights[rows])
            for layer, gradient, (mean, square) in zip(
                self.layers_, gradients, moments, strict=True
            ):
                mean += 0.1 * (gradient - mean)
                square += 0.01 * (gradient**2 - square)
                layer -= rate * (mean / (np.sqrt(square) + 1e-7) + _WEIGHT_DECAY * layer)
        return self

    def predict(self, inputs: Floats) -> Floats:
        return self._activations(self._standardised(inputs))[-1][:, 0]

    def _standardised(self, inputs: Floats) -> Floats:
        return np.asarray(np.clip(np.nan_to_num((inputs - self.mean_) / self.spread_), -4, 4))

    def _activations(self, inputs: Floats) -> list[Floats]:
        activations = [inputs]
        for layer in self.layers_:
            sums = activations[-1] @ layer[:-1] + layer[-1]
            activations.append(sums if layer is self.layers_[-1] else np.maximum(sums, 0))
        return activations

    def _gradients(self, inputs: Floats, target: Floats, weights: Floats) -> list[Floats]:
        *below, output = self._activations(inputs)
        slope = (
            np.clip((output - target[:, None]) / _HUBER_DELTA, -1, 1)
            * weights[:, None]
            / len(target)
        )
        gradients = []
        for layer, activation in zip(self.layers_[::-1], below[::-1], strict=True):
            gradients.append(np.vstack([activation.T @ slope, slope.sum(axis=0)]))
            if activation is not inputs:
                slope = slope @ layer[:-1].T * (activation > 0)
        return gradients[::-1]
