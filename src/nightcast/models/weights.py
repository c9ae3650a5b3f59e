"""An ensemble's weights, from its members' earlier out-of-sample errors."""

import numpy as np

from nightcast.arrays import Floats

_SHARPNESS = 8
"""A member that erred 9% more than another gets half its weight."""
_SHARED_ORIGINS = 2
"""The mean over all series counts as this many origins of a series' own errors."""


def weigh(forecasts: Floats, actuals: Floats, squared: bool) -> Floats:
    """[member, series, 1, 1], from [member, series, origin, step] forecasts.

    The order of the members is a prior: the first gets most weight while errors are alike. Weights
    fitted by regression did worse: a few weeks of errors are too noisy for it.
    """
    if len(forecasts) == 1:
        return np.ones((1, 1, 1, 1))
    errors = np.nan_to_num(np.abs(forecasts - actuals), copy=False)
    loss = np.linalg.norm(errors, axis=(2, 3)) if squared else errors.sum(axis=(2, 3))
    loss = loss + 1e-3 * loss.mean(axis=0) + 1e-300
    excess = np.log(loss / loss.min(axis=0))
    origins = (~np.isnan(actuals)).any(axis=2).sum(axis=1)
    shared = excess @ origins / max(origins.sum(), 1)
    excess = (origins * excess + _SHARED_ORIGINS * shared[:, None]) / (origins + _SHARED_ORIGINS)
    prior = np.arange(len(forecasts), 0, -1)[:, None]
    weights = prior * np.exp(-_SHARPNESS * excess)
    return np.asarray(weights / weights.sum(axis=0))[:, :, None, None]
