"""The linear stage, plus one global model of its errors: boosted trees or a small network."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from nightcast.arrays import Floats
from nightcast.config.model import FeatureSet
from nightcast.errors import InputError, suggest
from nightcast.features.context import FeatureContext
from nightcast.models.hybrid.linear_forecast import LinearForecast
from nightcast.models.hybrid.linear_stage import MAX_HISTORY
from nightcast.models.hybrid.network import Network
from nightcast.models.hybrid.smoothing import Batch, Smoothing, sparse_counts
from nightcast.models.hybrid.timeframe import Resolution

_TREE_ROWS, _LARGE_TREE_ROWS, _NETWORK_ROWS = 9_000, 54_000, 18_000
"""Training rows for one series. A thousand series get about ten times as many."""
_BINNED_ROWS = 500
_ACTUALS_FOR_HALF_WEIGHT = 800
_LOSSES = ("auto", "huber", "poisson")
_FOR_TREES = FeatureSet(
    calendar=("time_of_day", "weekday", "day_of_year"), memory=True, relative=True
)
_LARGE_DATA = 1_000_000
"""From this many actuals in all, deeper trees on more lags and more rows are more accurate."""
_USUAL_SIZE = {"n_estimators": 50, "learning_rate": 0.15, "max_depth": 4}
_LARGE_SIZE = {"n_estimators": 200, "learning_rate": 0.1, "max_depth": 9}
_FOR_LARGE_TREES = FeatureSet(slope=True, lags=(2, 3, 6, 12), seasonal_lags=3, rolling=True).over(
    _FOR_TREES
)
_FOR_NETWORKS = FeatureSet(
    cyclical=("time_of_day", "weekday", "day_of_year"), memory=True, relative=True
)


class Hybrid(Smoothing):
    """Boosted trees on the linear stage's errors.

    `loss: auto` is Poisson's where most series are sparse counts. The other parameters are
    XGBoost's; those left out follow the amount of data.
    """

    def __init__(
        self,
        n_estimators: int | None = None,
        learning_rate: float | None = None,
        max_depth: int | None = None,
        min_child_weight: float = 10,
        loss: str = "auto",
        knee: float = 0.1,
        features: FeatureSet = _FOR_TREES,
        seed: int = 0,
    ) -> None:
        if loss not in _LOSSES:
            raise InputError(f"There is no loss {loss!r}. {suggest(str(loss), _LOSSES)}")
        super().__init__(True, knee, features)
        self.n_estimators, self.learning_rate, self.max_depth = (
            n_estimators,
            learning_rate,
            max_depth,
        )
        self.loss, self.seed = loss, seed
        self.params: dict[str, Any] = {
            "min_child_weight": min_child_weight,
            "max_bin": 32,
            "colsample_bytree": 0.4,
            "reg_lambda": 20,
            "nthread": 1,
            "seed": seed,
        }

    def fit(self, context: FeatureContext) -> Self:
        import xgboost

        large = np.minimum(context.target.counts[:, -1], MAX_HISTORY).sum() >= _LARGE_DATA
        self.features = self.features.over(_FOR_LARGE_TREES if large else _FOR_TREES)
        trees = {
            name: getattr(self, name) or default
            for name, default in (_LARGE_SIZE if large else _USUAL_SIZE).items()
        }
        self.counts_ = self._counts(context.panel.target)
        training_sets = (self._training_set(*fitted) for fitted in self._fit_batches(context))
        inputs, target, weights, margin = _sample(
            training_sets, context, self.seed, _LARGE_TREE_ROWS if large else _TREE_ROWS
        )
        size = 1.0 if self.counts_ else _mean_absolute(target)
        self.output_scale_ = size * _shrinkage(context)
        # Finding the bins on all rows would take as long as growing the trees.
        binning: dict[str, Any] = {"max_bin": 32, "nthread": 1}
        binning["ref"] = xgboost.QuantileDMatrix(_rows_for_bins(inputs, self.seed), **binning)
        data = xgboost.QuantileDMatrix(
            inputs, target / size, weight=weights, base_margin=margin, **binning
        )
        objective = {"objective": "count:poisson" if self.counts_ else "reg:pseudohubererror"}
        rounds = int(trees.pop("n_estimators"))
        self.trees_ = xgboost.train(
            self.params | trees | objective, data, rounds, verbose_eval=False
        )
        return self

    def _counts(self, target: Floats) -> bool:
        if self.loss == "poisson" and (target < 0).any():
            raise InputError("`loss: poisson` needs a target that is never negative.")
        sparse = self.loss == "auto" and sparse_counts(target).mean() > 0.5
        return self.loss == "poisson" or bool(sparse and not (target < 0).any())

    def _training_set(self, batch: Batch, linear: LinearForecast) -> tuple[Floats, ...]:
        inputs = linear.feature_matrix(self.features, detail=False)
        if not self.counts_:
            return inputs, *_scaled_errors(batch, linear), np.zeros(linear.index.shape)
        actual = linear.at(linear.timeframe.actual) / batch.stage.transform_.unit[:, :, None]
        return inputs, actual, np.ones(actual.shape), _log_rate(linear)

    def _predict_batch(self, batch: Batch, linear: LinearForecast) -> Floats:
        inputs, shape = linear.feature_matrix(self.features, detail=False), linear.index.shape
        correction = self.trees_.inplace_predict(
            inputs, predict_type="margin", base_margin=np.zeros(len(inputs))
        )
        correction = correction.reshape(shape).astype(float)
        if self.counts_:
            return self._clipped_inverse(
                batch, linear, np.arcsinh(np.exp(_log_rate(linear) + correction))
            )
        return self._to_target_scale(
            batch, linear, linear.forecast + correction * self.output_scale_ * linear.residual_scale
        )


class Neural(Smoothing):
    """A small network on the linear stage's errors. It adds diversity to the ensemble."""

    def __init__(
        self,
        epochs: int = 14,
        base: bool = True,
        knee: float = 0.35,
        features: FeatureSet = _FOR_NETWORKS,
        seed: int = 0,
    ) -> None:
        super().__init__(base, knee, features.over(_FOR_NETWORKS))
        self.network = Network(epochs, seed)

    def fit(self, context: FeatureContext) -> Self:
        if context.panel.end < 1.05 * Resolution.of(context).year:
            # Under a year, the time of year is a trend that a network would extrapolate.
            cyclical = tuple(term for term in self.features.cyclical if term != "day_of_year")
            self.features = self.features.model_copy(update={"cyclical": cyclical})
        training_sets = (
            (linear.feature_matrix(self.features, detail=True), *_scaled_errors(batch, linear))
            for batch, linear in self._fit_batches(context)
        )
        inputs, target, weights = _sample(training_sets, context, self.network.seed, _NETWORK_ROWS)
        self.output_scale_ = _mean_absolute(target) * _shrinkage(context)
        self.network.fit(inputs, target / _mean_absolute(target), weights)
        return self

    def _predict_batch(self, batch: Batch, linear: LinearForecast) -> Floats:
        correction = self.network.predict(linear.feature_matrix(self.features, detail=True))
        correction = correction.reshape(linear.index.shape) * self.output_scale_
        return self._to_target_scale(
            batch, linear, linear.forecast + correction * linear.residual_scale
        )


