"""From point forecasts to a distribution. The backtest and `Forecaster` share this step."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from nightcast.arrays import Flags, Floats, Ints
from nightcast.backtesting.error_scales import HistoryNoise, ScaleRegression
from nightcast.backtesting.intervals import (
    ErrorPredictors,
    ErrorSizes,
    conformal_quantile,
    learned_share,
    mean_factor,
    mean_mixing,
    offsets_of,
    stretch_factors,
)
from nightcast.backtesting.series_state import CalibrationData, SeriesState
from nightcast.config.job import Job
from nightcast.config.model import ModelSpec
from nightcast.features.cleaning import cleaned_past
from nightcast.features.context import FeatureContext
from nightcast.models.bounds import limits_of
from nightcast.models.catalog import estimates_mean, kind_of
from nightcast.models.contract import point_of
from nightcast.models.distribution import LEVELS, Distribution, mean_of, pooled_knots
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
    usual_weights: Floats
    """[member]: of a series that is neither short nor intermittent."""
    has_knots: Flags
    """[member]: whether it gives quantiles of its own."""
    scales: ScaleRegression
    learned_share: float
    """Of the members' own quantiles in the distribution."""
    stretch: Floats | float = 1.0
    """[level]: of each quantile's distance from the median."""
    mean_mixing: tuple[float, float] = (0.0, 1.0)
    """The weights of the median and of the quantiles' mean, where the target is never negative."""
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
        members, prior = tuple(spec for spec, _ in priors), np.array([p for _, p in priors], float)
        has_knots = np.array([knots.shape[-1] > 1 for knots in forecasts])
        suits = _suits(members, has_knots, data.now, data.intermittent)
        weights = member_weights(points, actuals, prior[:, None] * suits, squared=job.wants_mean)
        predictors = _predictors(points, weights, data.earlier, job)
        sizes = ErrorSizes.of(predictors, actuals)
        usual_weights = _usual_weights(weights, suits, prior)
        found = cls(
            members,
            weights,
            sizes,
            data.intermittent,
            point_is_mean=all(map(estimates_mean, members)),
            usual_weights=usual_weights,
            has_knots=has_knots,
            scales=ScaleRegression.of(data.noise, sizes.own_scale),
            learned_share=learned_share(len(actuals), usual_weights @ has_knots),
        )
        return found._adjusted(predictors, _learned(forecasts, weights), actuals, data.earlier, job)

    def for_series(self, past: FeatureContext, job: Job) -> "Calibration":
        """For other series, which have no errors of their own, from the end of `past`."""
        clean = cleaned_past(past, past.panel.end)
        state = SeriesState.of(past, np.array([past.panel.end]), job, clean)
        intermittent = self.intermittent.for_series(clean, self._is_naive)
        suits = _suits(self.members, self.has_knots, state, intermittent)
        weights = (self.usual_weights[:, None] * suits)[:, :, None, None]
        scale = self.scales.predict(HistoryNoise.of(clean, state.level[:, 0, 0]))
        return replace(
            self,
            weights=weights / weights.sum(axis=0),
            sizes=replace(self.sizes, scale=scale, usual_scale=scale, own_scale=scale),
            intermittent=intermittent,
            reconciler=None,
        )

    def apply(self, forecasts: Sequence[Floats], state: SeriesState, job: Job) -> Distribution:
        """With its rows in the order of [series, origin, step]."""
        points = np.array([point_of(knots) for knots in forecasts])
        predictors = _predictors(points, self.weights, state, job)
        point, learned = predictors.forecast, _learned(forecasts, self.weights)
        sizes = self.sizes.predict(predictors)
        offsets = offsets_of(sizes, state.count, learned, self.learned_share)
        knots = self._knots(point, offsets)
        mean = point if self.point_is_mean else mean_of(knots, state.floor, state.ceiling)
        mixed = self.mean_mixing[0] * point + self.mean_mixing[1] * self.mean_factor * mean
        mean = np.where(state.floor >= 0, mixed, mean)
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
        return hierarchy.reconciled(self.reconciler, totals, series)

    @property
    def _is_naive(self) -> bool:
        return all(spec.model == "naive" for spec in self.members)

    def _knots(self, point: Floats, offsets: Floats) -> Floats:
        return np.sort(point[..., None] + offsets * self.stretch)

    def _adjusted(
        self,
        predictors: ErrorPredictors,
        learned: Floats | None,
        actuals: Floats,
        state: SeriesState,
        job: Job,
    ) -> "Calibration":
        """With the few numbers that all series share, which a sample of the series can give."""
        point = predictors.forecast
        rows = _sample(np.delete(np.arange(len(point)), self.intermittent.rows), actuals)
        sizes, floor = self.sizes.predict(predictors, usual=True)[rows], state.floor[rows]
        sampled = None if learned is None else learned[rows]
        offsets = offsets_of(sizes, state.count[rows], sampled, self.learned_share)
        stretch = stretch_factors(offsets, (actuals - point)[rows], self.learned_share)
        found = replace(self, stretch=stretch)
        seen = np.where(floor >= 0, actuals[rows], np.nan)
        if self.point_is_mean:
            if not self._is_naive and all(spec.features.defaults for spec in self.members):
                found = replace(found, mean_factor=mean_factor(point[rows], seen))
        else:
            means = mean_of(found._knots(point[rows], offsets), floor, state.ceiling)
            found = replace(found, mean_factor=mean_factor(means, seen))
            if job.wants_mean:
                mixing = mean_mixing(point[rows], found.mean_factor * means, seen)
                found = replace(found, mean_mixing=mixing)
        rows = self.intermittent.rows
        if not len(rows) or self._is_naive:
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


def _suits(
    members: tuple[ModelSpec, ...],
    has_knots: Flags,
    state: SeriesState,
    intermittent: IntermittentSeries,
) -> Flags:
    """[member, series]. Some kinds of series are left to the members that are made for them."""
    found = np.ones((len(members), len(state.count)), bool)
    is_pooled = np.array([kind_of(spec, timed=True).pooled for spec in members])
    if is_pooled.any():
        found[np.ix_(~is_pooled, state.is_short)] = False
    if has_knots.any():
        found[np.ix_(~has_knots, intermittent.rows)] = False
    return found


def _usual_weights(weights: Floats, suits: Flags, prior: Floats) -> Floats:
    is_usual = suits.all(axis=0)
    if not is_usual.any():
        return np.asarray(prior / prior.sum())
    return np.asarray(np.broadcast_to(weights[..., 0, 0], suits.shape)[:, is_usual].mean(axis=1))


def _learned(forecasts: Sequence[Floats], weights: Floats) -> Floats | None:
    """The quantiles of the members that give their own, as one set."""
    giving = [at for at, knots in enumerate(forecasts) if knots.shape[-1] > 1]
    if len(giving) < 2:
        return forecasts[giving[0]] if giving else None
    return pooled_knots([forecasts[at] for at in giving], weights[giving])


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
