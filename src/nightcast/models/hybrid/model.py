"""The tracked base, with one learner of what it leaves that all series share."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from nightcast.arrays import Floats
from nightcast.config.model import FeatureSet
from nightcast.errors import InputError, suggest
from nightcast.features.context import FeatureContext
from nightcast.models.hybrid.draft import Draft
from nightcast.models.hybrid.network import Network
from nightcast.models.hybrid.smoothing import Batch, Smoothing, sparse_counts
from nightcast.models.hybrid.tracker import LONGEST_FIT
from nightcast.models.hybrid.window import Pace

_ROWS = 18_000
"""For one series. A thousand get about ten times as many."""
_HALF_TRUSTED = 800
_LOSSES = ("auto", "huber", "poisson")
_FOR_TREES = FeatureSet(
    calendar=("time_of_day", "weekday", "day_of_year"), memory=True, relative=True
)
_PLENTY = 1_000_000
"""With this many actuals over all series, deeper trees on more lags and more rows pay."""
_USUAL_SIZE = {"n_estimators": 110, "learning_rate": 0.07, "max_depth": 4}
_LARGE_SIZE = {"n_estimators": 200, "learning_rate": 0.1, "max_depth": 9}
_FOR_LARGE_TREES = FeatureSet(slope=True, lags=(2, 3, 6, 12), seasonal_lags=3, rolling=True).over(
    _FOR_TREES
)
_FOR_NETWORKS = FeatureSet(
    cyclical=("time_of_day", "weekday", "day_of_year"), memory=True, relative=True
)


class Hybrid(Smoothing):
    """Boosted trees on top. `loss` is Poisson's where most series are sparse counts.

    The other parameters are XGBoost's. Those left out follow the amount of data.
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

        large = np.minimum(context.target.counts[:, -1], LONGEST_FIT).sum() >= _PLENTY
        self.features = self.features.over(_FOR_LARGE_TREES if large else _FOR_TREES)
        trees = {
            name: getattr(self, name) or default
            for name, default in (_LARGE_SIZE if large else _USUAL_SIZE).items()
        }
        self.counts_ = self._counts(context.panel.target)
        lessons = (self._lesson(*fitted) for fitted in self._fit_batches(context))
        clues, target, weights, margin = _sample(
            lessons, context, self.seed, _ROWS * (3 if large else 1)
        )
        size = 1.0 if self.counts_ else _usual_size(target)
        self.gain_ = size * _trust(context)
        data = xgboost.QuantileDMatrix(
            clues, target / size, weight=weights, base_margin=margin, max_bin=32, nthread=1
        )
        objective = {"objective": "count:poisson" if self.counts_ else "reg:pseudohubererror"}
        rounds = int(trees.pop("n_estimators"))
        self.trees_ = xgboost.train(self.params | trees | objective, data, rounds)
        return self

    def _counts(self, target: Floats) -> bool:
        if self.loss == "poisson" and (target < 0).any():
            raise InputError("`loss: poisson` needs a target that is never negative.")
        sparse = self.loss == "auto" and sparse_counts(target).mean() > 0.5
        return self.loss == "poisson" or bool(sparse and not (target < 0).any())

    def _lesson(self, batch: Batch, draft: Draft) -> tuple[Floats, ...]:
        clues = draft.clues(self.features, detail=False)
        if not self.counts_:
            return clues, *_left_over(batch, draft), np.zeros(draft.index.shape)
        actual = draft.at(draft.window.actual) / batch.tracker.scale_.unit[:, :, None]
        return clues, actual, np.ones(actual.shape), _log_rate(draft)

    def _finish(self, batch: Batch, draft: Draft) -> Floats:
        clues, shape = draft.clues(self.features, detail=False), draft.index.shape
        learned = self.trees_.inplace_predict(
            clues, predict_type="margin", base_margin=np.zeros(len(clues))
        )
        learned = learned.reshape(shape).astype(float)
        if self.counts_:
            return self._bounded(batch, draft, np.arcsinh(np.exp(_log_rate(draft) + learned)))
        return self._expand(batch, draft, draft.forecast + learned * self.gain_ * draft.noise)


class Neural(Smoothing):
    """A small network on top. It errs differently from trees, which is its use in an ensemble."""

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
        if context.panel.end < 1.05 * Pace.of(context).year:
            # Under a year, the time of year is a trend that a network would carry on.
            cyclical = tuple(term for term in self.features.cyclical if term != "day_of_year")
            self.features = self.features.model_copy(update={"cyclical": cyclical})
        lessons = (
            (draft.clues(self.features, detail=True), *_left_over(batch, draft))
            for batch, draft in self._fit_batches(context)
        )
        clues, target, weights = _sample(lessons, context, self.network.seed, _ROWS)
        self.gain_ = _usual_size(target) * _trust(context)
        self.network.fit(clues, target / _usual_size(target), weights)
        return self

    def _finish(self, batch: Batch, draft: Draft) -> Floats:
        learned = self.network.predict(draft.clues(self.features, detail=True))
        learned = learned.reshape(draft.index.shape) * self.gain_
        return self._expand(batch, draft, draft.forecast + learned * draft.noise)


def _left_over(batch: Batch, draft: Draft) -> tuple[Floats, Floats]:
    """The draft's errors in units of its noise, and their weights."""
    scale = batch.tracker.scale_
    actual = scale.compress(draft.at(draft.window.actual))
    return (actual - draft.forecast) / draft.noise, scale.weights(actual, draft.forecast)


def _log_rate(draft: Draft) -> Floats:
    """Where Poisson's fit starts, in the scale's units. A robust draft is too low near zero."""
    return np.asarray(np.log(np.sinh(np.clip(draft.forecast, 0, 20)) + 0.2))


def _trust(context: FeatureContext) -> float:
    """The share of a learner's correction that is used: on few actuals it learns mostly noise."""
    actuals = float(context.target.counts[:, -1].sum())
    return actuals**2 / (actuals**2 + _HALF_TRUSTED**2)


def _usual_size(errors: Floats) -> float:
    return float(np.abs(errors).mean()) + 1e-9


def _sample(
    lessons: Iterator[tuple[Floats, ...]], context: FeatureContext, seed: int, most: int
) -> list[Floats]:
    """Some of the cells that have an actual, from each batch's clues, target and other arrays."""
    rng, count, kept = np.random.default_rng(seed), len(context.panel.series), []
    for clues, target, *others in lessons:
        rows = np.flatnonzero(~np.isnan(target))
        quota = int(np.ceil(most * count**0.35 * len(target) / count))
        rows = np.sort(rng.choice(rows, min(quota, len(rows)), replace=False))
        kept.append((clues[rows], *(values.ravel()[rows] for values in (target, *others))))
    return [np.concatenate(arrays) for arrays in zip(*kept, strict=True)]
