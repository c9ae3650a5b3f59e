"""Forecasts as they would have been issued in the past, beside their actuals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

import numpy as np
import pandas as pd

from nightcast.backtesting.candidates import candidates
from nightcast.backtesting.planning import make_plan
from nightcast.backtesting.promotion import decide
from nightcast.config.job import Job
from nightcast.config.model import ModelSpec
from nightcast.data.grid import DAY
from nightcast.data.horizon import Horizon
from nightcast.data.load import parse
from nightcast.data.panel import Panel
from nightcast.data.remembered import RememberedValues
from nightcast.data.restore import reaching_back
from nightcast.data.sources import Sources, read_sources
from nightcast.data.timeline.ends import on_grid_clock, parse_as_of
from nightcast.errors import InputError, NightcastError

if TYPE_CHECKING:
    from nightcast.forecaster import Forecaster

_MOST_ISSUES = 10_000


@dataclass(frozen=True, eq=False)
class Backfill:
    """The sources are read once. Each issue is then fitted and forecast as `run --as-of` would."""

    forecaster: "Forecaster"
    sources: Sources
    panel: Panel
    """The data as it is now, for the actuals."""
    remembered: RememberedValues

    @classmethod
    def of(
        cls, forecaster: "Forecaster", frame: pd.DataFrame | None, remembered: RememberedValues
    ) -> "Backfill":
        if not (job := forecaster.job).data.time:
            raise InputError("A backfill needs timed data, and the job has no `data.time`.")
        sources = read_sources(job, frame)
        # Without its issue times, so that no actual is hidden for having come early.
        forecast = job.forecast.model_copy(update={"issue_at": None, "start": None})
        data = job.data.model_copy(update={"delay": None, "future": None})
        whole = job.model_copy(update={"forecast": forecast, "data": data})
        return cls(
            forecaster,
            sources,
            cast(Panel, parse(whole, sources, None, forecasting=True).data),
            remembered,
        )

    @property
    def job(self) -> Job:
        return self.forecaster.job

    def issue_times(self, first: str, last: str) -> list[pd.Timestamp]:
        """The job's issue times; without any, one a day, or one a horizon or step if that differs.

        A `last` without a time of day includes that whole day.
        """
        panel, grid, zone = self.panel, self.panel.grid, self.job.data.timezone
        since, until = parse_as_of(first, "--from"), parse_as_of(last, "--to")
        until = pd.Period(last).end_time.floor("s") if len(last) <= len("2024-05-31") else until
        since, until = (on_grid_clock(time, grid, zone) for time in (since, until))
        horizon = Horizon.of(self.job, grid) or Horizon(panel.horizon)
        times = (
            horizon.issues(grid, since, max(since, until)).times
            if since <= until
            else np.empty(0, "M8[us]")
        )
        if not horizon.issue_at and len(times):
            times = times[:: max(1, min(horizon.steps, int(DAY // grid.step)))]
        if not 0 < len(times) <= _MOST_ISSUES:
            raise InputError(
                f"There are {len(times):,} issue times from {first} to {last}. "
                f"Choose a period with 1 to {_MOST_ISSUES:,}."
            )
        stamps = pd.DatetimeIndex(times)
        return list(stamps.tz_localize("UTC").tz_convert(grid.zone) if grid.zone else stamps)

    def best_model(self, issued: pd.Timestamp, only: Sequence[str]) -> ModelSpec:
        """By the backtest of that time, which knows nothing later."""
        if len(specs := candidates(self.job, only)) == 1:
            return specs[0]
        board = make_plan(self.job, specs, self._as_of(issued), self.remembered).run()
        if (best := (decision := decide(board, None)).winner) is None:
            raise NightcastError(board.results[0].error or decision.reason)
        return best.spec

    def forecast(self, spec: ModelSpec, issued: pd.Timestamp) -> pd.DataFrame:
        """The columns of `latest.csv`, with `issued` and `actual` in place of `version`."""
        panel = self._as_of(issued)
        calibration = make_plan(self.job, (spec,), panel, self.remembered).calibrate()
        forecaster = self.forecaster.from_job(self.job).refit(spec, panel, calibration)
        rows = forecaster.predict_from(self.remembered.restored(panel)).to_frame()
        since = np.ptp(panel.grid.floor(np.append(panel.origins, self.panel.origins)))
        today = reaching_back(self.panel, int(since) + 1)
        series = today.rows_of(rows["series"])
        columns = today.locate(series, rows["time"])
        is_past = (columns >= 0) & (columns < today.end)
        actual = np.where(is_past, today.target[series, columns * is_past], np.nan)
        rows.insert(1, "issued", issued)
        rows.insert(rows.columns.get_loc("forecast"), "actual", actual)
        return rows.drop(columns="version")

    def _as_of(self, issued: pd.Timestamp) -> Panel:
        try:
            return cast(
                Panel, parse(self.job, self.sources, issued.isoformat(), forecasting=True).data
            )
        except InputError as error:
            raise InputError(f"The issue of {issued:%Y-%m-%d %H:%M} failed. {error}") from None
