"""XGBoost one step ahead, applied recursively to its own forecasts."""

from copy import copy
from dataclasses import replace
from typing import Self

import numpy as np
from xgboost import XGBRegressor

from nightcast.arrays import Floats, Ints
from nightcast.config.model import FeatureSet
from nightcast.errors import InputError
from nightcast.features.context import FeatureContext, ForecastIndex
from nightcast.features.design import Design, timed_design
from nightcast.features.recursion import Lags
from nightcast.models.direct import has_level, series_scales, with_level
from nightcast.models.regression import Regression

_FEATURES = FeatureSet(
    one_hot=False,
    calendar=("time_of_day", "weekday", "day_off", "day_of_year", "holiday"),
    relative=True,
)
_LAG_FEATURES = frozenset({"memory", "slope", "lags", "seasonal_lags", "rolling"})
_MAX_LAGS = 400
_MAX_ROWS = 200_000
_MAX_LAG_VALUES = 20_000_000


class Autoregressive:
    """Reads the previous `window` steps, `seasonal_lags` of each season and the known columns.

    The other parameters are XGBoost's.
    """

    def __init__(
        self,
        window: int = 6,
        seasonal_lags: int = 3,
        n_estimators: int = 200,
        learning_rate: float = 0.08,
        max_depth: int = 6,
        min_child_weight: float = 5,
        subsample: float = 1.0,
        colsample_bytree: float = 0.6,
        reg_lambda: float = 1.0,
        objective: str = "reg:squarederror",
        features: FeatureSet = _FEATURES,
        seed: int = 0,
    ) -> None:
        for name, value, least in ("window", window, 1), ("seasonal_lags", seasonal_lags, 0):
            if not (isinstance(value, int) and least <= value <= _MAX_LAGS):
                raise InputError(
                    f"`{name}` is {value!r}. Give a whole number from {least} to {_MAX_LAGS}."
                )
        for name in sorted(_LAG_FEATURES & features.model_fields_set):
            raise InputError(
                f"`autoregressive` has no feature {name!r}. "
                "Set its lags with `window` and `seasonal_lags` under `params`."
            )
        self.window, self.seasonal_lags, self.seed = window, seasonal_lags, seed
        # The logarithm is taken here, so that the lags are on the same scale as the target.
        self.log = features.log_target
        self.features = features.over(_FEATURES).model_copy(update={"log_target": False})
        self.regressor = XGBRegressor(
            n_estimators=n_estimators,
            learning_rate=learning_rate,
            max_depth=max_depth,
            min_child_weight=min_child_weight,
            subsample=subsample,
            colsample_bytree=colsample_bytree,
            reg_lambda=reg_lambda,
            objective=objective,
            max_bin=64,
            random_state=seed,
            n_jobs=1,
        )

    def fit(self, context: FeatureContext) -> Self:
        panel = context.panel
        self.lags_ = Lags(self.window, self.seasonal_lags, panel.seasons)
        self.scale_ = series_scales(context)
        index = self._training_index(context)
        index = with_level(context, index) if self.features.relative else index
        level = self._level(context, index)
        lags = self.lags_.after(
            context.target, index.series, index.origin, np.empty((len(level), 0))
        )
        self.regression_ = Regression(self.regressor, self.features).fit(
            self._with_lags(timed_design(context, index, self.features, level), lags, level),
            self._encode(panel.target[index.series, index.column], level),
            None if self.log else level / self.scale_[index.series],
        )
        return self

    def for_series(self, context: FeatureContext) -> Self:
        other = copy(self)
        other.scale_ = series_scales(context)
        return other

    def predict(self, context: FeatureContext, origins: Ints) -> Floats:
        """All series and origins step forward together, so a step costs one call of the model."""
        rows = np.arange(len(context.panel.series))
        series, origin = np.repeat(rows, len(origins)), np.tile(origins, len(rows))
        level = self._level(context, ForecastIndex(series, origin, np.array(0)))
        floor = np.where(context.target.signed(series, origin), -np.inf, 0.0)
        path = np.empty((len(series), context.panel.horizon))
        for step in range(context.panel.horizon):
            known = timed_design(
                context, ForecastIndex(series, origin, np.array(step)), self.features, level
            )
            lags = self.lags_.after(context.target, series, origin, path[:, :step])
            encoded = self.regression_.predict(self._with_lags(known, lags, level))
            path[:, step] = np.maximum(self._decode(encoded, level), floor)
        if self.features.relative:
            path *= has_level(context, ForecastIndex(series, origin, np.array(0)))[:, None]
        return path.reshape(context.index(origins).shape)

    def _training_index(self, context: FeatureContext) -> ForecastIndex:
        """Each actual that has one before it, as the first step of a forecast."""
        usable = ~np.isnan(context.panel.target) & (context.target.counts[:, :-1] > 0)
        actuals = np.flatnonzero(usable)
        max_rows = min(_MAX_ROWS, _MAX_LAG_VALUES // len(self.lags_.names))
        if len(actuals) > max_rows:
            sample = np.random.default_rng(self.seed).choice(actuals, max_rows, replace=False)
            actuals = np.sort(sample)
        series, column = np.divmod(actuals, context.panel.end)
        return ForecastIndex(series, column, np.array(0))

    def _level(self, context: FeatureContext, index: ForecastIndex) -> Floats:
        if not self.features.relative:
            return self.scale_[index.series]
        return context.recent_level(index)

    def _with_lags(self, known: Design, lags: Floats, level: Floats) -> Design:
        values = np.hstack([known.values, self._encode(lags, level[:, None])])
        return replace(known, values=values, names=known.names + self.lags_.names)

    def _encode(self, values: Floats, level: Floats) -> Floats:
        if self.log:
            return np.asarray(np.sign(values) * np.log1p(np.abs(values)) - np.log1p(level))
        return values / level

    def _decode(self, encoded: Floats, level: Floats) -> Floats:
        if self.log:
            logged = encoded + np.log1p(level)
            return np.asarray(np.sign(logged) * np.expm1(np.abs(logged)))
        return encoded * level
