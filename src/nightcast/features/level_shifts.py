"""A recent, abrupt and lasting change of level, which models would take weeks to follow."""

from dataclasses import dataclass

import numpy as np

from nightcast.arrays import Floats
from nightcast.features.adjustment import Adjustment
from nightcast.features.context import FeatureContext
from nightcast.features.history import value_at
from nightcast.features.smoothing import mean_of, median_present

_SHORTEST, _LONGEST = 4, 28
"""The age of a shift, in days, or in weeks for weekly data."""
_LONGEST_SLOW = 8
_WEEK = np.timedelta64(7, "D")
_CYCLES = 4
_SIGNIFICANT = 4.0
"""Standard deviations of one step."""
_LEAST_CHANGE = 0.15
_ABRUPT = 0.7
_LEAST_FACTOR = 0.02


@dataclass(frozen=True, eq=False)
class LevelShift:
    row: int
    start: int
    """The first column at the new level."""
    adjustment: Adjustment
    """From the old level to the new."""


def find_level_shifts(context: FeatureContext, origin: int) -> list[LevelShift]:
    """Those in force at `origin`, judged from the steps before it."""
    panel = context.panel
    day = panel.seasons[0] if panel.is_sub_daily and len(panel.seasons) > 1 else 1
    longest = day * (_LONGEST if panel.is_sub_daily or panel.frequency == "D" else _LONGEST_SLOW)
    first = origin - longest - longest // 2
    # Over months, growth passes for a shift, and smoothing follows either soon enough.
    if first < panel.seasons[-1] or np.ptp(panel.times[0, :2]) > _WEEK:
        return []
    actual = panel.target[:, first:origin]
    usual = _profile(panel.target, first, origin - first, panel.seasons[-1])
    errors, size = actual - usual, mean_of(np.abs(usual))
    # A factor on a seasonal series is a step only in the relative errors.
    relative = errors * size / (np.abs(usual) + 0.05 * size + 1e-300)
    splits: dict[int, int] = {}
    for values in relative, errors:
        splits |= _steps(values, size[:, 0], longest // 2, _SHORTEST * day)
    shifts = []
    for row, split in splits.items():
        start = first + split
        if not _is_explained(context, row, first, start, origin):
            adjustment = _adjustment(actual[row], usual[row], split)
            level = np.nanmean(np.abs(usual[row]))
            change = float(adjustment.restore(level) / level - 1)
            if not _has_reverted_before(panel.target[row, :start], change, day, longest):
                shifts.append(LevelShift(row, start, adjustment))
    return shifts


def _profile(target: Floats, first: int, length: int, season: int) -> Floats:
    """[series, length]: each step's median in the last cycles before column `first`."""
    columns = first + np.arange(season)[:, None] - season * np.arange(1, _CYCLES + 1)
    cycle = median_present(value_at(target, np.arange(len(target))[:, None, None], columns))
    return cycle[:, np.arange(length) % season]


def _steps(errors: Floats, level: Floats, earliest: int, shortest: int) -> dict[int, int]:
    """The rows whose errors are clearly one mean and then another, and where the second starts."""
    present, filled = ~np.isnan(errors), np.nan_to_num(errors)
    counts, sums = present.cumsum(axis=1), filled.cumsum(axis=1)
    later_counts, later_sums = counts[:, -1:] - counts, sums[:, -1:] - sums
    before, after = sums / np.maximum(counts, 1), later_sums / np.maximum(later_counts, 1)
    explained = before * sums + after * later_sums
    last = np.where(counts >= 0.7 * earliest, explained, -1).argmax(axis=1)
    at = np.arange(len(errors)), last
    variance = ((filled**2).sum(axis=1) - explained[at]) / np.maximum(counts[:, -1] - 2, 1)
    change = (after - before)[at]
    least = np.maximum(_SIGNIFICANT * np.sqrt(np.maximum(variance, 0)), _LEAST_CHANGE * level)
    day = np.arange(shortest // _SHORTEST)
    latest = mean_of(errors[:, -len(day) :])[:, 0]
    # The day on either side of the change is left out, since the shift may fall within it.
    eve, morrow = (
        mean_of(np.take_along_axis(errors, np.clip(columns, 0, errors.shape[1] - 1), axis=1))[:, 0]
        for columns in (last[:, None] - len(day) - day, last[:, None] + 1 + len(day) + day)
    )
    is_abrupt = (morrow - eve) * np.sign(change) > _ABRUPT * np.abs(change)
    holds = np.abs(latest - after[at]) < np.abs(change) / 2
    found = (np.abs(change) > least) & (later_counts[at] >= shortest) & (level > 0)
    found &= holds & is_abrupt
    return {int(row): int(last[row]) + 1 for row in np.flatnonzero(found)}


def _adjustment(actual: Floats, usual: Floats, split: int) -> Adjustment:
    """A factor or an offset, whichever fits the steps since the shift better."""
    usual = usual + np.nanmean((actual - usual)[:split])
    present = ~np.isnan(actual - usual) & (np.arange(len(actual)) >= split)
    actual, usual = actual[present], usual[present]
    offset = Adjustment(np.array(1.0), (actual - usual).mean())
    if usual.mean() <= 0 or (actual < 0).any():
        return offset
    factor = Adjustment(np.maximum(actual.mean() / usual.mean(), _LEAST_FACTOR), np.array(0.0))
    return min(factor, offset, key=lambda found: np.abs(found.restore(usual) - actual).sum())


def _is_explained(context: FeatureContext, row: int, first: int, start: int, origin: int) -> bool:
    """Whether holidays or a known column changed with it, so that the model expects it."""
    for values in (context.calendar["holiday"], *context.panel.known.values()):
        own = values[[row if len(values) > 1 else 0]]
        before, since = own[:, first:start], own[:, start:origin]
        change = abs(mean_of(since) - mean_of(before)) - 1e-9 * abs(mean_of(before))
        if change > max(2.5 * _deviation(before), _deviation(since)):
            return True
    return False


def _deviation(values: Floats) -> float:
    return float(np.sqrt(mean_of((values - mean_of(values)) ** 2)).item())


def _has_reverted_before(past: Floats, change: float, day: int, longest: int) -> bool:
    """Whether the series has made a move of nearly that size before, and come back from it."""
    steps = past[len(past) % day :].reshape(-1, day)
    days = np.where(np.isnan(steps).all(axis=1), np.nan, mean_of(steps)[:, 0])
    side = longest // day
    if len(days) < 2 * side + _SHORTEST:
        return False
    windows = np.lib.stride_tricks.sliding_window_view(days, 2 * side + _SHORTEST)
    before, middle, after = map(median_present, np.split(windows, [side, -side], axis=1))
    level = np.where(before == 0, np.nan, np.abs(before))
    moves = np.minimum(*(np.sign(change) * (middle - other) / level for other in (before, after)))
    return bool((moves > 0.6 * abs(change)).any())
