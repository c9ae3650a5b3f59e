"""The winner, refitted on all data: the same model, weights and intervals as in the backtest."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nightcast.arrays import Floats, Ints
from nightcast.config.entry import Entry
from nightcast.evaluation.intervals import Calibration
from nightcast.features.basis import Basis
from nightcast.models.catalog import build_forecaster, instantiate
from nightcast.models.ensemble import Blend
from nightcast.models.guarded import FALLBACK, Guarded, floor


@dataclass(frozen=True, eq=False)
class Learned:
    """What earlier out-of-sample errors say about the next forecast."""

    weights: Floats
    calibration: Calibration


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
    calibration: Calibration
    short: np.ndarray

    @classmethod
    def fit(cls, entry: Entry, learned: Learned, basis: Basis, seed: int) -> "TimedModel":
        members = [Guarded(build_forecaster(member, seed)) for member in members_of(entry)]
        model = Blend(members, learned.weights).fit(basis)
        return cls(entry, model, learned.calibration, members[0].short_)

    def forecast(self, basis: Basis) -> pd.DataFrame:
        """`series, origin, time, forecast, lower, upper, model` from the end of `basis`."""
        panel, origins = basis.panel, np.array([basis.panel.end])
        point = self.model.predict(basis, origins)
        bounds = self.calibration.bounds(point, interval_level(basis, origins))
        forecast, lower, upper = np.maximum([point, *bounds], floor(basis, origins)).reshape(3, -1)
        series, step = np.divmod(np.arange(point.size), panel.horizon)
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
