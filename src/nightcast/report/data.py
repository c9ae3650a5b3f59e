"""All that the report shows, and what several figures derive from it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, cast

import numpy as np
import pandas as pd

from nightcast.arrays import Floats, Ints, Times
from nightcast.backtesting.cross_validation import Split
from nightcast.backtesting.plan import BacktestPlan
from nightcast.backtesting.result import BacktestResult, ModelResult
from nightcast.config.job import Job
from nightcast.data.grid import DAY, length_of
from nightcast.data.panel import Panel, pick
from nightcast.data.summary import Summary
from nightcast.data.table import Table
from nightcast.features.context import FeatureContext
from nightcast.forecaster import Forecaster
from nightcast.models.ensemble import Ensemble
from nightcast.report.charts import axis, time_axis
from nightcast.report.marks import Spec
from nightcast.report.wording import counted, percent, step_noun
from nightcast.run_result import RunResult

if TYPE_CHECKING:
    from nightcast.studies.bayes.result import BayesianAnalysis

MOST_ROWS = 100_000
"""Figures that look at single rows draw on a sample of this many."""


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

    @property
    def job(self) -> Job:
        return self.plan.job

    @property
    def data(self) -> Panel | Table:
        return self.plan.data

    @property
    def leaderboard(self) -> BacktestResult:
        return cast(BacktestResult, self.run.leaderboard)

    @property
    def live(self) -> pd.DataFrame:
        return pd.DataFrame() if self.run.live_rows is None else self.run.live_rows

    @cached_property
    def published(self) -> tuple[Ensemble, FeatureContext] | None:
        """The champion's fit, and the features of its forecast. None for a table."""
        if not (self.timed and self.forecaster and self.forecaster.can_predict_from(self.panel)):
            return None
        return self.forecaster.model_for(self.panel)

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
        return cast(FeatureContext, self.plan.context)

    @property
    def many(self) -> bool:
        return self.timed and len(self.panel.series) > 1

    @property
    def target(self) -> str:
        names = self.job.data.target
        return names[0] if len(names) == 1 else "demand"

    @property
    def series(self) -> str:
        """What one series is called: its column's name, such as `store`."""
        return "/".join(self.job.data.series) or "series"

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

    @cached_property
    def rows(self) -> pd.DataFrame:
        """Its scored rows, with `forecast`, `lower`, `upper` and `error` (forecast − actual)."""
        result = self.result
        rows = self.leaderboard.rows_of(result)
        return rows.assign(
            forecast=result.forecast,
            lower=result.lower,
            upper=result.upper,
            error=result.forecast - rows["actual"].to_numpy(),
        )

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
        return time_axis(f"Time in {zone}" if zone else "Date", self.hours, **settings)

    def step_axis(self) -> Spec:
        whole = {"dtick": 1} if self.panel.horizon < 9 else {}
        return axis(f"{self.step.capitalize()}s ahead", 100) | whole

    def clock(self, columns: Ints) -> Times:
        """[1 or series, column]: local wall-clock times."""
        rows = np.arange(len(self.panel.times))[:, None]
        times: Times = wall_clock(self.panel.stamps(rows, columns)).to_numpy()
        return times.reshape(len(rows), -1)


def wall_clock(times: pd.Series | pd.DatetimeIndex) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(times).tz_localize(None)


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
