"""The winner, refitted on all data: the same model, weights and intervals as in the backtest."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nightcast.arrays import Flags, Floats, Ints
from nightcast.config.entry import Entry
from nightcast.config.job import Job
from nightcast.evaluation.intervals import Calibration, Outlook
from nightcast.evaluation.threads import one_thread_each
from nightcast.features.basis import Basis
from nightcast.models.catalog import build_forecaster, instantiate
from nightcast.models.ensemble import Blend
from nightcast.models.grouped import Grouped, groups_of
from nightcast.models.guarded import FALLBACK, Guarded, floor, too_short
from nightcast.models.weights import weigh

_SQUARED = frozenset({"rmse", "mse", "r2"})


@dataclass(frozen=True, eq=False)
class Learned:
    """What earlier out-of-sample errors say about the next forecast."""

    weights: Floats
    calibration: Calibration
    series_per_group: int | None

    @classmethod
    def of(cls, members: Floats, actuals: Floats, level: Floats, job: Job) -> "Learned":
        """From the members' forecasts, as [member, series, origin, step], at earlier origins."""
        weights = weigh(members, actuals, squared=job.metric in _SQUARED)
        outlook = Outlook.of(members, weights, level)
        calibration = Calibration.of(outlook, actuals, job.forecast.interval)
        return cls(weights, calibration, job.compute.series_per_group)

    def issue(self, members: Floats, level: Floats) -> Floats:
        """The forecast, its lower and its upper bound, each [series, origin, step]."""
        outlook = Outlook.of(members, self.weights, level)
        return np.array([outlook.forecast, *self.calibration.bounds(outlook)])


def members_of(entry: Entry) -> tuple[Entry, ...]:
    """The models that are fitted for an entry: an ensemble's members, or the entry itself."""
    if entry.model != "ensemble":
        return (entry,)
    members: tuple[Entry, ...] = instantiate(entry, 0, timed=True).members
    return members


def interval_level(basis: Basis, origins: Ints) -> Floats:
    cells = basis.cells(origins)
    return basis.target.level(cells.series, cells.origin, max(4 * basis.panel.seasons[-1], 28))


@dataclass(frozen=True, eq=False)
class TimedModel:
    entry: Entry
    model: Blend
    learned: Learned
    short: Flags

    @classmethod
    def fit(cls, entry: Entry, learned: Learned, basis: Basis, seed: int) -> "TimedModel":
        def fitted(member: Entry, group: slice) -> tuple[slice, Guarded]:
            model = Guarded(build_forecaster(member, seed))
            with one_thread_each():
                return group, model.fit(basis.take(group))

        groups = groups_of(basis, learned.series_per_group)
        members = {
            member.name: Grouped([fitted(member, group) for group in groups])
            for member in members_of(entry)
        }
        return cls(entry, Blend(members, learned.weights), learned, too_short(basis))

    def forecast(self, basis: Basis) -> pd.DataFrame:
        """`series, origin, time, forecast, lower, upper, model` from the end of `basis`."""
        panel, origins = basis.panel, np.array([basis.panel.end])
        members = self.model.forecasts(basis, origins)
        issued = self.learned.issue(members, interval_level(basis, origins))
        forecast, lower, upper = np.maximum(issued, floor(basis, origins)).reshape(3, -1)
        series, step = np.divmod(np.arange(forecast.size), panel.horizon)
        frame = pd.DataFrame(
            {
                "series": np.array(panel.series, object)[series],
                "origin": panel.stamps(series, np.full_like(step, panel.end)),
                "time": panel.stamps(series, panel.end + step),
                "forecast": forecast,
                "lower": lower,
                "upper": upper,
                "model": np.where(self.short[series], FALLBACK, self.entry.name),
            }
        )
        live = ~frame["series"].isin(panel.ended) & (basis.target.counts[series, -1] > 0)
        return frame[live].reset_index(drop=True)
