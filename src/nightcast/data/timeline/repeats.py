"""Several rows for one step of one series."""

import numpy as np
import pandas as pd

from nightcast.arrays import Flags, Ints
from nightcast.data.grid import HOUR, Grid, local
from nightcast.data.ledger import Ledger
from nightcast.data.timeline.clocks import could_be_clock_change
from nightcast.data.timeline.rows import Rows
from nightcast.errors import InputError


def cell_keys(rows: Rows, numbers: Ints) -> Ints:
    """One number for each series and step, in order of series and then of time."""
    first = numbers.min()
    keys = rows.series * (numbers.max() - first + np.int64(1))
    keys += numbers
    keys -= first
    return np.asarray(keys)


def keep_once(rows: Rows, grid: Grid, ledger: Ledger) -> Rows:
    """An actual replaces a blank, and a later file an earlier one. Row order decides nothing."""
    keys = cell_keys(rows, grid.floor(rows.times))
    repeated = np.flatnonzero(_repeated(keys))
    if not len(repeated):
        return rows
    group = rows.take(repeated)
    values = [
        np.nan_to_num(group.inputs[name].values, nan=-np.inf) for name in sorted(group.inputs)
    ]
    part = rows.cells.part_of(group.sources)
    order = np.lexsort((*values, part, np.nan_to_num(group.target, nan=-np.inf), keys[repeated]))
    group, repeated = group.take(order), repeated[order]
    replaced = np.append(np.diff(keys[repeated]) == 0, False)
    disagrees = replaced & group.has_actual & (group.target != np.roll(group.target, -1))
    at_change = could_be_clock_change(group.times) & (grid.zone is None and grid.step <= HOUR)
    if (wrong := disagrees & ~at_change).any():
        raise InputError(_disagreement(group, int(wrong.argmax()), int(disagrees.sum()), grid))
    ledger.count(
        "Rows that repeat a step, kept once", len(np.unique(group.sources[replaced & ~disagrees]))
    )
    ledger.count(
        "Steps repeated by a clock change, kept once",
        len(np.unique(group.sources[disagrees])),
        "Set `data.timezone` to keep both.",
    )
    keep = np.ones(len(rows), bool)
    keep[repeated[replaced]] = False
    return rows.take(keep)


def _repeated(keys: Ints) -> Flags:
    if keys.max() < 4 * len(keys):
        return np.asarray((np.bincount(keys) > 1)[keys])
    return np.asarray(pd.Index(keys).duplicated(keep=False))


def _disagreement(rows: Rows, row: int, count: int, grid: Grid) -> str:
    time = pd.Timestamp(local(rows.times[[row]], grid.zone)[0]).isoformat()
    return (
        f"{rows.names[rows.series[row]]!r} at {time} is {rows.target[row]:g} in {rows.where(row)} "
        f"and {rows.target[row + 1]:g} in {rows.where(row + 1)} ({count:,} such repeats). If a "
        "column tells the rows apart, name it as `data.series` (--series). To combine them, set "
        "`data.aggregate` (--aggregate) to sum, mean or last. If time does not matter, leave out "
        "`data.time` (--table)."
    )
