"""Which steps are forecast from an origin: a gap, then the delivered steps.

Times here are the grid's: UTC where it has a time zone, and else local.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from nightcast.arrays import Ints, Times
from nightcast.config.feeds import seconds_in
from nightcast.config.job import NEXT_DAY, Job
from nightcast.data.grid import DAY, SECOND, Grid, from_local, local
from nightcast.errors import InputError

_YEAR, _FORTNIGHT = 400 * DAY, 15 * DAY


@dataclass(frozen=True, eq=False)
class Issues:
    """Forecasts in order of issue. `arrived`, `first` and `stop` are positions in `numbers`."""

    numbers: Ints
    """The grid's open steps."""
    times: Times
    arrived: Ints
    """The first step whose actual is not yet due."""
    first: Ints
    stop: Ints
    """After the last delivered step."""


@dataclass(frozen=True)
class Horizon:
    """A job's `delay`, `issue_at` and `start`, and the issue that a panel stands at.

    A panel's horizon has one length, that of the longest gap and delivery window, and always ends
    with the window. Where an issue needs fewer steps, as on a day of 24 hours in a zone that also
    has one of 25, its origin is that much before the last actual.
    """

    steps: int
    delay: str = "0"
    issue_at: str | None = None
    start: str = "0"
    now: str = ""
    """When the forecast is made."""
    issued: str = ""
    """The issue time that it is made for."""
    clock: Literal["real", "as_of", "data"] = "data"
    """What set `now`. `data` is the arrival of the last actual, for data that ended long ago."""

    @classmethod
    def of(cls, job: Job, grid: Grid) -> "Horizon | None":
        """None for a job whose forecasts simply follow its last actual."""
        settings = job.forecast
        if not job.has_issue_times:
            return None
        methods = [job.backtest, *(spec.backtest for spec in job.models if spec.backtest)]
        if any(method.protocol(timed=True) != "rolling" for method in methods):
            raise InputError(
                "Only `backtest.method: rolling` keeps to `data.delay`, `forecast.issue_at` and "
                "`forecast.start`. Remove the method, or those keys."
            )
        if settings.start == NEXT_DAY and grid.step > DAY:
            raise InputError(
                f"`forecast.start: next_day` needs steps of a day or less, and the data has "
                f"frequency {grid.frequency}. Give a duration, such as `start: 7D`."
            )
        issue_at = settings.issue_at or ("00:00" if settings.start == NEXT_DAY else None)
        steps = settings.horizon or grid.usual_horizon
        return cls(steps, job.data.delay or "0", issue_at, settings.start or "0")

    @property
    def rules(self) -> tuple[object, ...]:
        return self.steps, self.delay, self.issue_at, self.start

    def days(self, grid: Grid) -> int:
        """The whole local days that are delivered, or 0 where the window is a count of steps."""
        if self.start != NEXT_DAY or grid.step >= DAY or self.steps % grid.usual_horizon:
            return 0
        return self.steps // grid.usual_horizon

    def due(self, grid: Grid, time: np.datetime64) -> int:
        """The number of the first step whose actual has not arrived by that time."""
        return int(grid.period(np.array([time - duration(self.delay)]))[0])

    def at(self, grid: Grid, now: np.datetime64) -> "Horizon":
        """At the issue of that day, or the latest. One that would deliver the past is skipped."""
        reach = 2 * max(grid.step, 7 * DAY if grid.open_steps else DAY)
        issues = self.issues(grid, now - reach, now + reach)
        current = np.searchsorted(issues.numbers, grid.period(np.array([now]))[0])
        if self.issue_at:
            is_made = _dates(issues.times, grid) <= _dates(np.array([now]), grid)
            is_ahead = issues.stop > current
        else:
            is_made, is_ahead = issues.times <= now, issues.first >= current
        chosen = max(int(is_made.sum()) - 1, int(is_ahead.argmax()))
        return replace(self, now=str(now), issued=str(issues.times[chosen]))

    def span(self, grid: Grid, since: np.datetime64) -> int:
        """The most steps from an origin to the end of its window, in any season or weekday."""
        issued = np.datetime64(self.issued)
        is_seasonal = grid.step > DAY or (grid.zone and self.issue_at)
        issues = self.issues(
            grid, min(since, issued - (_YEAR if is_seasonal else _FORTNIGHT)), issued
        )
        return int((issues.stop - issues.arrived).max())

    def origin(self, grid: Grid, span: int) -> int:
        """The number of the first step of a horizon of `span` steps."""
        issued = np.datetime64(self.issued)
        issues = self.issues(grid, issued, issued)
        last = int(issues.numbers[issues.stop[0] - 1])
        numbers = grid.around(last, last, span)
        return int(numbers[numbers <= last][-span])

    def issues(self, grid: Grid, since: np.datetime64, until: np.datetime64) -> Issues:
        """All from `since` to `until`."""
        delay, is_next_day = duration(self.delay), self.start == NEXT_DAY
        ahead = DAY if is_next_day else duration(self.start)
        bounds = grid.period(np.array([since - delay - 2 * DAY, until + ahead + 2 * DAY]))
        numbers = grid.around(int(bounds[0]), int(bounds[1]), 2 * self.steps + 2)
        arrivals = grid.period_start(np.arange(bounds[0], bounds[1] + 1)) + delay
        times = self._next_issue(arrivals, grid)
        times = times[(times >= since) & (times <= until)]
        if is_next_day:
            dates = _dates(grid.period_start(numbers), grid)
            first = np.searchsorted(dates, _dates(times, grid), side="right")
        else:
            zone = grid.zone if self.issue_at and ahead else None
            starts = from_local(local(times, zone) + ahead, zone)
            first = np.searchsorted(numbers, grid.period(starts))
        stop = first + self.steps
        if days := self.days(grid):
            mornings = day_starts(grid.period_start(numbers), grid)
            stop = np.asarray(mornings[np.searchsorted(mornings, first) + days], np.intp)
        arrived = np.searchsorted(numbers, grid.period(times - delay))
        return Issues(numbers, times, arrived, first, stop)

    def gaps(self, grid: Grid, times: Times, origins: Ints, span: int) -> Ints:
        """[origin]: the steps before the first that is delivered. `times` are a panel's."""
        if not (days := self.days(grid)):
            return np.full(len(origins), span - self.steps)
        mornings = day_starts(times, grid)
        return np.asarray(mornings[np.searchsorted(mornings, origins + span) - days] - origins)

    def _next_issue(self, arrivals: Times, grid: Grid) -> Times:
        """The issue time at or after each arrival, each once."""
        if not self.issue_at:
            return arrivals
        time_of_day = duration(self.issue_at.replace(":", "h") + "min")
        waited = local(arrivals, grid.zone) - time_of_day + DAY - SECOND
        return from_local(np.unique(waited.astype("datetime64[D]")) + time_of_day, grid.zone)


def duration(text: str) -> np.timedelta64:
    return seconds_in(text) * SECOND


def day_starts(times: Times, grid: Grid) -> Ints:
    """The positions at which a local day begins."""
    return np.asarray(np.unique(_dates(times, grid), return_index=True)[1])


def _dates(times: Times, grid: Grid) -> Times:
    return local(times, grid.zone).astype("datetime64[D]")
