"""A multilayer perceptron with ReLU layers, trained by AdamW under any loss."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from nightcast.arrays import Floats, Ints

BATCH = 256
_WARM_UP_UPDATES = 20


@dataclass(frozen=True, eq=False)
class Perceptron:
    """Outputs should be about 1 in size."""

    mean: Floats
    deviation: Floats
    """[input]: they standardise it."""
    layers: list[Floats]
    """The last row of each holds its biases."""

    @classmethod
    def untrained(
        cls, inputs: Floats, widths: Sequence[int], rng: np.random.Generator
    ) -> "Perceptron":
        missing = np.isnan(inputs)
        count = np.maximum((~missing).sum(axis=0), 1)
        mean = np.where(missing, 0, inputs).sum(axis=0, dtype=float) / count
        deviation = np.sqrt((np.where(missing, 0, inputs - mean) ** 2).sum(axis=0) / count)
        layers = [
            rng.standard_normal((a + 1, b), np.float32) / a**0.5
            for a, b in pairwise((inputs.shape[1], *widths))
        ]
        for layer in layers:
            layer[-1] = 0
        layers[-1] *= 0.1
        return cls(mean, np.where(deviation > 1e-6, deviation, np.inf), layers)

    def train(
        self,
        inputs: Floats,
        slope_of: Callable[[Floats, Ints], Floats],
        rng: np.random.Generator,
        *,
        updates: int,
        weight_decay: float,
        noise: Floats | float,
        dropout: float = 0.0,
        learning_rate: float = 0.005,
    ) -> None:
        """`slope_of` gives the loss's derivative by the outputs of those rows.

        `noise` is added to each standardised input, so that none is trusted in detail.
        """
        inputs = self._standardised(inputs).astype(np.float32, order="C")
        # Drawn once and reused at random offsets, since drawing costs more than the update.
        shifts = np.float32(noise) * rng.standard_normal((8 * BATCH, inputs.shape[1]), np.float32)
        kept = (rng.random(shifts.shape) >= dropout) / np.float32(1 - dropout) if dropout else None
        moments = [np.zeros((2, *layer.shape), np.float32) for layer in self.layers]
        for update in range(1, updates + 1):
            rows, first = rng.integers(len(inputs), size=BATCH), rng.integers(7 * BATCH)
            drawn = slice(first, first + BATCH)
            batch = inputs[rows] if kept is None else inputs[rows] * kept[drawn]
            *below, output = self._activations(batch + shifts[drawn])
            slope = slope_of(output, rows)
            rate = learning_rate * min(update / _WARM_UP_UPDATES, 1 - update / (updates + 1))
            for depth in reversed(range(len(self.layers))):
                layer, (mean, square) = self.layers[depth], moments[depth]
                gradient = np.vstack([below[depth].T @ slope, slope.sum(axis=0)])
                if depth:
                    slope = slope @ layer[:-1].T * (below[depth] > 0)
                mean += 0.1 * (gradient - mean)
                square += 0.01 * (gradient**2 - square)
                layer -= rate * (mean / (np.sqrt(square) + 1e-7) + weight_decay * layer)

    def predict(self, inputs: Floats) -> Floats:
        """[row, output]."""
        return self._activations(self._standardised(inputs))[-1]

    def _standardised(self, inputs: Floats) -> Floats:
        scaled = (inputs - self.mean) / self.deviation
        return np.asarray(np.clip(np.where(np.isnan(scaled), 0, scaled), -4, 4))

    def _activations(self, inputs: Floats) -> list[Floats]:
        values = [inputs]
        for layer in self.layers:
            sums = values[-1] @ layer[:-1] + layer[-1]
            values.append(sums if layer is self.layers[-1] else np.maximum(sums, 0))
        return values
