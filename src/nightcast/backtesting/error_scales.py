"""The error scale of a series that has no backtest, predicted from the noise in its history."""

from dataclasses import dataclass

import numpy as np

from nightcast.arrays import Flags, Floats
from nightcast.features.context import FeatureContext
from nightcast.models.decomposition.averages import average, decay, zero_share

_HALF_LIFE_HORIZONS, _HALF_LIFE_STEPS = 7, 50
_HALF_LIVES_READ = 4
_PRIOR = np.array([0.3, 0.3, 0.3, 0.0, 0.0])
"""Errors grow about as the changes do."""
_PRIOR_SERIES = 0.3
_REACH = 1.5
_LEAST_CHANGE = 1e-4
_MAD_TO_DEVIATION = 1.48


@dataclass(frozen=True, eq=False)
class HistoryNoise:
    features: Floats
    """[series, feature]: the logarithms of the mean change over a step, a season and a horizon,
    relative to the level; that of the level; and the share of zeros. NaN on too few actuals."""
    is_constant: Flags

    @classmethod
    def of(cls, clean: FeatureContext, level: Floats) -> "HistoryNoise":
        """At the end of `clean`, where `level` is each series' recent magnitude."""
        panel, season = clean.panel, clean.panel.seasons[-1]
        half_life = max(_HALF_LIFE_HORIZONS * panel.horizon, _HALF_LIFE_STEPS)
        recent = panel.target[:, -_HALF_LIVES_READ * half_life - season :]
        lags = 1, season, season * (panel.horizon // season + 1)
        changes = np.hstack([_mean_change(recent, lag, half_life) for lag in lags]) / level[:, None]
        logs = np.log(changes + _LEAST_CHANGE)
        # A history that is shorter than the lag has its shorter changes to go by.
        for at in range(1, len(lags)):
            logs[:, at] = np.where(np.isnan(logs[:, at]), logs[:, at - 1], logs[:, at])
        zeros = zero_share(recent, decay(recent.shape[1], half_life))
        is_constant = (changes[:, :2] == 0).all(axis=1)
        return cls(np.column_stack([logs, np.log(level), zeros]), is_constant)


@dataclass(frozen=True, eq=False)
class ScaleRegression:
    """A ridge regression of the logarithm of `ErrorSizes.own_scale` on `HistoryNoise`."""

    centre: Floats
    slopes: Floats
    intercept: float

    @classmethod
    def of(cls, noise: HistoryNoise, scale: Floats) -> "ScaleRegression":
        rows = (scale > 0) & ~noise.is_constant & ~np.isnan(noise.features).any(axis=1)
        if not rows.any():
            return cls(np.zeros(len(_PRIOR)), _PRIOR, 0.0)
        features, logs = noise.features[rows], np.log(scale[rows])
        centre = features.mean(axis=0)
        centred = features - centre
        # A series that has almost stopped has errors near zero, whose logarithm would decide.
        expected = centred @ _PRIOR + np.median(logs - centred @ _PRIOR)
        logs = np.clip(logs, expected - _REACH, expected + _REACH)
        gram = centred.T @ centred + _PRIOR_SERIES * np.eye(len(_PRIOR))
        slopes = np.linalg.solve(gram, centred.T @ logs + _PRIOR_SERIES * _PRIOR)
        # The mean of a log-normal scale is above its median.
        spread = _MAD_TO_DEVIATION * np.median(np.abs(logs - logs.mean() - centred @ slopes))
        return cls(centre, slopes, float(logs.mean() + spread**2 / 2))

    def predict(self, noise: HistoryNoise) -> Floats:
        """[series]. A constant one gets 0, as it would from its own errors."""
        logs = self.intercept + np.nan_to_num(noise.features - self.centre) @ self.slopes
        return np.where(noise.is_constant, 0, np.exp(logs))


def _mean_change(values: Floats, lag: int, half_life: int) -> Floats:
    """[series, 1]: NaN where no two actuals are that far apart."""
    changes = np.abs(values[:, lag:] - values[:, :-lag])
    mean = average(changes, decay(changes.shape[1], half_life))
    return np.where(np.isnan(changes).all(axis=1, keepdims=True), np.nan, mean)
