"""Which actuals a run may see, and how far it forecasts."""

from dataclasses import dataclass, replace

import numpy as np

from nightcast.config.data import Data
from nightcast.config.job import Job
from nightcast.data.grid import Grid
from nightcast.data.horizon import Horizon
from nightcast.data.issuing import as_of_time, current_issue, first_hidden_step
from nightcast.data.timeline.ends import hide_actuals_from, on_grid_clock
from nightcast.data.timeline.frequency import without_closed_steps
from nightcast.data.timeline.resample import Timing
from nightcast.data.timeline.rows import Rows
from nightcast.errors import InputError
from nightcast.io.read_log import ReadLog


@dataclass(frozen=True, eq=False)
class Cutoff:
    grid: Grid
    horizon: int
    """With any gap."""
    last_actual: np.datetime64
    """In the source, hidden or not."""
    hidden: int | None
    """The number of the first step whose actual may not be seen."""
    as_of: np.datetime64 | None
    delivery: Horizon | None = None

    @classmethod
    def of(cls, rows: Rows, job: Job, as_of: str | None, timing: Timing, log: ReadLog) -> "Cutoff":
        last_actual, hidden, now = rows.actuals.times.max(), None, None
        if as_of is not None:
            now = on_grid_clock(as_of_time(as_of, job), timing.grid, job.data.timezone)
            hidden = first_hidden_step(as_of, timing.grid, job)
            if not (rows := hide_actuals_from(rows, timing.grid, hidden)).has_actual.any():
                raise InputError(f"There is no actual before --as-of {as_of}. Choose a later time.")
        grid = _open_grid(rows, timing, job.data, log)
        cutoff = cls(grid, job.forecast.horizon or grid.usual_horizon, last_actual, hidden, now)
        if (delivery := Horizon.of(job, grid)) is None:
            return cutoff
        delivery = current_issue(delivery, grid, int(grid.floor(last_actual[None])[0]), job, as_of)
        span = delivery.span(grid, rows.times.min())
        return replace(cutoff, horizon=span, delivery=delivery)

    @property
    def origin(self) -> int | None:
        """The number of the horizon's first step, where issue times fix it."""
        return self.delivery.origin(self.grid, self.horizon) if self.delivery else None

    def applied(self, rows: Rows) -> Rows:
        for number in (self.hidden, self.origin):
            rows = rows if number is None else hide_actuals_from(rows, self.grid, number)
        if not rows.has_actual.any():
            raise InputError("No actual had arrived by the issue time. Check `data.delay`.")
        return rows


def _open_grid(rows: Rows, timing: Timing, settings: Data, log: ReadLog) -> Grid:
    """The grid without closed steps. Infers `absent`: if no row means zero, none is closed."""
    are_events = settings.aggregate in ("sum", "count") and not timing.regular
    log.inferred["absent"] = settings.absent or ("zero" if are_events else "missing")
    if log.inferred["absent"] == "zero":
        return timing.grid
    return without_closed_steps(timing.grid, timing.grid.floor(rows.actuals.times))
