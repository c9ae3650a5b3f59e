"""Combine the rows of each period: trips into trips per hour, hours into days."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from nightcast.arrays import Floats, Ints, Times
from nightcast.config.data import Data
from nightcast.data.grid import Grid
from nightcast.data.timeline.repeats import cell_keys
from nightcast.data.timeline.rows import Rows
from nightcast.io.read_log import Counted, ReadLog

_SAMPLE_ROWS = 20_000
_MIN_MISSING_EVENTS = 7
"""A period counts as unfinished if it lacks at least this many of the usual events."""


def aggregate(rows: Rows, grid: Grid, settings: Data, log: ReadLog) -> Rows:
    """Parts combine as the target does. Other numbers take their mean, codes their last value."""
    numbers = grid.period(rows.times)
    keys = cell_keys(rows, numbers)
    order = np.lexsort((rows.times, keys))
    rows, keys, numbers = rows.take(order), keys[order], numbers[order]
    how = "sum" if settings.aggregate == "count" else str(settings.aggregate)

    def combine(values: Floats, how: str) -> Floats:
        groups = pd.Series(values).groupby(keys)
        return np.asarray(groups.sum(min_count=1) if how == "sum" else groups.agg(how))

    inputs = {}
    for name, column in rows.inputs.items():
        own = "last" if column.labels is not None else how if name in settings.parts else "mean"
        inputs[name] = replace(column, values=combine(column.values, own))
    first = np.flatnonzero(np.diff(keys, prepend=-1))
    log.note(f"Rows combined by {settings.aggregate}", (len(rows), len(first)), _describe_combined)
    return replace(
        rows.take(first),
        times=grid.times(numbers[first]),
        target=combine(rows.target, how),
        inputs=inputs,
    )


def _describe_combined(counts: list[tuple[int, int]]) -> Counted:
    rows, steps = np.sum(counts, axis=0)
    return rows, f"They make {steps:,} steps."


def partial_periods(rows: Rows, grid: Grid, regular: bool, log: ReadLog) -> list[int]:
    """The first and last period, if the rows start or stop part of the way through them."""
    times = rows.times[rows.has_actual]
    weights = np.ones(len(times))
    if log.consensus.buckets > 1 and len(times) > _SAMPLE_ROWS:
        edges = pd.Series(times).groupby(grid.period(times)).agg(["min", "max"]).to_numpy().ravel()
        weights = np.repeat([0, len(times) / _SAMPLE_ROWS], [len(edges), _SAMPLE_ROWS])
        times = np.append(edges, np.random.default_rng(0).choice(times, _SAMPLE_ROWS))
    decide = partial(_partial_periods, grid, regular)
    return log.consensus.settle("partial periods", (times, weights), decide)


def _partial_periods(grid: Grid, regular: bool, samples: list[tuple[Times, Floats]]) -> list[int]:
    """Samples have each period's first and last time. A weight is the rows a time stands for."""
    times, weights = map(np.concatenate, zip(*samples, strict=True))
    numbers = grid.period(times)
    distinct = np.unique(times)
    if len(distinct) < 2:
        return []
    since_start = (times - grid.period_start(numbers)).astype(float)
    until_end = (grid.period_start(numbers + 1) - times).astype(float)
    edges = [(int(numbers.min()), since_start), (int(numbers.max()), until_end)]
    if len(np.unique(numbers)) < 3:
        longest_gap = np.diff(distinct).max().astype(float)
        return [n for n, margins in edges if margins[numbers == n].min() > longest_gap]
    return [n for n, margins in edges if _is_partial(n, numbers, margins, weights, regular)]


def note_incomplete_periods(rows: Rows, grid: Grid, cut: list[int], log: ReadLog) -> None:
    """Those with fewer readings than is usual for one of their length."""
    numbers = grid.period(rows.times)
    counted = rows.has_actual & ~np.isin(numbers, cut)
    periods = pd.DataFrame({"series": rows.series[counted], "number": numbers[counted]})
    counts = periods.value_counts()
    numbers = counts.index.get_level_values("number").to_numpy()
    lengths = grid.period_start(numbers + 1) - grid.period_start(numbers)
    tally = pd.DataFrame({"length": lengths, "readings": counts.to_numpy()}).value_counts()
    log.note("Periods summed although readings are missing", tally, _count_below_median)


def _count_below_median(tallies: list[pd.Series]) -> Counted:
    tally = pd.concat(tallies).groupby(["length", "readings"]).sum()
    of_length = tally.groupby("length")
    return int(tally[of_length.cumsum() <= of_length.transform("sum") // 2].sum()), ""


def _is_partial(
    number: int, numbers: Ints, margins: Floats, weights: Floats, regular: bool
) -> bool:
    """Whether a period's rows stop further from its edge than those of the others do."""
    others = numbers != number
    margin = margins[~others].min()
    usual = pd.Series(margins[others]).groupby(numbers[others]).min()
    if margin <= usual.quantile(0.9):
        return False
    missed = weights[others & (margins < margin)].sum()
    share = missed / weights[others].sum()
    return bool(
        regular or share > 1 / 3 or (share > 0.02 and missed / len(usual) >= _MIN_MISSING_EVENTS)
    )
