"""Whether one model beats another by more than noise: a paired test over origins."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from scipy.special import stdtr

from nightcast.arrays import Floats
from nightcast.backtesting.error_sums import ErrorSums
from nightcast.backtesting.result import BacktestResult

LEVEL = 0.05
_MOST_BLOCKS = 60
"""Beyond this, neighbouring origins are pooled: hour after hour, errors are not independent."""


@dataclass(frozen=True)
class Comparison:
    gain: float
    """The share of the champion's loss that the challenger saves."""
    p_value: float
    """One-sided: the chance of such a gain between equally good models."""
    blocks: int

    @property
    def significant(self) -> bool:
        return self.p_value < LEVEL


def compare(leaderboard: BacktestResult, challenger: str, champion: str) -> Comparison:
    """Both must have been scored on the same rows.

    Where a large job's sample has more origins, a gain on all series is tested on those.
    """
    found = _compare(leaderboard, challenger, champion)
    if leaderboard.sample is None or found.gain <= 0:
        return found
    sampled = _compare(leaderboard.sample, challenger, champion)
    return replace(sampled, gain=found.gain) if sampled.blocks > found.blocks else found


def _compare(leaderboard: BacktestResult, challenger: str, champion: str) -> Comparison:
    new, old = (_by_block(leaderboard, n, leaderboard.metric) for n in (challenger, champion))
    saved = old - new
    gain = float(saved.sum() / old.sum()) if old.sum() > 0 else 0.0
    if len(saved) < 2 or not saved.any():
        return Comparison(gain, 1.0, len(saved))
    with np.errstate(divide="ignore"):
        t = saved.mean() / _error_of_mean(saved)
    return Comparison(gain, float(stdtr(len(saved) - 1, -t)), len(saved))


def standard_error(leaderboard: BacktestResult, name: str) -> float:
    """Of the model's MAE; NaN with a single origin."""
    blocks = _by_block(leaderboard, name, "mae")
    return _error_of_mean(blocks) if len(blocks) > 1 else np.nan


def _error_of_mean(values: Floats) -> float:
    return float(values.std(ddof=1) / np.sqrt(len(values)))


def _by_block(leaderboard: BacktestResult, name: str, metric: str) -> Floats:
    """Each block's loss, scaled so that the mean over blocks is the mean over rows."""
    sums = cast(ErrorSums, leaderboard[name].sums).by_block
    block = sums.index // -(-(sums.index.max() + 1) // _MOST_BLOCKS)
    totals = sums[metric].groupby(block).sum().to_numpy()
    return np.asarray(totals * len(totals) / sums["rows"].sum())
