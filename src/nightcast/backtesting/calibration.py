"""From point forecasts to a distribution. The backtest and `Forecaster` share this step."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from nightcast.arrays import Flags, Floats, Ints
from nightcast.backtesting.intervals import (
    ErrorPredictors,
    ErrorSizes,
    conformal_quantile,
    mean_factor,
    offsets_of,
    stretch_factors,
)
from nightcast.config.job import Job
from nightcast.config.model import ModelSpec
from nightcast.features.cleaning import cleaned_past
from nightcast.features.context import FeatureContext
from nightcast.features.launches import launch_columns
from nightcast.models.bounds import limits_of, was_negative
from nightcast.models.catalog import estimates_mean, kind_of
from nightcast.models.closures import closed_steps, find_closures
from nightcast.models.contract import point_of
from nightcast.models.distribution import LEVELS, Distribution, mean_of
from nightcast.models.intermittent import IntermittentSeries
from nightcast.models.pipeline import too_short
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
        past: FeatureContext,
        origins: Ints,
        job: Job,
        priors: Sequence[tuple[ModelSpec, float]],
    ) -> "Calibration":
        """For a forecast from the end of `past`, by the members in `priors`.

        `forecasts` are their `Pipeline.knots` at the earlier `origins`.
        """
        actuals = _since_launch(actuals, past, origins)
        past = cleaned_past(past, past.panel.end)
        actuals = _without_gaps(actuals, past, origins)
        members, intermittent = tuple(spec for spec, _ in priors), IntermittentSeries.of(past)
        points = np.array([point_of(knots) for knots in forecasts])
        actuals = _after_first_season(actuals, past, origins)
        actuals = np.where(_is_closed(points, past, origins), np.nan, actuals)
        by_series = _priors_by_series(priors, forecasts, past, intermittent)
        weights = member_weights(points, actuals, by_series, squared=job.wants_mean)
        predictors = _predictors(points, weights, past, origins, job)
        found = cls(members, weights, ErrorSizes.of(predictors, actuals), intermittent)
        return found._adjusted(predictors, _learned(forecasts), actuals, past, origins, job)

    def apply(
        self, forecasts: Sequence[Floats], context: FeatureContext, origins: Ints, job: Job
    ) -> Distribution:
        """With its rows in the order of [series, origin, step]."""
        points = np.array([point_of(knots) for knots in forecasts])
        floor, ceiling = _limits(context, origins, job)
        context = cleaned_past(context, origins[-1])
        predictors = _predictors(points, self.weights, context, origins, job)
        point, learned, index = predictors.forecast, _learned(forecasts), context.index(origins)
        history = context.target.count(index.series, index.origin)
        knots = self._knots(point, offsets_of(self.sizes.predict(predictors), history, learned))
        is_count = context.target.is_whole(index.series, index.origin)
        mean = point.copy() if self._point_is_mean else mean_of(knots, floor, ceiling)
        mean *= np.where(floor >= 0, self.mean_factor, 1)
        if len(rows := self.intermittent.rows):
            own = _own_mean(point, learned, rows, floor, ceiling)
            mean[rows] = self.intermittent.mean(own, context, origins)
            given = None if learned is None else learned[rows]
            counts = self.intermittent.counts(point[rows], mean[rows], given)
            amounts = knots[rows] if given is None else given
            knots[rows] = np.where(is_count[rows, ..., None], counts, amounts)
        is_closed = _is_closed(points, context, origins)
        knots[is_closed], mean[is_closed] = 0, 0
        found = Distribution.of(knots, floor, ceiling, is_count)
        return replace(found, stated_mean=np.clip(mean, floor, ceiling).ravel())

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

    @property
    def _point_is_mean(self) -> bool:
        return all(map(estimates_mean, self.members))

    def _knots(self, point: Floats, offsets: Floats) -> Floats:
        return np.sort(point[..., None] + offsets * self.stretch)

    def _adjusted(
        self,
        predictors: ErrorPredictors,
        learned: Floats | None,
        actuals: Floats,
        past: FeatureContext,
        origins: Ints,
        job: Job,
    ) -> "Calibration":
        """With the few numbers that all series share, which a sample of the series can give."""
        point, (floor, ceiling) = predictors.forecast, _limits(past, origins, job)
        rows = _sample(np.setdiff1d(np.arange(len(point)), self.intermittent.rows), actuals)
        history = past.target.count(rows[:, None, None], origins[None, :, None])
        own = None if learned is None else learned[rows]
        offsets = offsets_of(self.sizes.predict(predictors, usual=True)[rows], history, own)
        found = replace(self, stretch=stretch_factors(offsets, (actuals - point)[rows]))
        if not self._point_is_mean:
            means = mean_of(found._knots(point[rows], offsets), floor[rows], ceiling)
            factor = mean_factor(means, np.where(floor[rows] >= 0, actuals[rows], np.nan))
            found = replace(found, mean_factor=factor)
        rows = self.intermittent.rows
        if not len(rows) or all(spec.model == "naive" for spec in self.members):
            return found
        own = _own_mean(point, learned, rows, floor, ceiling)
        fitted = self.intermittent.fitted(point[rows], own, actuals[rows], past, origins)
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


def _after_first_season(actuals: Floats, past: FeatureContext, origins: Ints) -> Floats:
    """Errors made before a series had shown its season say little of it once it has."""
    is_seasoned = past.target.counts[:, origins, None] >= past.panel.seasons[-1]
    has_later = (is_seasoned & ~np.isnan(actuals)).any(axis=(1, 2), keepdims=True)
    return np.where(has_later & ~is_seasoned, np.nan, actuals)


def _priors_by_series(
    priors: Sequence[tuple[ModelSpec, float]],
    forecasts: Sequence[Floats],
    past: FeatureContext,
    intermittent: IntermittentSeries,
) -> Floats:
    """[member, series]. Some kinds of series are left to the members that are made for them."""
    found = np.array([prior for _, prior in priors])[:, None] * np.ones(len(past.panel.series))
    if len(priors) == 1:
        return np.asarray(found)
    is_pooled = np.array([kind_of(spec, timed=True).pooled for spec, _ in priors])
    if is_pooled.any():
        found[np.ix_(~is_pooled, too_short(past.panel))] = 0
    has_knots = np.array([knots.shape[-1] > 1 for knots in forecasts])
    if has_knots.any():
        found[np.ix_(~has_knots, intermittent.rows)] = 0
    return np.asarray(found)


def _learned(forecasts: Sequence[Floats]) -> Floats | None:
    """The quantiles of the first member that gives its own."""
    return next((knots for knots in forecasts if knots.shape[-1] > 1), None)


def _own_mean(
    point: Floats, learned: Floats | None, rows: Ints, floor: Floats, ceiling: float
) -> Floats:
    return point[rows] if learned is None else mean_of(learned[rows], floor[rows], ceiling)


def _is_closed(points: Floats, context: FeatureContext, origins: Ints) -> Flags:
    """[series, origin, step]: the steps that all members have taken as closed."""
    is_zero = np.asarray(~points.any(axis=0))
    if not is_zero.any():
        return is_zero
    panel = context.panel
    closures = list(find_closures(panel.known_at(origins[0]), list(panel.known)))
    return np.asarray(is_zero & closed_steps(panel, closures)[:, panel.steps(origins)])


def _sample(rows: Ints, actuals: Floats) -> Ints:
    return rows[:: 1 + len(rows) * actuals[0].size // _SAMPLED_CELLS]


def _limits(context: FeatureContext, origins: Ints, job: Job) -> tuple[Floats, float]:
    """The floor is [series, origin, 1]."""
    negative = was_negative(context, origins)
    floor, ceiling = limits_of(negative, job.data.bounds)
    return np.broadcast_to(floor, negative.shape), ceiling


def _since_launch(actuals: Floats, past: FeatureContext, origins: Ints) -> Floats:
    """Errors from before a launch could be recognised say nothing of those after it."""
    launches = launch_columns(past.target, np.append(origins, past.panel.end))
    return np.where((launches[:, :-1] < launches[:, -1:])[..., None], np.nan, actuals)


def _without_gaps(actuals: Floats, past: FeatureContext, origins: Ints) -> Floats:
    columns = np.minimum(past.panel.steps(origins), past.panel.end - 1)
    return np.where(np.isnan(past.panel.target[:, columns]), np.nan, actuals)


def _predictors(
    points: Floats, weights: Floats, context: FeatureContext, origins: Ints, job: Job
) -> ErrorPredictors:
    found = ErrorPredictors.of(points, weights, _recent_level(context, origins))
    if not job.data.direction:
        return found
    # A lower quantile rises with the forecast only if the width grows no faster than it does.
    size, step = found.predictors[:2]
    return replace(found, predictors=np.array([size * ~was_negative(context, origins), step]))


def _recent_level(context: FeatureContext, origins: Ints) -> Floats:
    index = context.index(origins)
    return context.target.level(index.series, index.origin, max(4 * context.panel.seasons[-1], 28))
