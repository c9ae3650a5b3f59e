"""Several rows for one step of one series."""

from dataclasses import replace

import numpy as np
import pandas as pd

from nightcast.arrays import Flags, Ints
from nightcast.data.grid import DAY, HOUR, MONDAY, Grid, local
from nightcast.data.timeline.rows import Rows
from nightcast.data.timeline.timezones import could_be_clock_change
from nightcast.errors import InputError
from nightcast.io.read_log import ReadLog


def cell_keys(rows: Rows, numbers: Ints) -> Ints:
    """One number for each series and step, in order of series and then of time."""
    first = numbers.min()
    keys = rows.series * (numbers.max() - first + np.int64(1))
    keys += numbers
    keys -= first
    return np.asarray(keys)


def drop_repeats(rows: Rows, grid: Grid, log: ReadLog) -> Rows:
    """An actual replaces a blank, and a later file an earlier one. Row order has no effect."""
    keys = cell_keys(rows, grid.floor(rows.times))
    repeated = np.flatnonzero(_repeated(keys))
    if not len(repeated):
        return rows
    group = rows.take(repeated)
    refuse_conflicting_inputs(group, grid.zone)
    values = [
        np.nan_to_num(group.inputs[name].values, nan=-np.inf) for name in sorted(group.inputs)
    ]
    part = rows.raw.part_of(group.sources)
    order = np.lexsort((*values, part, np.nan_to_num(group.target, nan=-np.inf), keys[repeated]))
    group, repeated = group.take(order), repeated[order]
    replaced = np.append(np.diff(keys[repeated]) == 0, False)
    disagrees = replaced & group.has_actual & (group.target != np.roll(group.target, -1))
    at_change = could_be_clock_change(group.times) & (grid.zone is None and grid.step <= HOUR)
    if (wrong := disagrees & ~at_change).any():
        raise InputError(_disagreement(group, int(wrong.argmax()), int(disagrees.sum()), grid))
    log.count(
        "Rows that repeat a step, kept once", len(np.unique(group.sources[replaced & ~disagrees]))
    )
    log.count(
        "Steps repeated by a clock change, kept once",
        len(np.unique(group.sources[disagrees])),
        "Set `data.timezone` to keep both.",
    )
    keep = np.ones(len(rows), bool)
    keep[repeated[replaced]] = False
    ties = pd.DataFrame({"key": keys[repeated], "part": part[order], "target": group.target})
    return _with_merged_inputs(rows, repeated, ties, log).take(keep)


def refuse_conflicting_inputs(rows: Rows, zone: str | None) -> None:
    """Rows for one series and time without an actual must agree on their values."""
    if rows.has_actual.all() or not rows.inputs:
        return
    times = rows.times if rows.utc is None else rows.utc
    keys = [rows.series, times, rows.raw.part_of(rows.sources) * rows.later_files_win]
    is_checked = ~pd.Series(rows.has_actual).groupby(keys).transform("any").to_numpy()
    if zone is None and rows.utc is None:
        is_checked &= ~(could_be_clock_change(times) & ((times - MONDAY) % DAY).any())
    for name, column in rows.inputs.items():
        values = pd.Series(column.values).where(is_checked)
        groups = values.groupby(keys)
        if (wrong := values.notna() & (values != groups.transform("first"))).any():
            row = int(wrong.argmax())
            first = int((values.notna() & (groups.ngroup() == groups.ngroup()[row])).argmax())
            time = pd.Timestamp(local(rows.times[[row]], zone)[0]).isoformat()
            raise InputError(
                f"{rows.raw.quote(name, rows.sources[row])} and another value in "
                f"{rows.where(first)}, both for {time} ({wrong.sum():,} such repeats). Keep one "
                "row for each series and time, such as the latest issue of a forecast."
            )


def _with_merged_inputs(rows: Rows, repeated: Ints, ranks: pd.DataFrame, log: ReadLog) -> Rows:
    """The last row of each step gets the last value of each input, or none if that is disputed.

    `repeated` and its `ranks` are sorted. Rows of equal rank have an equal claim to be right.
    """
    inputs, ties = {}, ranks.groupby(list(ranks), dropna=False).ngroup()
    is_last = ~ranks["key"].duplicated(keep="last")
    for name, column in rows.inputs.items():
        own, values = pd.Series(column.values[repeated]), column.values.copy()
        is_disputed = own.notna() & (own.groupby(ties).transform("nunique") > 1)
        merged = own.mask(is_disputed, np.inf).groupby(ranks["key"]).ffill()
        values[repeated] = merged.mask(merged == np.inf)
        inputs[name] = replace(column, values=values)
        log.count(
            f"Steps whose repeated rows disagree on {name!r}, which is read as missing there",
            ((merged == np.inf) & is_last).sum(),
            "Keep one row for each, or set `data.aggregate: mean`.",
        )
    return replace(rows, inputs=inputs)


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
