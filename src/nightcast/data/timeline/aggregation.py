"""Combine the rows of each period: trips into trips per hour, hours into days."""

from dataclasses import replace

import numpy as np
import pandas as pd

from nightcast.arrays import Floats, Ints
from nightcast.config.data import Data
from nightcast.data.grid import Grid
from nightcast.data.timeline.repeats import cell_keys
from nightcast.data.timeline.rows import Rows
from nightcast.io.read_log import ReadLog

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
    log.count(
        f"Rows combined by {settings.aggregate}", len(rows), f"They make {len(first):,} steps."
    )
    return replace(
        rows.take(first),
        times=grid.times(numbers[first]),
        target=combine(rows.target, how),
        inputs=inputs,
    )


def partial_periods(rows: Rows, grid: Grid, regular: bool) -> list[int]:
    """The first and last period, if the rows start or stop part of the way through them."""
    times = rows.times[rows.has_actual]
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
    return [number for number, margins in edges if _is_partial(number, numbers, margins, regular)]


def incomplete_periods(rows: Rows, grid: Grid, cut: list[int]) -> int:
    """How many periods have fewer readings than is usual for one of their length."""
    numbers = grid.period(rows.times)
    counted = rows.has_actual & ~np.isin(numbers, cut)
    periods = pd.DataFrame({"series": rows.series[counted], "number": numbers[counted]})
    counts = periods.value_counts()
    numbers = counts.index.get_level_values("number").to_numpy()
    lengths = grid.period_start(numbers + 1) - grid.period_start(numbers)
    return int((counts < counts.groupby(lengths).transform("median")).sum())


def _is_partial(number: int, numbers: Ints, margins: Floats, regular: bool) -> bool:
    """Whether a period's rows stop further from its edge than those of the others do."""
    others = numbers != number
    margin = margins[~others].min()
    usual = pd.Series(margins[others]).groupby(numbers[others]).min()
    if margin <= usual.quantile(0.9):
        return False
    missed = int((margins[others] < margin).sum())
    share = missed / others.sum()
    return bool(
        regular or share > 1 / 3 or (share > 0.02 and missed / len(usual) >= _MIN_MISSING_EVENTS)
    )
