"""Forecasting tomorrow from the last trusted data, when tonight's was refused."""

from dataclasses import replace

import numpy as np
import pandas as pd

from nightcast.arrays import Floats
from nightcast.data.panel import Panel
from nightcast.operations.alignment import values_at


def carry_forward(trusted: Panel, origin: np.datetime64, refused: Panel | None) -> Panel:
    """`trusted` with a gap up to `origin`, and known columns for the horizon from `refused`.

    Where that cannot be had, `trusted` itself, whose forecast is then issued again.
    """
    start, width = trusted.times[0, 0], trusted.times.shape[1]
    steps = max(len(pd.date_range(start, origin, freq=trusted.frequency)) - 1 - trusted.end, 0)
    times = pd.date_range(start, periods=width + steps, freq=trusted.frequency, unit="us")
    grid = times.to_numpy()[None]
    too_late = steps > max(2 * trusted.seasons[-1], trusted.horizon)
    if too_late or not np.array_equal(grid[:, :width], trusted.times):
        return trusted

    def padded(values: Floats) -> Floats:
        return np.pad(values, ((0, 0), (0, steps)), constant_values=np.nan)

    known = {}
    for name, values in trusted.known.items():
        known[name] = padded(values)
        if refused and name in refused.known and _same_codes(name, trusted, refused):
            newer = values_at(refused, refused.known[name], trusted.series, grid)
            known[name] = np.where(np.isnan(known[name]), newer, known[name])
        if np.isnan(known[name][:, -trusted.horizon :]).all():
            return trusted
    observed = {name: padded(values) for name, values in trusted.observed.items()}
    return replace(
        trusted, times=grid, target=padded(trusted.target), known=known, observed=observed
    )


def _same_codes(name: str, trusted: Panel, refused: Panel) -> bool:
    return trusted.categories.get(name) == refused.categories.get(name)
