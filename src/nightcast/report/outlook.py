"""The published forecast of each selection, with its range and the actuals before it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np
import pandas as pd

from nightcast.arrays import Flags, Floats, Ints, Times
from nightcast.data.panel import Panel, pick
from nightcast.forecast import Forecast
from nightcast.partitioned_frame import PartitionedFrame
from nightcast.report.selections import Selection, Selections
from nightcast.report.wording import wall_clock
from nightcast.totals.groups import TOTAL
from nightcast.totals.summing import ForecastGrid, TotalsRequest, sum_forecast

_MOST_SAMPLED = 50_000
"""Beyond this many rows, groups have only the ranges that the job publishes anyway."""
_SAMPLED_OF_SERIES = 1_000_000
_BOUNDS = ["lower", "upper"]


@dataclass(frozen=True, eq=False)
class SelectionForecast:
    selection: Selection
    times: Times
    """On the local clock. A group has its largest series'."""
    values: dict[str, Floats]
    """By step, as in `latest.csv`. A group's `forecast` is its `mean`. Bounds may be NaN."""
    total: float
    """Of `mean`."""
    bounds: Floats
    """The total's."""


class Outlook:
    def __init__(self, forecast: Forecast, selections: Selections) -> None:
        """`selections` are of the forecast's series, in its order."""
        self.forecast, self.selections = forecast, selections
        shown, totals = [TOTAL, *(each.name for each in selections.shown)], forecast.total_rows
        self.totals = cast(PartitionedFrame, totals).to_frame(lambda t: t[t["group"].isin(shown)])
        """Those that are published, of the selections."""
        self.grid, self.history = ForecastGrid(forecast), cast(Panel, forecast.history)
        self.panel_rows = self.history.rows_of(self.grid.series)
        """[series]: each one's row in `history`, or -1."""
        self.end = int(np.flatnonzero(~np.isnan(self.history.target).all(axis=0))[-1]) + 1
        """The column of `history` after its last actual."""

    def gridded(self, values: Floats) -> Floats:
        """From the forecast's rows to [series, step]."""
        return np.where(self.grid.present, values[self.grid.rows], np.nan)

    def recent(self, steps: int) -> Floats:
        """[series, step]: the latest actuals, up to that many."""
        actuals = self.history.target[self.panel_rows, max(self.end - steps, 0) : self.end]
        actuals[self.panel_rows < 0] = np.nan
        return actuals

    def reporting(self, steps: int) -> Floats:
        """[selection, step]: of its series that had begun, the share with an actual there."""
        present = ~np.isnan(self.history.target)[self.panel_rows, : self.end]
        columns = np.arange(self.end)[-steps:]
        has_begun = (columns >= present.argmax(axis=1)[:, None]) & (self.panel_rows >= 0)[:, None]
        return self.selections.by_step(np.where(has_begun, present[:, columns], np.nan), True)

    def recent_times(self, steps: int) -> Times:
        """[selection, step]: their times on the local clock. A group has its largest series'."""
        columns = np.arange(max(self.end - steps, 0), self.end)
        rows = self.panel_rows[[each.members[0] for each in self.selections.shown]]
        return pick(local_times(self.history, columns), rows[:, None], columns - columns[0])

    @cached_property
    def present(self) -> Flags:
        """[selection, step]: the steps that are forecast."""
        return np.asarray(self.selections.members @ (1.0 * self.grid.present) > 0)

    @cached_property
    def each(self) -> list[SelectionForecast]:
        return list(self._forecasts())

    @cached_property
    def changes(self) -> tuple[Floats, Floats]:
        """[selection]: the forecast and as many of the latest actuals, where both exist.

        NaN where that is less than half of the forecast.
        """
        selections, mean = self.selections, self.gridded(self.forecast.mean)
        before = self.recent(self.grid.steps)
        before = np.pad(
            before, ((0, 0), (mean.shape[1] - before.shape[1], 0)), constant_values=np.nan
        )
        both = ~np.isnan(mean + before)
        share = selections.in_all(np.where(self.grid.present, both, np.nan), averaged=True)
        now, then = (selections.in_all(np.where(both, each, np.nan)) for each in (mean, before))
        return now, np.where(share >= 0.5, then, np.nan)

    def _forecasts(self) -> Iterator[SelectionForecast]:
        mean, clock = self.gridded(self.forecast.mean), wall_clock(self.grid.times).to_numpy()
        means, totals = self.selections.by_step(mean), self.selections.in_all(mean)
        is_shown = self.forecast.index["series"].isin(self.selections.positions).to_numpy()
        shown, places = self.forecast.take(is_shown), np.cumsum(is_shown) - 1
        of_groups, of_series = _Ranges(self._group_totals()), _Ranges(self._series_totals(shown))
        for at, selection in enumerate(self.selections.shown):
            rows = self.grid.rows[selection.members]
            rows = np.where(rows[0] >= 0, rows[0], rows.max(axis=0))[self.present[at]]
            if selection.by is None:
                values = {name: column[places[rows]] for name, column in shown.values.items()}
                bounds = of_series.in_all(selection.name)
            else:
                lower, upper = of_groups.by_step(selection.name, len(rows)).T
                own = means[at, self.present[at]]
                values = {"forecast": own, "lower": lower, "upper": upper, "mean": own}
                bounds = of_groups.in_all(selection.name)
            yield SelectionForecast(selection, clock[rows], values, totals[at], bounds)

    def _group_totals(self) -> pd.DataFrame:
        groupings = list({each.by: 0 for each in self.selections.shown if each.by is not None})
        if not groupings or len(self.forecast) > _MOST_SAMPLED:
            return self.totals
        return sum_forecast(self.forecast, TotalsRequest(groupings, groupings)).to_frame()

    def _series_totals(self, shown: Forecast) -> pd.DataFrame:
        if self.forecast.job.forecast.cumulative:
            return self.totals
        if len(self.grid.series) == 1:
            return self.totals[self.totals["group"] == TOTAL].assign(group=self.grid.series[0])
        request = TotalsRequest(each_series=True, sampled_values=_SAMPLED_OF_SERIES)
        return sum_forecast(shown, request).to_frame()


class _Ranges:
    """The bounds in rows of totals, by group. NaN where there is no such row."""

    def __init__(self, totals: pd.DataFrame) -> None:
        groups, alone = totals.groupby("group"), totals[totals["start"] == totals["time"]]
        self.steps, self.bounds = alone.groupby("group").indices, alone[_BOUNDS].to_numpy()
        is_whole = totals["start"] == groups["start"].transform("min")
        whole = totals[is_whole & (totals["time"] == groups["time"].transform("max"))]
        self.whole = dict(zip(whole["group"], whole[_BOUNDS].to_numpy(), strict=True))

    def by_step(self, group: str, steps: int) -> Floats:
        rows = self.steps.get(group, ())
        return self.bounds[rows] if len(rows) == steps else np.full((steps, 2), np.nan)

    def in_all(self, group: str) -> Floats:
        return np.asarray(self.whole.get(group, np.full(2, np.nan)))


def local_times(panel: Panel, columns: Ints) -> Times:
    """[1 or series, column], on the local clock."""
    rows = np.arange(len(panel.times))[:, None]
    times: Times = wall_clock(panel.stamps(rows, columns)).to_numpy()
    return times.reshape(len(rows), -1)
