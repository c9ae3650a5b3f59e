"""From point forecasts to a distribution. The backtest and `Forecaster` share this step."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from nightcast.arrays import Floats, Ints
from nightcast.backtesting.intervals import ConformalIntervals, ErrorPredictors, conformal_quantile
from nightcast.config.job import Job
from nightcast.config.model import ModelSpec
from nightcast.features.context import FeatureContext
from nightcast.models.bounds import limits_of, was_negative
from nightcast.models.catalog import estimates_mean
from nightcast.models.distribution import LEVELS, Distribution
from nightcast.models.weights import weigh
from nightcast.totals.dependence import Dependence
from nightcast.totals.hierarchy import Hierarchy
from nightcast.totals.reconciliation import MinTrace


@dataclass(frozen=True, eq=False)
class Calibration:
    """What earlier out-of-sample errors say about the next forecast."""

    weights: Floats
    intervals: ConformalIntervals
    point_is_mean: bool = False
    dependence: Dependence = field(default_factory=Dependence)
    reconciler: MinTrace | None = None

    @classmethod
    def fit(
        cls,
        members: Floats,
        actuals: Floats,
        context: FeatureContext,
        origins: Ints,
        job: Job,
        specs: Sequence[ModelSpec],
    ) -> "Calibration":
        """`members` are the forecasts of `specs`: [member, series, origin, step]."""
        weights = weigh(members, actuals, squared=job.wants_mean)
        predictors = ErrorPredictors.of(members, weights, _recent_level(context, origins))
        return cls(
            weights, ConformalIntervals.of(predictors, actuals), all(map(estimates_mean, specs))
        )

    def apply(
        self, members: Floats, context: FeatureContext, origins: Ints, job: Job
    ) -> Distribution:
        """With its rows in the order of [series, origin, step]."""
        predictors = ErrorPredictors.of(members, self.weights, _recent_level(context, origins))
        floor, ceiling = limits_of(was_negative(context, origins), job.data.bounds)
        index = context.index(origins)
        is_count = context.target.is_whole(index.series, index.origin)
        found = Distribution.of(self.intervals.quantiles(predictors), floor, ceiling, is_count)
        return replace(found, stated_mean=found.median) if self.point_is_mean else found

    def reconciled(
        self, series: Distribution, totals: Floats, hierarchy: Hierarchy
    ) -> Distribution:
        """One origin's forecast of the series, moved toward that of their groups: [group, step]."""
        if self.reconciler is None:
            return series
        mean, floor = (
            values.reshape(-1, totals.shape[1]) for values in (series.mean, series.floor)
        )
        moved = self.reconciler.reconcile(totals, mean, floor, 1.0 * hierarchy.active).ravel()
        # A step that is certain to be zero, such as a closed day, stays so.
        return series.with_mean(np.where(series.mean == 0, 0, np.minimum(moved, series.ceiling)))


def table_offsets(errors: Floats) -> Floats:
    """[level]: each quantile's distance from a table's prediction, from absolute errors."""
    sizes = [conformal_quantile(np.abs(errors), abs(2 * level - 1)) for level in LEVELS]
    return np.asarray(np.sign(LEVELS - 0.5) * sizes)


def table_distribution(point: Floats, offsets: Floats, target: Floats, job: Job) -> Distribution:
    """Of predictions of a table's rows. `target` holds the training values."""
    floor, ceiling = limits_of((point < 0) | (np.nanmin(target) < 0), job.data.bounds)
    found = Distribution.of(point[:, None] + offsets, floor, ceiling, False)
    return replace(found, stated_mean=found.median)


def _recent_level(context: FeatureContext, origins: Ints) -> Floats:
    index = context.index(origins)
    return context.target.level(index.series, index.origin, max(4 * context.panel.seasons[-1], 28))
