"""From point forecasts to a distribution. The backtest and `Forecaster` share this step."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from nightcast.arrays import Floats, Ints
from nightcast.backtesting.intervals import (
    ErrorPredictors,
    ErrorSizes,
    conformal_quantile,
    mean_factor,
    offsets_of,
    stretch_factors,
)
from nightcast.backtesting.series_state import CalibrationData, SeriesState
from nightcast.config.job import Job
from nightcast.config.model import ModelSpec
from nightcast.models.bounds import limits_of
from nightcast.models.catalog import estimates_mean, kind_of
from nightcast.models.contract import point_of
from nightcast.models.distribution import LEVELS, Distribution, mean_of
from nightcast.models.intermittent import IntermittentSeries
from nightcast.models.weights import member_weights
from nightcast.totals.dependence import Dependence
from nightcast.totals.hierarchy import Hierarchy
from nightcast.totals.reconciliation import MinTrace

_SAMPLED_CELLS = 60_000


@dataclass(frozen=True, eq=False)
class Calibration:
    """What earlier out-of-sample errors say about the next forecast."""

    members: tuple[ModelSpec, ...]
    weights: Floats
    sizes: ErrorSizes
    intermittent: IntermittentSeries
    point_is_mean: bool
    stretch: Floats | float = 1.0
    """[level]: of each quantile's distance from the median."""
    mean_factor: float = 1.0
    dependence: Dependence = field(default_factory=Dependence)
    reconciler: MinTrace | None = None

    @classmethod
    def fit(
        cls,
        forecasts: Sequence[Floats],
        actuals: Floats,
        data: CalibrationData,
        job: Job,
        priors: Sequence[tuple[ModelSpec, float]],
    ) -> "Calibration":
        """`forecasts` are the `Pipeline.knots` of the members in `priors`, at earlier origins."""
        points = np.array([point_of(knots) for knots in forecasts])
        actuals = np.where(data.is_usable & ~data.earlier.is_closed(points), actuals, np.nan)
        by_series = _priors_by_series(priors, forecasts, data)
        weights = member_weights(points, actuals, by_series, squared=job.wants_mean)
        predictors = _predictors(points, weights, data.earlier, job)
        members, sizes = tuple(spec for spec, _ in priors), ErrorSizes.of(predictors, actuals)
        found = cls(members, weights, sizes, data.intermittent, all(map(estimates_mean, members)))
        return found._adjusted(predictors, _learned(forecasts), actuals, data.earlier)

    def apply(self, forecasts: Sequence[Floats], state: SeriesState, job: Job) -> Distribution:
        """With its rows in the order of [series, origin, step]."""
        points = np.array([point_of(knots) for knots in forecasts])
        predictors = _predictors(points, self.weights, state, job)
        point, learned = predictors.forecast, _learned(forecasts)
        knots = self._knots(point, offsets_of(self.sizes.predict(predictors), state.count, learned))
        mean = point if self.point_is_mean else mean_of(knots, state.floor, state.ceiling)
        mean = mean * np.where(state.floor >= 0, self.mean_factor, 1)
        if len(rows := self.intermittent.rows):
            own = _own_mean(point, learned, rows, state)
            mean[rows] = self.intermittent.mean(own, state.rate[rows])
            given = (knots if learned is None else learned)[rows]
            knots[rows] = self.intermittent.knots(
                given, mean[rows], state.is_whole[rows], is_learned=learned is not None
            )
        is_closed = state.is_closed(points)
        knots[is_closed], mean[is_closed] = 0, 0
        found = Distribution.of(knots, state.floor, state.ceiling, state.is_whole)
        return replace(found, stated_mean=np.clip(mean, state.floor, state.ceiling).ravel())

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

    def _knots(self, point: Floats, offsets: Floats) -> Floats:
        return np.sort(point[..., None] + offsets * self.stretch)

    def _adjusted(
        self,
        predictors: ErrorPredictors,
        learned: Floats | None,
        actuals: Floats,
        state: SeriesState,
    ) -> "Calibration":
        """With the few numbers that all series share, which a sample of the series can give."""
        point = predictors.forecast
        rows = _sample(np.delete(np.arange(len(point)), self.intermittent.rows), actuals)
        sizes, floor = self.sizes.predict(predictors, usual=True)[rows], state.floor[rows]
        offsets = offsets_of(sizes, state.count[rows], None if learned is None else learned[rows])
        found = replace(self, stretch=stretch_factors(offsets, (actuals - point)[rows]))
        if not self.point_is_mean:
            means = mean_of(found._knots(point[rows], offsets), floor, state.ceiling)
            factor = mean_factor(means, np.where(floor >= 0, actuals[rows], np.nan))
            found = replace(found, mean_factor=factor)
        rows = self.intermittent.rows
        if not len(rows) or all(spec.model == "naive" for spec in self.members):
            return found
        own = _own_mean(point, learned, rows, state)
        fitted = self.intermittent.fitted(point[rows], own, state.rate[rows], actuals[rows])
        return replace(found, intermittent=fitted)


def table_offsets(errors: Floats) -> Floats:
    """[level]: each quantile's distance from a table's prediction, from absolute errors."""
    sizes = [conformal_quantile(np.abs(errors), abs(2 * level - 1)) for level in LEVELS]
    return np.asarray(np.sign(LEVELS - 0.5) * sizes)


def table_distribution(point: Floats, offsets: Floats, target: Floats, job: Job) -> Distribution:
    """Of predictions of a table's rows. `target` holds the training values."""
    floor, ceiling = limits_of((point < 0) | (np.nanmin(target) < 0), job.data.bounds)
    found = Distribution.of(point[:, None] + offsets, floor, ceiling, False)
    return replace(found, stated_mean=found.median)


def _priors_by_series(
    priors: Sequence[tuple[ModelSpec, float]],
    forecasts: Sequence[Floats],
    data: CalibrationData,
) -> Floats:
    """[member, series]. Some kinds of series are left to the members that are made for them."""
    found = np.array([prior for _, prior in priors])[:, None] * np.ones(len(data.is_usable))
    if len(priors) == 1:
        return np.asarray(found)
    is_pooled = np.array([kind_of(spec, timed=True).pooled for spec, _ in priors])
    if is_pooled.any():
        found[np.ix_(~is_pooled, data.is_short)] = 0
    has_knots = np.array([knots.shape[-1] > 1 for knots in forecasts])
    if has_knots.any():
        found[np.ix_(~has_knots, data.intermittent.rows)] = 0
    return np.asarray(found)


def _learned(forecasts: Sequence[Floats]) -> Floats | None:
    """The quantiles of the first member that gives its own."""
    return next((knots for knots in forecasts if knots.shape[-1] > 1), None)


def _own_mean(point: Floats, learned: Floats | None, rows: Ints, state: SeriesState) -> Floats:
    if learned is None:
        return point[rows]
    return mean_of(learned[rows], state.floor[rows], state.ceiling)


def _sample(rows: Ints, actuals: Floats) -> Ints:
    return rows[:: 1 + len(rows) * actuals[0].size // _SAMPLED_CELLS]


def _predictors(points: Floats, weights: Floats, state: SeriesState, job: Job) -> ErrorPredictors:
    found = ErrorPredictors.of(points, weights, state.level)
    if not job.data.direction:
        return found
    # A lower quantile rises with the forecast only if the width grows no faster than it does.
    size, step = found.predictors[:2]
    return replace(found, predictors=np.array([size * ~state.was_negative, step]))
