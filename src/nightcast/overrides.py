"""A planner's overrides: which of them apply, and the forecast with them in place."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from nightcast.arrays import Flags, Floats, Ints
from nightcast.config.job import Job
from nightcast.data.override_file import NOTES, OverrideRows, read_override_rows
from nightcast.data.panel import Panel
from nightcast.errors import InputError, suggest
from nightcast.forecast import Forecast
from nightcast.models.bounds import limits_of
from nightcast.models.distribution import Distribution
from nightcast.models.stored_distribution import StoredDistribution
from nightcast.totals.groups import TOTAL

_KEYS = ["series", "time"]
_PROBLEMS_NAMED = 5
_LARGEST_FRACTION = 3
"""300%, as a spreadsheet stores it."""


@dataclass(frozen=True, eq=False)
class Overrides:
    table: pd.DataFrame
    """`series`, `time`, `value`, `override_author` and `override_reason`, once for each step."""
    fault: str = ""
    """What is wrong with the rows that were left out."""
    summary: str = ""
    """How many rows are for the horizon, and how many for other times."""

    @classmethod
    def read(cls, job: Job, panel: Panel, frame: pd.DataFrame | None = None) -> "Overrides":
        """Those for the panel's horizon. Rows for earlier times are ignored, whatever they hold."""
        found = read_override_rows(job, panel, frame)
        rows, series = found.rows, found.series
        first = panel.end + int(panel.due.argmax())
        starts = np.broadcast_to(panel.times[:, first], len(panel.series))
        is_past = rows.times < np.where(series >= 0, starts[series], starts.min())
        column = np.where(series >= 0, panel.columns_of(series, rows.times), -1)
        was_negative = np.asarray((panel.target < 0).any(axis=1))
        floor, ceiling = limits_of(was_negative[series], job.data.bounds)
        in_bounds = np.asarray((floor <= rows.target) & (rows.target <= ceiling))
        is_change = found.is_change | (_is_fraction_of_a_count(found, panel) & (frame is None))
        is_valid = (series >= 0) & found.on_grid & in_bounds & ~is_change
        is_wrong = ~is_past & (~is_valid | ((column >= first) & ~panel.active[series]))
        used = np.flatnonzero((column >= first) & ~is_wrong)
        table = found.notes.iloc[used].assign(
            series=np.array(panel.series, object)[series[used]],
            time=panel.stamps(series[used], column[used]),
            value=rows.target[used],
        )
        problems = [*found.unplaced, *_conflicts(table, found)]
        count = len(problems) + int(is_wrong.sum())
        problems[:0] = [
            _problem(found, row, panel, in_bounds[row], is_change[row])
            for row in np.flatnonzero(is_wrong)[:_PROBLEMS_NAMED]
        ]
        more = [f"{count - _PROBLEMS_NAMED:,} more rows are wrong."] * (count > _PROBLEMS_NAMED)
        table = table.drop_duplicates(_KEYS, keep="last")
        summary = _summary(len(table), is_past, ~is_past & ~is_wrong & (column < 0), found, panel)
        return cls(table, " ".join([*problems[:_PROBLEMS_NAMED], *more]), summary)

    @classmethod
    def of_published(cls, published: pd.DataFrame, forecast: Forecast) -> "Overrides":
        """Those of the overridden rows of `latest.csv` that `forecast` has too."""
        if published.empty:
            return cls(pd.DataFrame(columns=[*_KEYS, "value", *NOTES.values()]))
        table = published.rename(columns={"forecast": "value"})
        return cls(table[_rows_in(forecast, table) >= 0])

    def checked(self) -> "Overrides":
        """Raises `InputError` if any row is wrong."""
        if self.fault:
            raise InputError(self.fault)
        return self

    def apply(self, forecast: Forecast) -> Forecast:
        """The model's own values stay beside the new ones, in columns like `model_forecast`."""
        at = _rows_in(forecast, self.table)
        table, at = self.table[at >= 0], at[at >= 0]
        value = np.full(len(forecast), np.nan)
        value[at] = table["value"]
        columns: dict[str, np.ndarray] = {"overridden": ~np.isnan(value)}
        for name in NOTES.values():
            columns[name] = np.full(len(forecast), "", object)
            columns[name][at] = table[name]
        columns |= {f"model_{name}": own for name, own in forecast.values.items()}
        extra = dict(forecast.extra_columns)
        if "baseline" in extra:
            extra["baseline"] = np.where(np.isnan(value), extra["baseline"], value)
        moved = _moved(forecast, at, value[at])
        return replace(forecast, distribution=moved, extra_columns=extra | columns)


