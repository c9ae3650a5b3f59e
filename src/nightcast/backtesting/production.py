"""The winner, refitted on all data: the same model, weights and intervals as in the backtest."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nightcast.arrays import Flags, Floats, Ints
from nightcast.backtesting.intervals import Calibration, Outlook
from nightcast.backtesting.threads import one_thread_each
from nightcast.config.job import Job
from nightcast.config.model import ModelSpec
from nightcast.features.context import FeatureContext
from nightcast.models.catalog import build_model, instantiate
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


def members_of(spec: ModelSpec) -> tuple[ModelSpec, ...]:
    """The models that are fitted for an entry: an ensemble's members, or the entry itself."""
    if spec.model != "ensemble":
        return (spec,)
    members: tuple[ModelSpec, ...] = instantiate(spec, 0, timed=True).members
    return members


def interval_level(context: FeatureContext, origins: Ints) -> Floats:
    index = context.index(origins)
    return context.target.level(index.series, index.origin, max(4 * context.panel.seasons[-1], 28))


@dataclass(frozen=True, eq=False)
class TimedModel:
    spec: ModelSpec
    model: Blend
    learned: Learned
    short: Flags

    @classmethod
    def fit(
        cls, spec: ModelSpec, learned: Learned, context: FeatureContext, seed: int
    ) -> "TimedModel":
        def fitted(member: ModelSpec, group: slice) -> tuple[slice, Guarded]:
            model = Guarded(build_model(member, seed))
            with one_thread_each():
                return group, model.fit(context.take(group))

        groups = groups_of(context, learned.series_per_group)
        members = {
            member.name: Grouped([fitted(member, group) for group in groups])
            for member in members_of(spec)
        }
        return cls(spec, Blend(members, learned.weights), learned, too_short(context))

    def forecast(self, context: FeatureContext) -> pd.DataFrame:
        """`series, origin, time, forecast, lower, upper, model` from the end of `context`."""
        panel, origins = context.panel, np.array([context.panel.end])
        members = self.model.forecasts(context, origins)
        issued = self.learned.issue(members, interval_level(context, origins))
        forecast, lower, upper = np.maximum(issued, floor(context, origins)).reshape(3, -1)
        series, step = np.divmod(np.arange(forecast.size), panel.horizon)
        frame = pd.DataFrame(
            {
                "series": np.array(panel.series, object)[series],
                "origin": panel.stamps(series, np.full_like(step, panel.end)),
                "time": panel.stamps(series, panel.end + step),
                "forecast": forecast,
                "lower": lower,
                "upper": upper,
                "model": np.where(self.short[series], FALLBACK, self.spec.name),
            }
        )
        live = ~frame["series"].isin(panel.ended) & (context.target.counts[series, -1] > 0)
        return frame[live].reset_index(drop=True)
