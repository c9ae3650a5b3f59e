"""What makes up a published forecast, for any model: found by forecasting with usual inputs.

Known columns are set to their usual values over the horizon, and then given their real ones, one
after another. Each column's effect is how far that moves the mean, so the parts add up exactly.
"""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import pandas as pd

from nightcast.arrays import Floats
from nightcast.data.grid import DAY, length_of
from nightcast.data.known import is_usually_blank
from nightcast.data.panel import Panel
from nightcast.forecast import Forecast

_USUAL_WEEKS = 8
_USUAL_STEPS = 12


@dataclass(frozen=True, eq=False)
class Explanation:
    """Each array of means follows the rows of the forecast."""

    baseline: Floats
    """The mean with every known column as usual."""
    effects: Mapping[tuple[str, ...], Floats]
    """By column; or of all columns together, where the model is too slow to try each."""
    usual: Mapping[str, Floats]
    """The columns that are not as usual, with their usual values in the horizon."""

    @classmethod
    def of(
        cls,
        forecast: Forecast,
        mean: Floats,
        predict: Callable[[Panel], Forecast],
        seconds: float,
    ) -> "Explanation":
        """`mean` is the model's own, which `predict` made from the forecast's history."""
        panel = cast(Panel, forecast.history)
        if panel.is_large:  # Each column would take as long as the forecast itself.
            return cls(mean, {}, {})
        usual = {name: with_usual_horizon(panel, name) for name in panel.known}
        usual = {
            name: values
            for name, values in usual.items()
            if not np.array_equal(values, panel.known[name], equal_nan=True)
        }
        if not usual:
            return cls(mean, {}, {})
        names, rows = list(usual), pd.MultiIndex.from_frame(forecast.index[["series", "time"]])

        def mean_with_usual(columns: list[str]) -> Floats:
            known = {**panel.known, **{name: usual[name] for name in columns}}
            other = predict(replace(panel, known=known))
            index = pd.MultiIndex.from_frame(other.index[["series", "time"]])
            return np.asarray(pd.Series(other.mean, index).reindex(rows))

        started = time.thread_time()
        baseline = mean_with_usual(names)
        if (time.thread_time() - started) * (len(names) - 1) > seconds:
            return cls(baseline, {tuple(names): mean - baseline}, usual)
        means = [baseline, *(mean_with_usual(names[at:]) for at in range(1, len(names))), mean]
        return cls(baseline, dict(zip(zip(names), np.diff(means, axis=0), strict=True)), usual)


def follows_the_week(panel: Panel) -> bool:
    return bool(length_of(panel.frequency) <= DAY and panel.seasons[-1] > 1)


def usual_in_words(panel: Panel, step: str) -> str:
    if follows_the_week(panel):
        return f"at the same point of the last {_USUAL_WEEKS} weeks"
    return f"over the last {_USUAL_STEPS} {step}s"


def with_usual_horizon(panel: Panel, name: str) -> Floats:
    """The column with its recent median in the horizon, or for codes the most common one.

    A blank stays blank. Nothing becomes blank either, unless the column usually is.
    """
    values = panel.known[name]
    season, count = (
        (panel.seasons[-1], _USUAL_WEEKS) if follows_the_week(panel) else (1, _USUAL_STEPS)
    )
    columns = (
        panel.end + np.arange(panel.horizon) % season - season * np.arange(1, count + 1)[:, None]
    )
    if season == 1:
        columns = columns[:, :1]
    earlier = np.sort(np.where(columns >= 0, values[:, np.maximum(columns, 0)], np.nan), axis=1)
    present = (~np.isnan(earlier)).sum(axis=1, keepdims=True)
    if name in panel.categories:
        places = (earlier[:, :, None] == earlier[:, None]).sum(axis=1).argmax(axis=1, keepdims=True)
    else:
        places = np.maximum(present - 1, 0) // 2
    usual, real = np.take_along_axis(earlier, places, axis=1)[:, 0], values[:, panel.end :]
    if is_usually_blank(values, panel):
        usual = np.where(present[:, 0] > count / 2, usual, np.nan)
    else:
        usual = np.where(np.isnan(usual), real, usual)
    return np.hstack([values[:, : panel.end], np.where(np.isnan(real), np.nan, usual)])
