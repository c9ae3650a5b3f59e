"""Inputs that behave as they never have.

A column's latest change is compared with all its earlier changes, not with its earlier values, so
the slow turn of the seasons is never drift.
"""

import warnings
from collections.abc import Iterator

import numpy as np

from nightcast.arrays import Floats
from nightcast.data.panel import Panel
from nightcast.numerals import number
from nightcast.run_result import Alert

_FEWEST_WINDOWS = 30
_BASELINE_WINDOWS = 7
_BEYOND_RECORD = 1.5


def drift_alerts(panel: Panel) -> list[Alert]:
    width = min(max(panel.seasons[0], 4), 96)
    with warnings.catch_warnings(action="ignore"):  # Windows without values are NaN, and pass.
        return [
            Alert("drift", f"The input {name!r} has drifted: {finding}.", name)
            for name, values in panel.inputs.items()
            if name not in panel.categories and values.shape[1] >= _FEWEST_WINDOWS * width
            for finding in _findings(np.nanmean(values, axis=0), width)
        ]


def _findings(values: Floats, width: int) -> Iterator[str]:
    windows = values[len(values) % width :].reshape(-1, width)
    if len(np.unique(windows[:-1][~np.isnan(windows[:-1])])) <= 2:
        return  # A flag, such as a holiday.
    means = np.nanmean(windows, axis=1)
    earlier = np.lib.stride_tricks.sliding_window_view(means[:-1], _BASELINE_WINDOWS)
    baselines = np.nanmedian(earlier, axis=1)
    changes = np.abs(means[_BASELINE_WINDOWS:] - baselines)
    if changes[-1] > _BEYOND_RECORD * np.nanmax(changes[:-1]) > 0:
        yield f"its mean moved from {number(baselines[-1])} to {number(means[-1])}, a record change"
    flat = np.ptp(windows, axis=1) == 0
    if flat[-1] and flat[:-_BASELINE_WINDOWS].mean() < 0.01:
        yield f"it is stuck at {number(windows[-1, -1])}"