def _scaled_errors(batch: Batch, linear: LinearForecast) -> tuple[Floats, Floats]:
    """The linear forecast's errors over its residual scale, and their sample weights."""
    transform = batch.stage.transform_
    actual = transform.forward(linear.at(linear.timeframe.actual))
    return (actual - linear.forecast) / linear.residual_scale, transform.weights(
        actual, linear.forecast
    )


def _log_rate(linear: LinearForecast) -> Floats:
    """The Poisson base margin. The offset lifts a robust fit, which is too low near zero."""
    return np.asarray(np.log(np.sinh(np.clip(linear.forecast, 0, 20)) + 0.2))


def _rows_for_bins(inputs: Floats, seed: int) -> Floats:
    """A sample, with each feature's extremes, so that a rare flag keeps a bin of its own."""
    sample = inputs[np.random.default_rng(seed).permutation(len(inputs))[:_BINNED_ROWS]]
    return np.vstack([sample, np.fmin.reduce(inputs), np.fmax.reduce(inputs)])


def _shrinkage(context: FeatureContext) -> float:
    """The share of the correction that is applied: on few actuals it is mostly noise."""
    actuals = float(context.target.counts[:, -1].sum())
    return actuals**2 / (actuals**2 + _ACTUALS_FOR_HALF_WEIGHT**2)


def _mean_absolute(errors: Floats) -> float:
    return float(np.abs(errors).mean()) + 1e-9


def _sample(
    training_sets: Iterator[tuple[Floats, ...]], context: FeatureContext, seed: int, max_rows: int
) -> list[Floats]:
    """Sample the rows that have an actual from each batch's features, target and other arrays."""
    rng, count, kept = np.random.default_rng(seed), len(context.panel.series), []
    for inputs, target, *others in training_sets:
        rows = np.flatnonzero(~np.isnan(target))
        quota = int(np.ceil(max_rows * count**0.35 * len(target) / count))
        rows = np.sort(rng.choice(rows, min(quota, len(rows)), replace=False))
        kept.append((inputs[rows], *(values.ravel()[rows] for values in (target, *others))))
    return [np.concatenate(arrays) for arrays in zip(*kept, strict=True)]
