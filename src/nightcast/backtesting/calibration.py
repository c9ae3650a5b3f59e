"""From point forecasts to what is published. The backtest and `Forecaster` share this step."""

from dataclasses import dataclass

import numpy as np

from nightcast.arrays import Floats, Ints
from nightcast.backtesting.intervals import ConformalIntervals, ErrorPredictors
from nightcast.config.job import Job
from nightcast.features.context import FeatureContext
from nightcast.models.bounds import floor_at_zero, was_negative
from nightcast.models.weights import weigh

_SQUARED = frozenset({"rmse", "mse", "r2"})


@dataclass(frozen=True, eq=False)
class Calibration:
    """The members' weights and the interval, learned from earlier out-of-sample errors."""

    weights: Floats
    intervals: ConformalIntervals

    @classmethod
    def fit(
        cls, members: Floats, actuals: Floats, context: FeatureContext, origins: Ints, job: Job
    ) -> "Calibration":
        """`members` holds their forecasts from `origins`: [member, series, origin, step]."""
        weights = weigh(members, actuals, squared=job.metric in _SQUARED)
        predictors = ErrorPredictors.of(members, weights, _recent_level(context, origins))
        return cls(weights, ConformalIntervals.of(predictors, actuals, job.forecast.interval))

    def apply(self, members: Floats, context: FeatureContext, origins: Ints) -> Floats:
        """The forecast, its lower and its upper bound, each [series, origin, step]."""
        predictors = ErrorPredictors.of(members, self.weights, _recent_level(context, origins))
        values = np.array([predictors.forecast, *self.intervals.bounds(predictors)])
        return floor_at_zero(values, was_negative(context, origins))


def table_interval(
    forecast: Floats, half_width: float | Floats, target: Floats
) -> tuple[Floats, Floats]:
    """The bounds of predictions of a table's rows. `target` holds the training values."""
    may_be_negative = (forecast < 0) | (np.nanmin(target) < 0)
    return floor_at_zero(forecast - half_width, may_be_negative), forecast + half_width


def _recent_level(context: FeatureContext, origins: Ints) -> Floats:
    index = context.index(origins)
    return context.target.level(index.series, index.origin, max(4 * context.panel.seasons[-1], 28))
