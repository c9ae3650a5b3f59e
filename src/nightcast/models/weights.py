"""Weights for an ensemble's members that stay near their priors while origins are few."""

import numpy as np

from nightcast.arrays import Floats

_SHARPNESS = 8
"""Given many origins, a member that erred 9% more than another gets half its weight."""
_HALF_TRUSTED = 6
"""The number of independent origins at which errors count half."""
_MOST_SERIES = 100
_SHARED_ORIGINS = 8
"""What all series say of a member counts as this many origins of each series' own."""


def member_weights(forecasts: Floats, actuals: Floats, priors: Floats, squared: bool) -> Floats:
    """[member, series, 1, 1], from [member, series, origin, step] forecasts at earlier origins.

    Without any actuals the weights are in proportion to `priors`, which are [member, series or 1].
    """
    if len(forecasts) == 1:
        return np.ones((1, 1, 1, 1))
    errors = np.nan_to_num(np.abs(forecasts - actuals))
    loss = np.linalg.norm(errors, axis=(2, 3)) if squared else errors.sum(axis=(2, 3))
    loss = loss + 1e-3 * loss.mean(axis=0) + 1e-300
    # Clipped, so that one series cannot decide for all.
    excess = np.clip(np.log(loss / np.median(loss, axis=0)), -1, 1)
    seen = ~np.isnan(actuals).all(axis=2)
    own = seen.sum(axis=1)
    shared = excess @ own / max(own.sum(), 1)
    excess = (own * excess + _SHARED_ORIGINS * shared[:, None]) / (own + _SHARED_ORIGINS)
    # Series share an origin's surprises, so a hundred of them are worth about three.
    independent = seen.any(axis=0).sum() * min(int(np.count_nonzero(own)), _MOST_SERIES) ** 0.25
    trust = independent / (independent + _HALF_TRUSTED)
    weights = priors * np.exp(-_SHARPNESS * trust * excess)
    return np.asarray(weights / weights.sum(axis=0))[:, :, None, None]
