"""Trains the network: `python -m nightcast.models.pretrained.training` rewrites weights.npz.

It takes about five minutes on one core, and reads no data.
"""

from pathlib import Path

import numpy as np

from nightcast.arrays import Floats
from nightcast.data.panel import Panel
from nightcast.features.context import FeatureContext
from nightcast.features.history import History
from nightcast.models.decomposition.windows import Decomposition, window_length
from nightcast.models.distribution import LEVELS
from nightcast.models.global_model.baseline import Baseline
from nightcast.models.global_model.features import as_matrix
from nightcast.models.global_model.network import pinball_slope
from nightcast.models.perceptron import Perceptron
from nightcast.models.pretrained.features import network_inputs
from nightcast.models.pretrained.generator import GROUP, SeriesGenerator
from nightcast.models.pretrained.model import WEIGHTS

_CALENDARS = (
    # Seasons, steps in a year, the longest horizon, and the share of the panels.
    ((1,), 1, 14, 0.17),
    ((2,), 2, 12, 0.01),
    ((4,), 4, 16, 0.17),
    ((12,), 12, 36, 0.23),
    ((24,), 24, 36, 0.01),
    ((52,), 52, 56, 0.14),
    ((5,), 261, 70, 0.02),
    ((7,), 365, 96, 0.17),
    ((24, 168), 8766, 168, 0.06),
    ((48, 336), 17532, 336, 0.02),
)
_PANEL_CELLS = 100_000
_STEPS_PER_SERIES = 4
_HIDDEN = (256, 192, 64)


def train(path: Path, panels: int = 1_200, updates: int = 100_000, seed: int = 0) -> None:
    rng = np.random.default_rng(seed)
    samples = (_sample(_baseline(rng), rng) for _ in range(panels))
    inputs, errors, weights = map(np.concatenate, zip(*samples, strict=True))
    network = Perceptron.untrained(inputs[::20], (*_HIDDEN, len(LEVELS)), rng)
    slope = pinball_slope(LEVELS, errors, weights)
    network.train(
        inputs, slope, rng, updates=updates, weight_decay=0.01, noise=0.03, learning_rate=0.002
    )
    arrays = network.mean, network.deviation, *network.layers
    np.savez_compressed(path, *(values.astype(np.float16) for values in arrays))


def _baseline(rng: np.random.Generator) -> Baseline:
    """Of one generated panel, at the origin one horizon before its end."""
    seasons, year, longest, _ = _CALENDARS[
        rng.choice(len(_CALENDARS), p=[c[3] for c in _CALENDARS])
    ]
    length, horizon = window_length(seasons), int(longest * 0.2 ** rng.random())
    groups = min(_PANEL_CELLS // length // GROUP, 100)
    rows = np.arange(groups * GROUP)
    target = SeriesGenerator(rng, len(rows), length + horizon, seasons, year).generate()
    # Half of the groups are younger than the window, and a tenth of the series have gaps.
    starts = (rng.uniform(0, 0.95 * length, groups) * (rng.random(groups) < 0.5)).astype(int)
    gaps = rng.random((len(rows), length)) < 0.05 * (rng.random((len(rows), 1)) < 0.1)
    target[:, :length][gaps | (np.arange(length) < starts.repeat(GROUP)[:, None])] = np.nan
    # Only series that start at the same time share estimates.
    first = np.where((rng.random(groups) < 0.3).repeat(GROUP), groups + rows, rows // GROUP)
    times = (first[:, None] + np.arange(length + 2 * horizon)).astype("datetime64[us]")
    panel = Panel(tuple(map(str, rows)), times, target, "us", seasons)
    context = FeatureContext(panel, {}, History.of(target), {})
    return Baseline(context, Decomposition.of(panel, rows, np.array([length]), ()))


def _sample(baseline: Baseline, rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
    """The inputs, errors and weights of a few steps of each series."""
    errors = baseline.errors()
    is_drawn = rng.random(errors.shape) < _STEPS_PER_SERIES / errors.shape[-1]
    cells = np.nonzero(~np.isnan(errors) & is_drawn)
    inputs = as_matrix(np.broadcast_to(v, errors.shape)[cells] for v in network_inputs(baseline))
    return inputs, errors[cells], baseline.weights()[cells]


if __name__ == "__main__":
    train(WEIGHTS)
