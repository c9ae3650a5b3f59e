"""The linear part of the hybrid: a base, corrected step by step from its recent errors."""

import numpy as np

from nightcast.arrays import Floats, Ints
from nightcast.features.context import FeatureContext, ForecastIndex
from nightcast.features.smoothing import mean_of
from nightcast.models.hybrid.base import Base, Expected
from nightcast.models.hybrid.draft import Draft, shifted
from nightcast.models.hybrid.fused import FusedRidge, apply
from nightcast.models.hybrid.recent import Recent
from nightcast.models.hybrid.scale import Scale
from nightcast.models.hybrid.window import Pace, Window

LONGEST_FIT = 60_000
_SEASONS_REMEMBERED = 12
_STEPS_REMEMBERED = 200
_MOST_SLOTS = 48
_OTHER_PHASES = 0.5
"""The weight of a training origin that is not a whole number of horizons before the end."""
_RIDGE, _FUSE, _POOL = 10.0, 300.0, 3.0


class Tracker:
    """Fitted on a batch of series: each has its own coefficients, pulled to those they share."""

    def __init__(self, base: Base, knee: float) -> None:
        self.base = base
        self.knee = knee

    def fit(self, context: FeatureContext, origins: Ints) -> Draft:
        """Learns from the forecasts of `origins`, and returns them."""
        panel = context.panel
        remembered = max(_SEASONS_REMEMBERED * panel.seasons[-1], _STEPS_REMEMBERED)
        self.since_, self.pace_ = panel.times[0, max(panel.end - remembered, 0)], Pace.of(context)
        window = Window(context, max(panel.end - LONGEST_FIT, 0), self.pace_)
        self.scale_ = Scale.of(window.actual, self.knee)
        target = self.scale_.compress(window.actual)
        self.centre_ = mean_of(target)
        weights = self.scale_.weights(target, target)
        self.base.fit(window, np.nan_to_num(target - self.centre_), weights)

        expected, recent, weights = self._errors(window)
        self.usual_ = {
            name: effect[:, -remembered:].mean(axis=1)[:, None, None]
            for name, effect in expected.effects.items()
        }
        noise = mean_of(np.abs(recent.errors - recent.level), weights)
        self.noise_ = np.maximum(noise, 1e-6)[:, :, None]
        index = context.index(origins - window.start)
        readings = self._readings(expected, recent, index)
        goal = (shifted(recent.errors, index) - recent.level_at(index)) / self.noise_
        weights = shifted(weights, index) * self._origin_weights(context, origins)
        features, slot = _as_rows(readings, index)
        each = np.ones(features.shape[-1])
        solver = FusedRidge(int(slot.max()) + 1, _RIDGE * each, _FUSE * each, _POOL, by_noise=True)
        rows = features.shape[:2]
        self.coefficients_ = solver.fit(features, goal.reshape(rows), weights.reshape(rows), slot)
        return self._draft(window, index, expected, recent, readings)

    def draft(self, context: FeatureContext, origins: Ints) -> Draft:
        """Reads from a time fixed by the fit, so no forecast depends on which others are made."""
        start = int(np.searchsorted(context.panel.times[0], self.since_))
        window = Window(context, start if start < origins.min() else 0, self.pace_)
        expected, recent, _ = self._errors(window)
        index = context.index(origins - window.start)
        return self._draft(window, index, expected, recent, self._readings(expected, recent, index))

    def _errors(self, window: Window) -> tuple[Expected, Recent, Floats]:
        target, expected = self.scale_.compress(window.actual), self.base.expect(window)
        base = self.centre_ + expected.total
        weights = self.scale_.weights(target, base)
        off = expected.kinds.off + expected.kinds.likely_off
        return expected, Recent(window, np.nan_to_num(target - base), weights, off), weights

    def _readings(self, expected: Expected, recent: Recent, index: ForecastIndex) -> list[Floats]:
        readings = recent.readings(index)
        if self.base.columns:  # People act on the weather that is about to come.
            known, soon = expected.from_known, (1, 2 + self.pace_.day // 24)
            readings += [shifted(known, index, steps) - shifted(known, index) for steps in soon]
        return [reading / self.noise_ for reading in readings]

    def _origin_weights(self, context: FeatureContext, origins: Ints) -> Floats:
        """[series, origin, 1]. Overlapping origins repeat their actuals, so each counts less."""
        panel, index = context.panel, context.index(origins)
        age = panel.end - index.origin
        weights = self.pace_.relevance(age) * np.where(age % panel.horizon, _OTHER_PHASES, 1)
        repeats = max(weights.sum() * panel.horizon / age.max(), 1)
        return np.asarray(
            weights / repeats**0.7 * (context.target.count(index.series, index.origin) > 0)
        )

    def _draft(
        self,
        window: Window,
        index: ForecastIndex,
        expected: Expected,
        recent: Recent,
        readings: list[Floats],
    ) -> Draft:
        correction = apply(self.coefficients_, *_as_rows(readings, index)).reshape(index.shape)
        centre = self.centre_[:, :, None]
        base = centre + shifted(expected.total, index) + recent.level_at(index)
        forecast = base + correction * self.noise_
        return Draft(window, index, expected, readings, correction, forecast, centre, self.noise_)


def _as_rows(readings: list[Floats], index: ForecastIndex) -> tuple[Floats, Ints]:
    """Features and slots for `FusedRidge`. The late steps of a long horizon share slots."""
    count, origins, horizon = index.shape
    features = np.ones((len(readings) + 1, *index.shape))
    for row, reading in zip(features, readings, strict=False):
        row[...] = reading
    slot = np.arange(horizon)
    if horizon > _MOST_SLOTS:
        slot = np.minimum(slot, (_MOST_SLOTS * np.log1p(slot) / np.log1p(horizon)).astype(int))
    features = np.moveaxis(features.reshape(len(features), count, -1), 0, -1)
    return features, np.tile(slot, origins)[None]
