"""Combine the rows of each period: trips into trips per hour, hours into days."""

from dataclasses import replace

import numpy as np
import pandas as pd

from nightcast.arrays import Floats, Ints
from nightcast.config.data import Data
from nightcast.data.grid import Grid
from nightcast.data.ledger import Ledger
from nightcast.data.repeats import cell_keys
from nightcast.data.rows import Rows

_SURELY_MISSED = 4
"""Events that the rest of a period would usually hold before their absence means a cut."""


def aggregate(rows: Rows, grid: Grid, spec: Data, ledger: Ledger) -> Rows:
    """Parts combine as the target does. Other numbers take their mean, and codes their last value."""
    numbers = grid.period(rows.times)
    keys = cell_keys(rows, numbers)
    order = np.lexsort((rows.times, keys))
    rows, keys, numbers = rows.take(order), keys[order], numbers[order]
    how = "sum" if spec.aggregate == "count" else str(spec.aggregate)

    def combine(values: Floats, how: str) -> Floats:
        groups = pd.Series(values).groupby(keys)
        return np.asarray(groups.sum(min_count=1) if how == "sum" else groups.agg(how))

    inputs = {}
    for name, column in rows.inputs.items():
        own = "last" if column.labels is not None else how if name in spec.parts else "mean"
        inputs[name] = replace(column, values=combine(column.values, own))
    first = np.flatnonzero(np.diff(keys, prepend=-1))
    ledger.count(
        f"Rows combined by {spec.aggregate}", len(rows), f"They make {len(first):,} steps."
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
    if len(np.unique(numbers)) < 3:
        return []
    since_start = (times - grid.period_start(numbers)).astype(float)
    until_end = (grid.period_start(numbers + 1) - times).astype(float)
    edges = [(int(numbers.min()), since_start), (int(numbers.max()), until_end)]
    return [number for number, margins in edges if _is_cut(number, numbers, margins, regular)]


def _is_cut(number: int, numbers: Ints, margins: Floats, regular: bool) -> bool:
    """Whether a period's rows stop further from its edge than those of the others do."""
    others = numbers != number
    margin = margins[~others].min()
    usual = pd.Series(margins[others]).groupby(numbers[others]).min()
    if margin <= usual.quantile(0.9):
        return False
    missed = int((margins[others] < margin).sum())
    share = missed / others.sum()
    return bool(
        regular or share > 1 / 3 or (share > 0.02 and missed / len(usual) >= _SURELY_MISSED)
    )
