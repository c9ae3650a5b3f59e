"""One direct model for all series and steps, which corrects ETS and Theta."""

from typing import Self

import numpy as np

from nightcast.arrays import Floats, Ints
from nightcast.config.model import FeatureSet
from nightcast.features.context import FeatureContext
from nightcast.features.design import known_columns
from nightcast.models.distribution import LEVELS, MEDIAN
from nightcast.models.global_model.baseline import Baseline, corrected_knots
from nightcast.models.global_model.features import CALENDAR, as_matrix, features_of
from nightcast.models.global_model.inputs import GlobalInputs
from nightcast.models.global_model.network import QuantileNetwork
from nightcast.models.global_model.training import TrainingRows
from nightcast.models.global_model.trees import MedianTrees

_FEATURE_NOISE, _CALENDAR_NOISE, _STEP_NOISE = 0.3, 1.5, 0.1


class GlobalModel:
    """Boosted trees and a network learn the baseline's errors, which are all out of sample.

    The forecast is the mean of their medians, and the network gives the quantiles around it.
    The first three parameters are XGBoost's.
    """

    def __init__(
        self,
        n_estimators: int = 80,
        learning_rate: float = 0.14,
        max_depth: int = 5,
        max_rows: int = 60_000,
        features: FeatureSet | None = None,
        seed: int = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_depth = max_depth
        self.max_rows = max_rows
        self.features = features or FeatureSet()
        self.seed = seed

    def fit(self, context: FeatureContext) -> Self:
        self.inputs_ = GlobalInputs.of(context.panel, known_columns(context, self.features))
        rows = TrainingRows.of(context, self.inputs_, self.max_rows, self.seed)
        self.trust_ = rows.trust if np.any(np.abs(rows.errors) > 1e-3) else 0.0
        if self.trust_:
            self.most_noise_ = np.exp(
                np.quantile(rows.features[:, rows.names.index("noise")], 0.99)
            )
            data = rows.features, rows.errors, rows.weights
            trees = MedianTrees(self.n_estimators, self.learning_rate, self.max_depth, self.seed)
            self.trees_ = trees.fit(*data)
            self.network_ = QuantileNetwork(LEVELS, _noise(rows.names), self.seed).fit(*data)
        return self

    def predict(self, context: FeatureContext, origins: Ints) -> Floats:
        return self.knots(context, origins)[..., MEDIAN]

    def knots(self, context: FeatureContext, origins: Ints) -> Floats:
        """[series, origin, step, level], ascending, at `LEVELS`. They are not calibrated."""
        return corrected_knots(context, origins, self.inputs_.known, self._errors)

    def _errors(self, baseline: Baseline) -> Floats:
        """[level, series, origin, step]."""
        shape = baseline.forecast.shape
        if not self.trust_:
            return np.zeros((len(LEVELS), *shape))
        features = as_matrix(
            np.broadcast_to(v, shape) for _, v in features_of(baseline, self.inputs_)
        )
        errors = self.network_.predict(features).T.reshape(-1, *shape)
        middle = (self.trees_.predict(features).reshape(shape) + errors[MEDIAN]) / 2
        # A shock inflates the noise, and would inflate a correction that was learned without one.
        trust = self.trust_ * np.minimum(self.most_noise_ / baseline.noise, 1)
        # An intermittent series' baseline is zero, which is nothing to fall back on.
        trust = np.where(baseline.intermittent, 1, trust)
        return np.asarray(errors - errors[MEDIAN] + trust * middle)


def _noise(names: list[str]) -> Floats:
    """All series share the calendar, so it would let the network recall single dates."""
    noise = [_CALENDAR_NOISE if name.startswith(CALENDAR) else _FEATURE_NOISE for name in names]
    noise[names.index("step")] = _STEP_NOISE
    return np.array(noise)
