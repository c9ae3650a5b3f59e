"""The network's inputs. They are the same in number and meaning at every frequency.

Any change to them, or to the baseline, needs new weights: see training.py.
"""

from collections.abc import Iterator

import numpy as np

from nightcast.arrays import Floats
from nightcast.models.decomposition.averages import average, decay
from nightcast.models.global_model.baseline import Baseline
from nightcast.models.global_model.features import level_features, season_features, summary_features


def network_inputs(baseline: Baseline) -> Iterator[Floats]:
    """Each broadcasts to [series, origin, step]."""
    parts, season = baseline.parts, baseline.context.panel.seasons[0]
    named = *level_features(baseline), *season_features(baseline, season)
    for values in (*(values for _, values in named), *_recent(baseline)):
        yield np.arcsinh(values / baseline.noise)
    yield from (values for _, values in summary_features(baseline))
    yield from (np.log([season]), np.log([parts.length]), np.log1p(baseline.count))
    yield np.minimum(baseline.count / season, 3)
    yield 1.0 * baseline.intermittent
    yield np.cos(2 * np.pi * np.arange(1, parts.horizon + 1) / season)


def _recent(baseline: Baseline) -> Iterator[Floats]:
    """The latest values and changes, and how changes grow with their span."""
    parts, adjusted = baseline.parts, baseline.parts.adjusted
    level = baseline.forecast - (parts.seasonal + parts.known)[..., parts.length :]
    yield from (adjusted[..., -lag, None] - level for lag in (4, 5, 6))
    yield from (np.diff(adjusted[..., -3:])[..., -lag, None] for lag in (1, 2))
    for span in (1, 2, 4, 10):
        changes = np.abs(adjusted[..., span:] - adjusted[..., :-span])
        yield average(changes, decay(changes.shape[-1], 1.5 if span == 1 else parts.length / 4))
