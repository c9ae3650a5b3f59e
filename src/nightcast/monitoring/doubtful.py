"""New actuals far outside their series' range, while the other series are as usual.

They are treated as missing. The last good data then lacks them, so each night judges them again,
and accepts them once they have persisted.
"""

import warnings
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import maximum_filter1d

from nightcast.arrays import Flags, Floats
from nightcast.data.align import values_at
from nightcast.data.panel import Panel
from nightcast.errors import listed
from nightcast.monitoring.series_checks import has_persisted, is_widespread
from nightcast.monitoring.units import BEYOND_RECORD, JUMP, dates_of
from nightcast.run_result import Alert

_FEWEST_ACTUALS = 8
_FEWEST_PEERS = 3
_RECENT_STEPS = 8
_COUNT_NOISE = 6
"""A count must also pass its record by this many of Poisson's standard deviations."""


@dataclass(frozen=True, eq=False)
class DoubtfulActuals:
    panel: Panel
    steps: Flags
    """[series, end]."""
    is_new: Flags
    """[series]: whether its latest actual is among them, or any arrived tonight."""

    @classmethod
    def of(cls, new: Panel, good: Panel) -> "DoubtfulActuals":
        times = np.broadcast_to(new.times[:, : new.end], new.target.shape)
        history = values_at(good, good.target, new.series, new.times[:, : new.end])
        unchecked = np.where(np.isnan(history), new.target, np.nan)
        steps = np.zeros(new.target.shape, bool)
        if len(new.series) > 1:  # The feed's checks cover a single series.
            with warnings.catch_warnings(action="ignore"):  # Where nothing is present, NaN passes.
                steps = _out_of_range(np.abs(unchecked), np.abs(history), new)
        is_latest = np.zeros(len(steps), bool)
        for row in np.flatnonzero(steps.any(axis=1)):
            run = _latest_run(steps[row], ~np.isnan(new.target[row]), _day(new))
            if len(run) and has_persisted(times[row, run[0]], times[row, run[-1]], new):
                steps[row, run] = False
            else:
                is_latest[row] = len(run) > 0
        return cls(new, steps, is_latest | (steps & (times > good.last_actual)).any(axis=1))

    def faults(self) -> list[Alert]:
        if not is_widespread(self.is_new, self.panel):
            return []
        message = f"New actuals are far outside their range in {self._names()}."
        return [Alert("units", message, None, self._series(), dates_of(self.panel, self.steps))]

    def set_aside(self) -> tuple[Panel, list[Alert]]:
        if not self.steps.any():
            return self.panel, []
        panel = replace(self.panel, target=np.where(self.steps, np.nan, self.panel.target))
        if not self.is_new.any():
            return panel, []
        row = np.flatnonzero(self.is_new)[0]
        columns = np.flatnonzero(self.steps[row])[-max(panel.seasons[-1], panel.horizon) :]
        column = columns[np.abs(self.panel.target[row, columns]).argmax()]
        when = panel.time_text(row, column)
        message = (
            f"Actuals far outside the usual range were set aside in {self._names()}, such as "
            f"{self.panel.target[row, column]:,.10g} for {panel.series[row]!r} on {when}. They "
            "are accepted if they persist, or at once with --accept-data."
        )
        return panel, [Alert("series", message, None, self._series(), dates_of(panel, self.steps))]

    def _names(self) -> str:
        return listed(self._series(), "series")

    def _series(self) -> tuple[str, ...]:
        return tuple(self.panel.series[row] for row in np.flatnonzero(self.is_new))


def _out_of_range(unchecked: Floats, history: Floats, panel: Panel) -> Flags:
    """Both are magnitudes, [series, end]."""
    recent = history[:, -max(4 * panel.seasons[-1], _RECENT_STEPS) - panel.horizon :]
    ratio = unchecked / np.nanmean(recent, axis=1, keepdims=True)
    columns = np.flatnonzero(~np.isnan(ratio).all(axis=0))
    # A holiday or a storm moves most series at once, and is no fault of any one.
    shared = np.ones(panel.end)
    enough = columns[np.isfinite(ratio[:, columns]).sum(axis=0) >= _FEWEST_PEERS]
    shared[enough] = np.nanmedian(ratio[:, enough], axis=0)
    high = (ratio > JUMP) & (ratio > JUMP * shared)
    low = (ratio > 0) & (ratio < 1 / JUMP) & (ratio < shared / JUMP)
    doubtful = np.zeros(ratio.shape, bool)
    for row in np.flatnonzero((high | low).any(axis=1)):
        past = history[row][~np.isnan(history[row])]
        if np.count_nonzero(past) < _FEWEST_ACTUALS:
            continue
        least, mean, record = np.quantile(past, 0.01), past.mean(), np.quantile(past, 0.99)
        # A series that is known to spike, as under promotions, may pass its record by more.
        ceiling = record * max(BEYOND_RECORD, np.sqrt(record / mean))
        floor = least / max(BEYOND_RECORD, mean / max(least, 1e-300))
        if not (past % 1).any():
            ceiling = max(ceiling, record + _COUNT_NOISE * np.sqrt(record + 1))
            floor = min(floor, least - _COUNT_NOISE / 2 * np.sqrt(least))
        beyond = high[row] & (unchecked[row] > ceiling) | low[row] & (unchecked[row] < floor)
        # The quiet hours of a faulty day are within the range, and just as wrong.
        doubtful[row] = maximum_filter1d(beyond, _day(panel) | 1) & ~np.isnan(unchecked[row])
    return doubtful


def _latest_run(doubtful: Flags, present: Flags, day: int) -> np.ndarray:
    """The columns of the doubtful actuals that lead up to the last, with no sound day between."""
    actuals = np.flatnonzero(present)
    places = np.append(np.flatnonzero(doubtful[actuals]), len(actuals))
    breaks = np.flatnonzero(np.diff(places) > day)
    return np.asarray(actuals[places[breaks[-1] + 1 if len(breaks) else 0 : -1]])


def _day(panel: Panel) -> int:
    """Steps in a day, or 1 where they are longer."""
    return panel.seasons[0] if panel.is_sub_daily else 1
