"""Movements around the local level and the season, in which a known column's effect shows."""

import numpy as np

from nightcast.arrays import Flags, Floats
from nightcast.features.history import History
from nightcast.features.smoothing import mean_of

_LEVEL_SPAN = 13
_FEWEST_CYCLES = 5


def short_run(values: Floats, present: Flags, season: int) -> Floats:
    """[series, column], and 0 where `present` is false. It reads both sides of a column."""
    values = np.where(present, values, np.nan)
    count, length = values.shape
    season = season if length >= _FEWEST_CYCLES * season else 1
    span = season * -(-_LEVEL_SPAN // season)
    stops = np.clip(np.arange(length) + span // 2 + 1, min(span, length), length)
    values = values - History.of(values).mean(np.arange(count)[:, None], stops, span)
    cycles = np.pad(values, ((0, 0), (0, -length % season)), constant_values=np.nan)
    cycles = cycles.reshape(count, -1, season).swapaxes(1, 2).reshape(count * season, -1)
    usual = mean_of(cycles).reshape(count, season)
    return np.nan_to_num(values - usual[:, np.arange(length) % season])
