"""Which actuals a run may see, and how far it forecasts."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from nightcast.arrays import Ints, Times
from nightcast.config.job import Job
from nightcast.data.grid import Grid
from nightcast.data.horizon import Horizon
from nightcast.data.issuing import current_issue, first_hidden_step
from nightcast.data.timeline.ends import hide_actuals_from, on_grid_clock
from nightcast.data.timeline.frequency import distinct_integers, without_closed_steps
from nightcast.data.timeline.resample import Timing
from nightcast.data.timeline.rows import Rows
from nightcast.errors import InputError
from nightcast.io.read_log import ReadLog


@dataclass(frozen=True)
class Cutoff:
    grid: Grid
    horizon: int
    """With any gap."""
    last_actual: np.datetime64
    """In the source, hidden or not."""
    last_seen: int
    """The number of the last step with an actual that may be seen."""
    hidden: int | None
    """The number of the first step whose actual may not be seen."""
    as_of: np.datetime64 | None
    delivery: Horizon | None = None

    @classmethod
    def of(
        cls,
        rows: Rows,
        job: Job,
        as_of: str | None,
        time: pd.Timestamp | None,
        timing: Timing,
        log: ReadLog,
    ) -> "Cutoff":
        """`time` is that of the run, where it matters. Infers `absent`."""
        are_events = job.data.aggregate in ("sum", "count") and not timing.regular
        log.inferred["absent"] = job.data.absent or ("zero" if are_events else "missing")
        steps = distinct_integers(timing.grid.floor(rows.actuals.times))
        first = rows.times.min(keepdims=True) if len(rows) else rows.times
        decide = partial(cls._of_steps, job, as_of, time, timing.grid, log.inferred["absent"])
        return log.consensus.settle("cutoff", (steps, first), decide)

    @classmethod
    def _of_steps(
        cls,
        job: Job,
        as_of: str | None,
        time: pd.Timestamp | None,
        grid: Grid,
        absent: str,
        found: list[tuple[Ints, Times]],
    ) -> "Cutoff":
        """From each bucket's steps with an actual, and the time of its first row."""
        steps, firsts = map(np.concatenate, zip(*found, strict=True))
        if not len(steps := distinct_integers(steps)):
            raise InputError("Too little history: no period with an actual is finished.")
        last, hidden, now = int(steps[-1]), None, None
        if as_of is not None:
            now = on_grid_clock(time, grid, job.data.timezone)
            hidden = first_hidden_step(as_of, grid, job)
            if not len(steps := steps[steps < hidden]):
                raise InputError(f"There is no actual before --as-of {as_of}. Choose a later time.")
        # If no row means zero, no step is closed.
        grid = grid if absent == "zero" else without_closed_steps(grid, steps)
        horizon = job.forecast.horizon or grid.usual_horizon
        cutoff = cls(grid, horizon, grid.times(np.array([last]))[0], int(steps[-1]), hidden, now)
        if (delivery := Horizon.of(job, grid)) is None:
            return cutoff
        delivery = current_issue(delivery, grid, last, job, as_of, time)
        cutoff = replace(cutoff, horizon=delivery.span(grid, firsts.min()), delivery=delivery)
        if not len(steps := steps[steps < delivery.origin(grid, cutoff.horizon)]):
            raise InputError("No actual had arrived by the issue time. Check `data.delay`.")
        return replace(cutoff, last_seen=int(steps[-1]))

    @property
    def origin(self) -> int | None:
        """The number of the horizon's first step, where issue times fix it."""
        return self.delivery.origin(self.grid, self.horizon) if self.delivery else None

    def applied(self, rows: Rows) -> Rows:
        for number in (self.hidden, self.origin):
            rows = rows if number is None else hide_actuals_from(rows, self.grid, number)
        return rows
