"""All that the report shows, and what several figures derive from it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from math import ceil
from typing import TYPE_CHECKING, cast

import numpy as np
import pandas as pd

from nightcast.arrays import Floats, Ints
from nightcast.backtesting.cross_validation import Split
from nightcast.backtesting.error_sums import ErrorSums
from nightcast.backtesting.plan import BacktestPlan
from nightcast.backtesting.result import BacktestResult, ModelResult
from nightcast.backtesting.sampled import SampledPlan
from nightcast.config.job import Job
from nightcast.data.grid import DAY, length_of
from nightcast.data.panel import Panel, pick
from nightcast.data.restore import reaching_back
from nightcast.data.summary import Summary
from nightcast.data.table import Table
from nightcast.features.calendar import calendar_of
from nightcast.features.context import FeatureContext
from nightcast.forecast import Forecast, attributes_of
from nightcast.forecaster import Forecaster
from nightcast.partitioned_frame import PartitionedFrame
from nightcast.report.attention import Concern, find_concerns
from nightcast.report.charts import axis, time_axis
from nightcast.report.marks import Spec
from nightcast.report.outlook import Outlook
from nightcast.report.selections import Selections
from nightcast.report.wording import (
    counted,
    moment,
    percent,
    series_noun,
    step_name,
    step_noun,
    target_noun,
)
from nightcast.run_result import RunResult

if TYPE_CHECKING:
    from nightcast.studies.bayes.result import BayesianAnalysis

MOST_ROWS = 100_000
"""Figures that look at single rows draw on a sample of this many."""
_USUAL_SECONDS = 1.5
_SHARE_OF_BACKTEST = 0.05


@dataclass(frozen=True, eq=False)
class ReportData:
    run: RunResult
    plan: BacktestPlan
    """Holds the job and the data. When the night's data was refused, the last good data."""
    summary: Summary
    forecaster: Forecaster | None = None
    """The champion."""
    ranks: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Each retrain's leaderboard, oldest first: `night` (ISO 8601), `model`, `rank`, `score`."""
    analysis: "BayesianAnalysis | None" = None
    forecast: Forecast | None = None
    """What `run.rows` was written from."""
    previous: pd.DataFrame | None = None
    """The forecast that it replaces: `series`, `time` and `forecast`."""

    @property
    def job(self) -> Job:
        return self.plan.job

    @cached_property
    def data(self) -> Panel | Table:
        """Of a large job, the recent steps and those of the finalists' backtest."""
        if isinstance(self.plan, SampledPlan):
            return reaching_back(self.plan.data, -int(self.plan.final_origins.columns[0]))
        return self.plan.data

    @property
    def leaderboard(self) -> BacktestResult:
        return cast(BacktestResult, self.run.leaderboard)

    @property
    def live(self) -> pd.DataFrame:
        return pd.DataFrame() if self.run.live_rows is None else self.run.live_rows

    @property
    def timed(self) -> bool:
        return isinstance(self.data, Panel)

    @property
    def panel(self) -> Panel:
        if not isinstance(self.data, Panel):
            raise TypeError("A table has no time.")
        return self.data

    @property
    def context(self) -> FeatureContext:
        """What the backtest's fits were made on: of a large job, the sample."""
        return cast(FeatureContext, self.plan.context)

    @cached_property
    def calendar(self) -> Mapping[str, Floats]:
        if not isinstance(self.plan, SampledPlan):
            return self.context.calendar
        return calendar_of(self.panel, self.job.data.country)

    @property
    def many(self) -> bool:
        return self.timed and len(self.panel.series) > 1

    @property
    def target(self) -> str:
        return target_noun(self.job)

    @property
    def series(self) -> str:
        """What one series is called, such as `store`."""
        return series_noun(self.job)

    @property
    def unit(self) -> str:
        """Of one row's value: `bikers per hour`, `sales per store and week`."""
        if not self.timed or self.job.data.kind == "level":
            return self.target
        return f"{self.target} per {f'{self.series} and ' * self.many}{self.step}"

    @property
    def step_unit(self) -> str:
        """Of one step of a selection, which may sum many series."""
        return self.target + f" per {self.step}" * (self.job.data.kind != "level")

    @property
    def written(self) -> str:
        time = pd.Timestamp(self.run.last_run or datetime.now().astimezone())
        return f"{moment(time, hours=True)} {time.tzname() or ''}".strip()

    @property
    def last_actual(self) -> str:
        end = self.summary.end
        return step_name(pd.Timestamp(end), self.step, self.hours) if end else ""

    @cached_property
    def concerns(self) -> list[Concern]:
        if not self.timed:
            return []
        model = self.forecaster.spec_.name if self.forecaster else ""
        sums = self.sums if self.leaderboard.finished else None
        return find_concerns(self.run, model, sums, self.previous)

    @cached_property
    def selections(self) -> Selections:
        """Of the series that are forecast, or without a forecast of all."""
        if forecast := self.forecast:
            sizes = pd.Series(np.abs(forecast.mean)).groupby(forecast.index["series"], sort=False)
            wanted = [name for concern in self.concerns for name in concern.series]
            steps = int(sizes.size().max())
            return Selections.of(self.job, sizes.sum(), forecast.attributes, steps, wanted)
        sizes = pd.Series(np.nansum(np.abs(self.panel.target), axis=1), self.panel.series)
        return Selections.of(self.job, sizes, attributes_of(self.panel), 1, ())

    @cached_property
    def outlook(self) -> Outlook | None:
        """None unless a forecast of timed data was published."""
        if not (self.timed and self.forecast):
            return None
        return Outlook(self.forecast, self.selections)

    @cached_property
    def seconds(self) -> float:
        """The CPU time that a figure may spend on predictions. It grows with the job's own."""
        spent = sum(r.timings.get("cpu_seconds", 0) for r in self.leaderboard.finished)
        return max(_USUAL_SECONDS, _SHARE_OF_BACKTEST * spent)

    @cached_property
    def step(self) -> str:
        """What one row is called: `hour`, `day`, `row`."""
        return step_noun(self.panel.frequency) if self.timed else "row"

    @cached_property
    def hours(self) -> bool:
        """Whether the time of day matters."""
        return self.timed and bool(length_of(self.panel.frequency) < DAY)

    @property
    def noun(self) -> str:
        return "forecast" if self.timed else "prediction"

    @property
    def interval(self) -> str:
        return f"{percent(self.job.forecast.interval)} interval"

    @property
    def naive(self) -> str:
        """What the naive forecast does, in words."""
        if not self.timed or isinstance(self.result.split, Split):
            return "always guessing the mean"
        steps, times = self.panel.seasons[-1], self.panel.times[0]
        days = round((times[-1] - times[-min(steps + 1, len(times))]) / np.timedelta64(1, "D"))
        cycle = "year" if 360 < days < 375 else {1: "day", 7: "week"}.get(days)
        if steps == 1 or not cycle:
            return f"repeating the value from {counted(steps, self.step)} earlier"
        return f"repeating the {cycle} before"

    @cached_property
    def result(self) -> ModelResult:
        """The backtest that the report examines: the champion's, or else the best there is."""
        finished = self.leaderboard.finished
        if not finished:
            raise ValueError("No model finished its backtest.")
        return next((r for r in finished if r.name == self.run.champion), finished[0])

    @property
    def sums(self) -> ErrorSums:
        return cast(ErrorSums, self.result.sums)

    @cached_property
    def scored(self) -> PartitionedFrame:
        """Its scored rows, with `forecast`, `lower`, `upper` and `mean`."""
        return self.leaderboard.scored_rows(self.result)

    @cached_property
    def rows(self) -> pd.DataFrame:
        """Those rows with their `error`; of a large job, a sample of them."""
        most = min(MOST_ROWS, len(self.scored)) if self.result.stored else len(self.scored)
        share = most / len(self.scored)
        rows = self.scored.to_frame(lambda own: own.iloc[at_most(len(own), ceil(share * len(own)))])
        return rows.assign(error=rows["forecast"] - rows["actual"]).iloc[at_most(len(rows), most)]

    def means_by(self, key: str, columns: Callable[[pd.DataFrame], pd.DataFrame]) -> pd.DataFrame:
        """Of the `columns` that are made from all scored rows, by the one named `key`."""
        parts = (columns(rows).assign(rows=1).groupby(key).sum() for rows in self.scored)
        sums = pd.concat(parts).groupby(level=0).sum()
        return sums.div(sums.pop("rows"), axis=0)

    @cached_property
    def sample(self) -> pd.DataFrame:
        return self.rows.iloc[at_most(len(self.rows))]

    @cached_property
    def last_live(self) -> pd.DataFrame:
        """The rows of the latest published forecast that has met its actuals."""
        live = self.live
        return live if live.empty else live[live["night"] == live["night"].max()]

    def locate(self, rows: pd.DataFrame) -> tuple[Ints, Ints]:
        """Each row's series and column in a panel, or 0 and its row in a table."""
        if not self.timed:
            return np.zeros(len(rows), int), rows["time"].to_numpy() - 1
        codes, names = pd.factorize(rows["series"])
        series = self.panel.rows_of(names)[codes]
        return series, self.panel.locate(series, rows["time"])

    def inputs(self, series: Ints, columns: Ints) -> dict[str, Floats]:
        """The known and observed columns at cells that `locate` gave."""
        if isinstance(self.data, Table):
            return {name: values[columns] for name, values in self.data.known.items()}
        arrays = self.data.inputs
        return {name: pick(values, series, columns) for name, values in arrays.items()}

    def time_axis(self, **settings: object) -> Spec:
        zone = self.panel.timezone if self.hours else None
        return time_axis(f"Time in {zone}" if zone else "", self.hours, **settings)

    def step_axis(self) -> Spec:
        return axis(f"{self.step.capitalize()}s ahead", whole=True)


def at_most(count: int, most: int = MOST_ROWS) -> Ints:
    """Ascending positions among `count`: all of them, or a seeded sample."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def sample_note(count: int) -> list[str]:
    return [f"Drawn from a sample of {MOST_ROWS:,} of the {count:,} rows."] * (count > MOST_ROWS)


def label_of(result: ModelResult) -> str:
    """A model's name, with a label where its scores are optimistic."""
    optimistic = result.method.optimistic
    return f"{result.name} ({optimistic})" if optimistic else result.name
