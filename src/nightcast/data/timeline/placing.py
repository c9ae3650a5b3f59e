"""The time-grid step: from rows at any times to at most one row for each step of each series."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from nightcast.config.data import Data
from nightcast.data.grid import DAY, Grid, length_of, local
from nightcast.data.ledger import Ledger
from nightcast.data.timeline.clocks import could_be_clock_change, grid_zone, on_clock
from nightcast.data.timeline.events import aggregate, partial_periods, thin_periods
from nightcast.data.timeline.frequency import (
    calendar_grid,
    find_frequency,
    fit_grid,
    gaps_within_series,
)
from nightcast.data.timeline.repeats import keep_once, refuse_conflicting_inputs
from nightcast.data.timeline.rows import Rows
from nightcast.data.timeline.spacing import aggregation_advice, refuse_wrong_frequency
from nightcast.data.timeline.typos import refuse_stray_years
from nightcast.errors import InputError


@dataclass(frozen=True)
class Timing:
    grid: Grid
    regular: bool
    """Whether the rows are readings at a fixed step, not events."""

    @classmethod
    def of(cls, rows: Rows, spec: Data, ledger: Ledger) -> "Timing":
        actuals = rows.actuals
        refuse_stray_years(actuals)
        # Rows for the future may come at another step, so they count only where actuals are few.
        spaced = actuals if len(actuals) > 20 else rows
        gaps = gaps_within_series(spaced.series, spaced.times if spaced.utc is None else spaced.utc)
        own = find_frequency(gaps) or _daily_at_any_hour(spaced)
        refuse_wrong_frequency(spaced, gaps, own, spec)
        frequency = str(spec.frequency or own)
        step = length_of(frequency)
        binned = bool(spec.aggregate and spec.frequency and (own is None or length_of(own) < step))
        zone = grid_zone(actuals, step, spec.timezone, binned)
        times = on_clock(actuals, zone, step, spec, Ledger()).times
        grid = calendar_grid(frequency, zone, times) if binned else fit_grid(frequency, times, zone)
        if grid.months and spec.frequency not in (None, grid.frequency):
            ledger.count(
                "Stated frequencies overridden",
                1,
                f"`data.frequency` is {frequency}, but the dates are those of {grid.frequency}, "
                "which the forecast keeps.",
            )
        if zone == "UTC" and not spec.timezone:
            ledger.count(
                "Time columns read in UTC", 1, "Set `data.timezone` for local hours and days."
            )
        ledger.inferred["frequency"] = grid.frequency
        return cls(
            grid, own is not None and (np.abs(gaps / length_of(own) - 1) < 0.15).mean() > 0.7
        )


def place(rows: Rows, timing: Timing, spec: Data, ledger: Ledger) -> Rows:
    """Times become steps of the grid."""
    grid = timing.grid
    if timing.regular and spec.aggregate not in (None, "count"):
        refuse_conflicting_inputs(rows, None)
        rows = _without_copies(rows, ledger)
    rows = on_clock(rows, grid.zone, grid.step, spec, ledger)
    if not len(rows):
        return rows
    if not spec.aggregate:
        return keep_once(_snap(rows, grid, ledger), grid, ledger)
    cut = partial_periods(rows, grid, timing.regular)
    if timing.regular and spec.aggregate == "sum":
        ledger.count("Periods summed although readings are missing", thin_periods(rows, grid, cut))
    rows = aggregate(rows, grid, spec, ledger)
    unfinished = np.isin(grid.floor(rows.times), cut)
    ledger.count("First or last periods left out as unfinished", len(set(cut)))
    return replace(rows, target=np.where(unfinished, np.nan, rows.target))


def _without_copies(rows: Rows, ledger: Ledger) -> Rows:
    """A reading that is sent twice counts once. Two equal orders would be two orders."""
    times = rows.times if rows.utc is None else rows.utc
    readings = pd.DataFrame({"series": rows.series, "time": times, "target": rows.target})
    copies = readings.duplicated().to_numpy()
    if rows.utc is None:
        copies = copies & ~could_be_clock_change(times)
    return rows.drop(copies, ledger, "Rows that repeat a step, kept once")


def _snap(rows: Rows, grid: Grid, ledger: Ledger) -> Rows:
    if (grid.times(grid.floor(rows.times)) == rows.times).all():
        return rows
    by_date = grid.are_dates(rows.times)
    steps = grid.times((grid.floor if by_date else grid.nearest)(rows.times))
    stray = np.abs(rows.times - steps) >= (DAY if by_date else grid.step // 4)
    moved = steps != rows.times
    if (wrong := stray & rows.has_actual).any():
        row = wrong.argmax()
        time = pd.Timestamp(local(rows.times[[row]], grid.zone)[0]).isoformat()
        raise InputError(
            f"The time {time} in {rows.where(row)} falls between steps of frequency "
            f"{grid.frequency} ({wrong.sum():,} such rows). Correct it. "
            + aggregation_advice(grid.frequency)
        )
    ledger.count("Times moved to the nearest step", len(np.unique(rows.sources[moved & ~stray])))
    return replace(rows, times=steps).drop(
        stray, ledger, "Rows between steps, without a target, dropped"
    )


def _daily_at_any_hour(rows: Rows) -> str | None:
    gaps = gaps_within_series(rows.series, rows.times.astype("datetime64[D]"))
    return "D" if len(gaps) and gaps.all() and (gaps == DAY).mean() > 0.5 else None
