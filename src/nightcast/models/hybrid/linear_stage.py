"""The additive model, plus a regression on its recent residuals for each horizon step."""

import numpy as np

from nightcast.arrays import Floats, Ints
from nightcast.features.context import FeatureContext, ForecastIndex
from nightcast.features.smoothing import mean_of
from nightcast.models.hybrid.additive import AdditiveModel, Components
from nightcast.models.hybrid.linear_forecast import LinearForecast, shifted
from nightcast.models.hybrid.residuals import Residuals
from nightcast.models.hybrid.timeframe import Resolution, Timeframe
from nightcast.models.hybrid.transform import AsinhTransform
from nightcast.models.hybrid.varying_ridge import VaryingRidge, predict_rows

MAX_HISTORY = 60_000
_CONTEXT_SEASONS = 12
_CONTEXT_STEPS = 200
_MAX_SLOTS = 48
_SHIFTED_ORIGIN_WEIGHT = 0.5
"""The weight of a training origin that is not a whole number of horizons before the end."""
_RIDGE, _SMOOTHNESS, _POOLING = 10.0, 300.0, 3.0


class LinearStage:
    """Fitted on a batch of series: each has its own coefficients, shrunk towards the pooled fit."""

    def __init__(self, additive: AdditiveModel, knee: float) -> None:
        self.additive = additive
        self.knee = knee

    def fit(self, context: FeatureContext, origins: Ints) -> LinearForecast:
        """Trains on the forecasts from `origins`, and returns them."""
        panel = context.panel
        context_length = max(_CONTEXT_SEASONS * panel.seasons[-1], _CONTEXT_STEPS)
        self.since_ = panel.times[0, max(panel.end - context_length, 0)]
        self.resolution_ = Resolution.of(context)
        timeframe = Timeframe(context, max(panel.end - MAX_HISTORY, 0), self.resolution_)
        self._fit_additive(timeframe)

        components, residuals, weights = self._decompose(timeframe)
        spread = mean_of(np.abs(residuals.errors - residuals.level), weights)
        self.residual_scale_ = np.maximum(spread, 1e-6)[:, :, None]
        index = context.index(origins - timeframe.start)
        features = self._features(components, residuals, index)
        target = shifted(residuals.errors, index) - residuals.level_at(index)
        weights = shifted(weights, index) * self._origin_weights(context, origins)
        self.coefficients_ = _fit_by_step(features, target / self.residual_scale_, weights, index)
        return self._forecast(timeframe, index, components, residuals, features)

    def predict(self, context: FeatureContext, origins: Ints) -> LinearForecast:
        """Reads from a time fixed by the fit, so no forecast depends on which others are made."""
        start = int(np.searchsorted(context.panel.times[0], self.since_))
        timeframe = Timeframe(context, start if start < origins.min() else 0, self.resolution_)
        components, residuals, _ = self._decompose(timeframe)
        index = context.index(origins - timeframe.start)
        features = self._features(components, residuals, index)
        return self._forecast(timeframe, index, components, residuals, features)

    def _fit_additive(self, timeframe: Timeframe) -> None:
        self.transform_ = AsinhTransform.of(timeframe.actual, self.knee)
        target = self.transform_.forward(timeframe.actual)
        self.centre_ = mean_of(target)
        weights = self.transform_.weights(target, target)
        self.additive.fit(timeframe, np.nan_to_num(target - self.centre_), weights)

    def _decompose(self, timeframe: Timeframe) -> tuple[Components, Residuals, Floats]:
        """The additive model's components, its residuals and their sample weights."""
        target = self.transform_.forward(timeframe.actual)
        components = self.additive.components(timeframe)
        fitted = self.centre_ + components.total
        weights = self.transform_.weights(target, fitted)
        off = components.day_types.off + components.day_types.likely_off
        residuals = Residuals(timeframe, np.nan_to_num(target - fitted), weights, off)
        return components, residuals, weights

    def _features(
        self, components: Components, residuals: Residuals, index: ForecastIndex
    ) -> list[Floats]:
        features = residuals.features(index)
        if self.additive.columns:  # Demand reacts to the next steps' weather too.
            known, leads = components.from_known, (1, 2 + self.resolution_.day // 24)
            features += [shifted(known, index, lead) - shifted(known, index) for lead in leads]
        return [feature / self.residual_scale_ for feature in features]

    def _origin_weights(self, context: FeatureContext, origins: Ints) -> Floats:
        """[series, origin, 1]. Overlapping origins repeat their actuals, so each counts less."""
        panel, index = context.panel, context.index(origins)
        age = panel.end - index.origin
        by_shift = np.where(age % panel.horizon, _SHIFTED_ORIGIN_WEIGHT, 1)
        weights = self.resolution_.sample_weights(age) * by_shift
        repeats = max(weights.sum() * panel.horizon / age.max(), 1)
        started = context.target.count(index.series, index.origin) > 0
        return np.asarray(weights / repeats**0.7 * started)

    def _forecast(
        self,
        timeframe: Timeframe,
        index: ForecastIndex,
        components: Components,
        residuals: Residuals,
        features: list[Floats],
    ) -> LinearForecast:
        rows = _as_rows(features, index)
        correction = predict_rows(self.coefficients_, *rows).reshape(index.shape)
        centre, scale = self.centre_[:, :, None], self.residual_scale_
        additive = centre + shifted(components.total, index) + residuals.level_at(index)
        forecast = additive + correction * scale
        return LinearForecast(
            timeframe, index, components, features, correction, forecast, centre, scale
        )


def _fit_by_step(
    features: list[Floats], target: Floats, weights: Floats, index: ForecastIndex
) -> Floats:
    matrix, slot = _as_rows(features, index)
    ones, shape = np.ones(matrix.shape[-1]), matrix.shape[:2]
    solver = VaryingRidge(
        int(slot.max()) + 1, _RIDGE * ones, _SMOOTHNESS * ones, _POOLING, inverse_variance=True
    )
    return solver.fit(matrix, target.reshape(shape), weights.reshape(shape), slot)


def _as_rows(residual_features: list[Floats], index: ForecastIndex) -> tuple[Floats, Ints]:
    """Features and slots for `VaryingRidge`. The late steps of a long horizon share slots."""
    count, origins, horizon = index.shape
    features = np.ones((len(residual_features) + 1, *index.shape))
    for row, feature in zip(features, residual_features, strict=False):
        row[...] = feature
    slot = np.arange(horizon)
    if horizon > _MAX_SLOTS:
        slot = np.minimum(slot, (_MAX_SLOTS * np.log1p(slot) / np.log1p(horizon)).astype(int))
    features = np.moveaxis(features.reshape(len(features), count, -1), 0, -1)
    return features, np.tile(slot, origins)[None]