def with_overrides(forecast: Forecast, job: Job, frame: pd.DataFrame | None = None) -> Forecast:
    """With those of `frame`, or else of the job. Raises `InputError` for any that is wrong."""
    if frame is None and not job.forecast.overrides:
        return forecast
    if forecast.history is None:
        raise InputError("Overrides need timed data, and the job has no `data.time`.")
    return Overrides.read(job, forecast.history, frame).checked().apply(forecast)


def _rows_in(forecast: Forecast, table: pd.DataFrame) -> Ints:
    if table.empty:
        return np.zeros(0, np.int64)
    own = pd.MultiIndex.from_frame(forecast.index[_KEYS])
    return np.asarray(own.get_indexer(pd.MultiIndex.from_frame(table[_KEYS])))


def _moved(forecast: Forecast, at: Ints, value: Floats) -> Distribution | StoredDistribution:
    """Scaled with the point where there is a floor at zero, and otherwise shifted.

    A point that is small beside its spread is raised by a shift too: scaling a forecast of 0.1 to
    an override of 20 would multiply its spread by 200.
    """
    own, point = forecast.distribution.take(at), forecast.take(at).point
    scales = (own.floor == 0) & ((value < point) | (point > own.moments[1]))
    ratio = np.divide(value, point, out=np.ones(len(at)), where=scales & (point > 0))
    ratio[(own.floor == 0) & (value == 0)] = 0
    # The point is within the limits, so the quantiles are measured from it within them too.
    around = np.clip(own.knots, own.floor[:, None], own.ceiling[:, None]) - point[:, None]
    knots = value[:, None] + around * ratio[:, None]
    mean = np.clip(value + (own.mean - point) * ratio, own.floor, own.ceiling)
    moved = forecast.distribution.copy()
    moved.put(at, replace(own, knots=knots, stated_mean=mean))
    return moved


def _is_fraction_of_a_count(found: OverrideRows, panel: Panel) -> Flags:
    """A spreadsheet stores a typed `+10%` as 0.1, which no planner means for far larger counts."""
    values = found.rows.target
    suspect = (found.series >= 0) & (values % 1 != 0) & (np.abs(values) < _LARGEST_FRACTION)
    actuals = panel.target[found.series[suspect]]
    is_whole = ~(actuals % 1 > 0).any(axis=1)
    usual = np.nansum(actuals, axis=1) / np.maximum((~np.isnan(actuals)).sum(axis=1), 1)
    suspect[suspect] = is_whole & (usual > 10 * np.abs(values[suspect]))
    return np.asarray(suspect)


def _problem(found: OverrideRows, row: int, panel: Panel, in_bounds: bool, is_change: bool) -> str:
    rows = found.rows
    name, time = rows.names[rows.series[row]], rows.times[row]
    start = f"The override in {rows.where(row)}"
    if found.series[row] < 0 and (name == TOTAL or name.partition("=")[0] in panel.attributes):
        return f"{start} is for the group {name!r}. Give a row for each of its series."
    if found.series[row] < 0:
        nearest = suggest(name, panel.series)
        nearest = nearest if len(nearest) < 200 else f"They are named like {panel.series[0]!r}."
        return f"{start} is for {name!r}, and there is no such series. {nearest}"
    if not found.on_grid[row]:
        grid = panel.grid
        number = int(grid.floor(time[None])[0])
        steps = grid.times(grid.around(number, number, 1))
        before, after = map(panel.format_time, (steps[steps < time][-1], steps[steps > time][0]))
        return (
            f"{start} is for {panel.format_time(time)}, and there is no such step. "
            f"The nearest are {before} and {after}."
        )
    if is_change:
        return (
            f"{start} looks like a change or a percentage, and would publish {rows.target[row]:g}. "
            "Write the amount that is expected, as a plain number."
        )
    if not in_bounds:
        return (
            f"{start} is {rows.target[row]:g}, outside the bounds of {name!r}. They are "
            "`data.bounds`, and from 0 up for a series that has never been negative."
        )
    return f"{start} is for {name!r}, which has ended and is not forecast."


def _conflicts(table: pd.DataFrame, found: OverrideRows) -> Iterator[str]:
    last = table.assign(row=table.index).groupby(_KEYS)[["row", "value"]].transform("last")
    for row, later in last["row"][last["value"] != table["value"]].items():
        yield (
            f"The override in {found.rows.where(row)} is for the same series and time as the one "
            f"in {found.rows.where(later)}, with another value. Keep one."
        )


def _summary(used: int, past: Flags, later: Flags, found: OverrideRows, panel: Panel) -> str:
    parts = [f"{used:,} in the horizon"]
    for rows, when in (past, "before"), (later, "after"):
        if rows.any():
            first, last = map(panel.format_time, np.sort(found.rows.times[rows])[[0, -1]])
            span = first if first == last else f"{first} to {last}"
            parts.append(f"{rows.sum():,} {when} it ({span})")
    return f"Overrides: {', '.join(parts)}."
