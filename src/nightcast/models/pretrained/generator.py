"""Random series with the parts that demand has: noise, a level, trends, shocks and seasons.

Each series draws the size of each part, or lacks it. Arrays are [series, step].
"""

from dataclasses import dataclass

import numpy as np

from nightcast.arrays import Flags, Floats

GROUP = 8
"""So many consecutive series may share a seasonal shape."""


@dataclass(frozen=True, eq=False)
class SeriesGenerator:
    rng: np.random.Generator
    count: int
    """A multiple of `GROUP`."""
    steps: int
    seasons: tuple[int, ...]
    year: float
    """In steps. Trends show over years, so they are fainter where steps are short."""

    def generate(self) -> Floats:
        noise = self._log_uniform(0.065, 1) * self._chance(0.9)
        walk = self._log_uniform(0.03, 1.5) / self.year**0.3
        size = np.hypot(noise, walk)
        values = self._level(noise, walk) + self._trend(np.hypot(walk, 0.3 * noise))
        values += size * self._shocks()
        if self.year > 2 * self.seasons[-1]:
            angle = 2 * np.pi * np.arange(self.steps) / self.year + self._uniform(0, 2 * np.pi)
            values += size * self._log_uniform(0.3, 8) * self._chance(0.6) * np.sin(angle)
        amplitude = size * self._log_uniform(0.3, 12) * self._chance(0.8) * (self.seasons[0] > 1)
        for rank, season in enumerate(season for season in self.seasons if season > 1):
            values += self._season(season, amplitude * 0.3**rank, size)
            by_point = self.rng.exponential(1, (self.count, season)) ** 1.5
            uneven = by_point[:, np.arange(self.steps) % season] * self._chance(0.3)
            values += 0.6 * noise * uneven * self._normal()
        return self._as_demand(values, np.hypot(size, amplitude / 5))

    def _level(self, noise: Floats, walk: Floats) -> Floats:
        """Noise around a level that wanders, both with a volatility that changes."""
        logs = _autoregressive(self._normal(), 0.95) * self._uniform(0, 0.17)
        volatility = np.exp(logs + self._uniform(-1, 0.6) * np.linspace(-0.5, 0.5, self.steps))
        errors, moves = (volatility * self._heavy_tailed() for _ in range(2))
        moves[:, 1:] += self._uniform(0, 0.5) * self._chance(0.3) * moves[:, :-1]
        level = _autoregressive(moves, 1 - self._log_uniform(0.01, 0.4) * self._chance(0.45))
        errors = _autoregressive(errors, self._uniform(0, 0.9) * self._chance(0.4))
        return noise * errors + walk * level

    def _trend(self, size: Floats) -> Floats:
        """A drift that is mostly growth, and a slope that changes smoothly or at breaks."""
        drift = self.rng.normal(0.5, 0.7, (self.count, 1)) * self._chance(0.7)
        keep = 1 - self._log_uniform(0.02, 0.4) / self.year**0.5
        changes = self._heavy_tailed() * np.where(self._chance(0.5), 1, 3 * self._events(0.1))
        slope = _autoregressive(changes, keep) * np.sqrt(1 - keep**2)
        slope = drift + slope * self._uniform(0.2, 1) * self._chance(0.6)
        return np.asarray(size * self._log_uniform(0.1, 2) / self.year**0.45 * slope.cumsum(axis=1))

    def _shocks(self) -> Floats:
        """Shifts of level, which last or fade, and single outliers."""
        shifts = self._normal() * self._events(self._log_uniform(0.003, 0.04))
        shifts = _autoregressive(shifts, np.where(self._chance(0.6), 1, self._uniform(0.5, 0.97)))
        outliers = self._normal() + self._uniform(-1, 1)
        outliers *= self._events(self._log_uniform(0.005, 0.06)) * self._log_uniform(2, 10)
        return shifts * self._log_uniform(2, 8) * self._chance(0.35) + outliers * self._chance(0.35)

    def _season(self, season: int, amplitude: Floats, size: Floats) -> Floats:
        """A shape that is partly its group's, and that changes from cycle to cycle."""
        smoothness, cycles = self._uniform(0, 1.6), self.steps // season + 1
        own = self._shapes(season, 1, smoothness)[:, 0]
        peaks = self.rng.normal(0, 3, own.shape) * (self.rng.random(own.shape) < 1.2 / season)
        own += peaks * self._chance(0.4)
        share = _by_group(self._uniform(0, 1) * self._chance(0.7))
        shape = np.sqrt(share) * _by_group(own) + np.sqrt(1 - share) * self.rng.permutation(own)
        changes = self._shapes(season, cycles, smoothness * self._uniform(0, 1)).cumsum(axis=1)
        pace = self._log_uniform(0.05, 0.7) * self._chance(0.7) * (season / self.year) ** 0.17
        values = np.tile(amplitude * shape, cycles) + size * pace * changes.reshape(self.count, -1)
        growth = self._normal().cumsum(axis=1) * self._uniform(0, 0.08) / season**0.5
        return np.asarray(values[:, : self.steps] * np.exp(growth))

    def _shapes(self, season: int, cycles: int, smoothness: Floats) -> Floats:
        """[series, cycle, point of the season], with a deviation of 1."""
        spectrum = np.fft.rfft(self.rng.standard_normal((self.count, cycles, season)))
        spectrum[..., 0] = 0
        spectrum[..., 1:] /= np.arange(1, spectrum.shape[-1]) ** smoothness[..., None]
        shapes = np.fft.irfft(spectrum, season)
        return np.asarray(shapes / shapes.std(axis=(1, 2), keepdims=True))

    def _as_demand(self, values: Floats, size: Floats) -> Floats:
        """Positive, with parts that add or multiply or do something between. Some are counts."""
        limit = 1.3 / values.std(axis=1, keepdims=True)
        values = values * np.minimum(self._log_uniform(0.015, 0.35) / size, limit)
        power = self._uniform(0, 1) * self._chance(0.6) + 0.01
        values = (1 + power * (values - values.min(axis=1, keepdims=True))) ** (1 / power)
        values /= values.mean(axis=1, keepdims=True)
        shape = self._log_uniform(0.7, 30)
        rates = self._log_uniform(0.15, 30) * self.rng.gamma(shape, values / shape)
        return np.where(_by_group(self._chance(0.12)), self.rng.poisson(rates), values)

    def _normal(self) -> Floats:
        return self.rng.standard_normal((self.count, self.steps))

    def _heavy_tailed(self) -> Floats:
        return self.rng.standard_t(self._log_uniform(2.5, 30), (self.count, self.steps))

    def _events(self, chance: Floats | float) -> Flags:
        return self.rng.random((self.count, self.steps)) < chance

    def _uniform(self, low: float, high: float) -> Floats:
        """[series, 1], as are the draws below."""
        return self.rng.uniform(low, high, (self.count, 1))

    def _log_uniform(self, low: float, high: float) -> Floats:
        return np.exp(self._uniform(np.log(low), np.log(high)))

    def _chance(self, chance: float) -> Flags:
        return self._uniform(0, 1) < chance


def _by_group(values: np.ndarray) -> np.ndarray:
    """Every series gets the row of its group's first."""
    return values[::GROUP].repeat(GROUP, axis=0)


def _autoregressive(shocks: Floats, keep: Floats | float) -> Floats:
    values = shocks.T.copy()
    for step in range(1, len(values)):
        values[step] += np.ravel(keep) * values[step - 1]
    return values.T
