"""A sample of the baseline's errors over the history, with their features."""

from dataclasses import dataclass

import numpy as np

from nightcast.arrays import Floats, Ints
from nightcast.features.context import FeatureContext
from nightcast.models.decomposition.windows import decompose, window_length
from nightcast.models.global_model.baseline import Baseline
from nightcast.models.global_model.features import as_matrix, features_of
from nightcast.models.global_model.inputs import GlobalInputs

_WINDOW_CELLS_PER_ROW = 20
"""Decomposing a window is the main cost, so long windows give more of their steps each."""
_FEWEST_ORIGINS = 12
_HALF_TRUSTED = 30
_HALVINGS = 2
"""How often an origin's chance to be drawn halves from the last one to the first."""


@dataclass(frozen=True, eq=False)
class TrainingRows:
    names: list[str]
    features: Floats
    errors: Floats
    weights: Floats
    trust: float
    """The share of a learned correction to use. On a short history it is mostly noise."""

    @classmethod
    def of(
        cls, context: FeatureContext, inputs: GlobalInputs, most: int, seed: int
    ) -> "TrainingRows":
        panel, rng = context.panel, np.random.default_rng(seed)
        rows, origins = _windows(context, most, rng)
        share = most / (len(rows) * len(origins) * panel.horizon)
        batches = []
        for parts in decompose(panel, rows, origins, inputs.known):
            baseline = Baseline(context, parts)
            errors = baseline.errors()
            cells = np.nonzero(~np.isnan(errors) & (rng.random(errors.shape) < share))
            named = dict(features_of(baseline, inputs))
            matrix = as_matrix(np.broadcast_to(v, errors.shape)[cells] for v in named.values())
            batches.append((matrix, errors[cells], baseline.weights()[cells]))
        features, errors, weights = map(np.concatenate, zip(*batches, strict=True))
        return cls(list(named), features, errors, weights, _trust(context))


def _windows(context: FeatureContext, most: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Series and origins to learn from. Recent origins, and those of many series, are preferred."""
    panel, count = context.panel, len(context.panel.series)
    windows = int(
        most * min(_WINDOW_CELLS_PER_ROW / window_length(panel.seasons), 3 / panel.horizon)
    )
    rows = np.sort(rng.permutation(count)[: max(windows // _FEWEST_ORIGINS, 1)])
    origins = np.arange(min(1, panel.end - 1), panel.end)
    started = (context.target.counts[rows][:, origins] > 0).mean(axis=0)
    chance = started * 0.5 ** (_HALVINGS * (panel.end - origins) / panel.end) + 1e-9
    wanted = max(windows // len(rows), _FEWEST_ORIGINS)
    if wanted >= len(origins):
        return rows, origins
    # One from each stretch of equal chance, so that no part of the history is left out.
    draws = (np.arange(wanted) + rng.random(wanted)) / wanted * chance.sum()
    return rows, np.unique(origins[np.searchsorted(np.cumsum(chance)[:-1], draws)])


def _trust(context: FeatureContext) -> float:
    """Series move together and so do steps, so each counts by its square root."""
    panel, counts = context.panel, context.target.counts[:, -1]
    steps = np.maximum(counts - panel.seasons[-1], counts / 4).mean()
    independent = steps * np.sqrt(len(counts) / panel.horizon)
    return float(independent / (independent + _HALF_TRUSTED))
