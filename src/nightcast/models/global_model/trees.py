"""Boosted trees that aim at the median."""

from typing import Any, Self

import numpy as np

from nightcast.arrays import Floats

_BINS = 32
_BEND = 0.3
"""In usual errors, where the loss turns from squares to absolute values."""


class MedianTrees:
    """XGBoost's own absolute loss sorts every leaf, and its pseudo-Huber stalls on outliers."""

    def __init__(self, rounds: int, learning_rate: float, max_depth: int, seed: int) -> None:
        self.rounds = rounds
        self.params = {
            "eta": learning_rate,
            "max_depth": max_depth,
            "max_bin": _BINS,
            "colsample_bytree": 0.35,
            "min_child_weight": 40,
            "reg_lambda": 20,
            "base_score": 0,
            "nthread": 1,
            "seed": seed,
        }

    def fit(self, features: Floats, target: Floats, weights: Floats) -> Self:
        import xgboost

        self.unit_ = float(np.median(np.abs(target)) + 0.1 * np.abs(target).mean())
        target = (target / self.unit_).astype(np.float32)
        weights = (weights / weights.mean()).astype(np.float32)

        def reweighted_squares(forecast: Floats, _: Any) -> tuple[Floats, Floats]:
            curvature = weights / np.hypot(forecast - target, _BEND)
            return (forecast - target) * curvature, curvature

        data = xgboost.QuantileDMatrix(features, target, max_bin=_BINS, nthread=1)
        self.booster_ = xgboost.train(self.params, data, self.rounds, obj=reweighted_squares)
        return self

    def predict(self, features: Floats) -> Floats:
        return np.asarray(self.booster_.inplace_predict(features).astype(float) * self.unit_)
