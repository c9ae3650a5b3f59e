"""Resample rows to at most one for each series and step."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from nightcast.config.data import Data
from nightcast.data.calendars import periods_per_year, thirteen_periods
from nightcast.data.grid import DAY, Grid, length_of, local
from nightcast.data.timeline.aggregation import aggregate, note_incomplete_periods, partial_periods
from nightcast.data.timeline.frequency import (
    SAMPLE_ROWS,
    calendar_grid,
    find_frequency,
    fit_grid,
    gaps_within_series,
    latest_of_longest,
)
from nightcast.data.timeline.repeats import drop_repeats, refuse_conflicting_inputs
from nightcast.data.timeline.rows import Rows
from nightcast.data.timeline.spacing import aggregation_advice, refuse_wrong_frequency
from nightcast.data.timeline.timezones import convert_timezone, could_be_clock_change, grid_zone
from nightcast.data.timeline.typos import refuse_mistyped_years
from nightcast.data.timeline.uneven import find_calendar
from nightcast.errors import InputError
from nightcast.io.read_log import ReadLog

_FEW_ACTUALS = 20
_FEWEST_SAMPLED_ROWS = 10_000


@dataclass(frozen=True)
class Timing:
    grid: Grid
    regular: bool
    """Whether the rows are readings at a fixed step, not events."""

    @classmethod
    def of(cls, rows: Rows, settings: Data, log: ReadLog) -> "Timing":
        refuse_mistyped_years(rows.actuals, log)
        form = settings.date_format or log.inferred.get("date_format", "")
        sample = _sample(rows, log.consensus.buckets)
        timing = log.consensus.settle("timing", sample, partial(cls._infer, settings, form))
        grid = timing.grid
        if grid.months and settings.frequency not in (None, grid.frequency):
            log.count_once(
                "Stated frequencies overridden",
                1,
                f"`data.frequency` is {settings.frequency}, but the dates are those of "
                f"{grid.frequency}, which the forecast keeps.",
            )
        if grid.zone == "UTC" and not settings.timezone:
            log.count_once(
                "Time columns read in UTC", 1, "Set `data.timezone` for local hours and days."
            )
        log.inferred["frequency"] = grid.frequency
        return timing

    @classmethod
    def _infer(cls, settings: Data, date_format: str, samples: list[Rows]) -> "Timing":
        rows = Rows.of_samples(samples) if samples[1:] else samples[0]
        if not len(actuals := rows.actuals):
            raise InputError("Too little history: there is no actual.")
        # Rows for the future may come at another step, so they count only where actuals are few.
        spaced = actuals if len(actuals) > _FEW_ACTUALS else rows
        gaps = gaps_within_series(spaced.series, spaced.times if spaced.utc is None else spaced.utc)
        own = _own_frequency(spaced, gaps, settings, date_format)
        refuse_wrong_frequency(spaced, gaps, own, settings)
        frequency = str(settings.frequency or own)
        step = length_of(frequency)
        binned = bool(
            settings.aggregate and settings.frequency and (own is None or length_of(own) < step)
        )
        zone = grid_zone(actuals, step, settings.timezone, binned)
        times = convert_timezone(actuals, zone, step, settings, ReadLog()).times
        grid = calendar_grid(frequency, zone, times) if binned else fit_grid(frequency, times, zone)
        if own is None or periods_per_year(own):
            return cls(grid, own is not None)
        return cls(grid, (np.abs(gaps / length_of(own) - 1) < 0.15).mean() > 0.7)


def _sample(rows: Rows, buckets: int) -> Rows:
    """A bucket's share of the rows from which the frequency is inferred."""
    if buckets == 1:
        return rows
    most, actuals = max(SAMPLE_ROWS // buckets, _FEWEST_SAMPLED_ROWS), rows.actuals
    if len(actuals) > _FEW_ACTUALS:
        return Rows.of_samples(
            [actuals.take(latest_of_longest(actuals.series, actuals.times, most))]
        )
    return Rows.of_samples([rows.take(rows.has_actual | (np.arange(len(rows)) < most))])


def to_grid(rows: Rows, timing: Timing, settings: Data, log: ReadLog) -> Rows:
    """Times become steps of the grid."""
    grid = timing.grid
    if timing.regular and settings.aggregate not in (None, "count"):
        refuse_conflicting_inputs(rows, None)
        rows = _without_copies(rows, log)
    rows = convert_timezone(rows, grid.zone, grid.step, settings, log)
    if not len(rows):
        return rows
    if not settings.aggregate:
        return drop_repeats(_snap(rows, grid, log), grid, log)
    cut = partial_periods(rows, grid, timing.regular, log)
    if timing.regular and settings.aggregate == "sum":
        note_incomplete_periods(rows, grid, cut, log)
    rows = aggregate(rows, grid, settings, log)
    unfinished = np.isin(grid.floor(rows.times), cut)
    log.count_once("First or last periods left out as unfinished", len(set(cut)))
    return replace(rows, target=np.where(unfinished, np.nan, rows.target))


def _without_copies(rows: Rows, log: ReadLog) -> Rows:
    """Drop duplicate readings before aggregating. Not for events, which can be equal."""
    times = rows.times if rows.utc is None else rows.utc
    readings = pd.DataFrame({"series": rows.series, "time": times, "target": rows.target})
    copies = readings.duplicated().to_numpy()
    if rows.utc is None:
        copies = copies & ~could_be_clock_change(times)
    return rows.drop(copies, log, "Rows that repeat a step, kept once")


def _snap(rows: Rows, grid: Grid, log: ReadLog) -> Rows:
    is_on_grid = (grid.times(grid.floor(rows.times)) == rows.times).all()
    far = 0 if is_on_grid else grid.count_far_from_steps(rows.times)
    by_date = log.consensus.settle("only dates count", (far, len(rows)), partial(_are_dates, grid))
    if is_on_grid:
        return rows
    steps = grid.times((grid.floor if by_date else grid.nearest)(rows.times))
    off_grid = np.abs(rows.times - steps) >= (DAY if by_date else grid.tolerance)
    moved = steps != rows.times
    if (wrong := off_grid & rows.has_actual).any():
        row = wrong.argmax()
        time = pd.Timestamp(local(rows.times[[row]], grid.zone)[0]).isoformat()
        raise InputError(
            f"The time {time} in {rows.where(row)} falls between steps of frequency "
            f"{grid.frequency} ({wrong.sum():,} such rows). Correct it. "
            + aggregation_advice(grid.frequency)
        )
    log.count("Times moved to the nearest step", len(np.unique(rows.sources[moved & ~off_grid])))
    return replace(rows, times=steps).drop(
        off_grid, log, "Rows between steps, without a target, dropped"
    )


def _are_dates(grid: Grid, counts: list[tuple[int, int]]) -> bool:
    return grid.has_varied_hours(*np.sum(counts, axis=0))


def _own_frequency(rows: Rows, gaps: np.ndarray, settings: Data, date_format: str) -> str | None:
    if "%K" in date_format:
        return thirteen_periods(settings.year_end)
    own = find_frequency(gaps)
    # Fiscal periods pass for four weeks until a 53rd comes, and fiscal quarters for quarters.
    if own in (None, "QS") or (own == "28D" and (gaps % (28 * DAY)).any()):
        times = convert_timezone(rows, None, DAY, settings, ReadLog()).times
        own = find_calendar(times, settings.time[0]) or own
    return own or _daily_at_any_hour(rows)


def _daily_at_any_hour(rows: Rows) -> str | None:
    gaps = gaps_within_series(rows.series, rows.times.astype("datetime64[D]"))
    return "D" if len(gaps) and gaps.all() and (gaps == DAY).mean() > 0.5 else None
