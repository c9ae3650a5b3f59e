"""The ways in which two steps of a series can be alike. The model learns a weight for each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from nightcast.arrays import Floats, Ints
from nightcast.data.panel import Panel, pick
from nightcast.features.context import FeatureContext
from nightcast.models.decomposition.averages import TINY, average, zero_filled

_MOST_STEPS, _MOST_CYCLES, _FEWEST_STEPS = 672, 12, 48
_LEVEL_SCALES = (1 / 300, 1 / 50, 1 / 8)
"""As shares of the window."""
_SHARP, _BROAD = 0.35, 6.0
"""In steps: how far apart two points of a season are still alike."""
_YEAR_DAYS, _YEAR_WIDTHS = 364, (1.5, 10)


@dataclass(frozen=True, eq=False)
class Kernel:
    by_lag: Floats
    factor: Floats | None = None
    """[step, past step], which multiplies it."""

    def matrix(self, lags: Ints) -> Floats:
        matrix = self.by_lag.astype(np.float32)[lags]
        return matrix if self.factor is None else matrix * self.factor


@dataclass(frozen=True, eq=False)
class KernelWindow:
    """One series' latest steps that have an actual, followed by those of the horizon."""

    actual: Floats
    lags: Ints
    """[step, past step]."""
    kernels: list[Kernel]

    @classmethod
    def of(
        cls, context: FeatureContext, row: int, origin: int, names: Sequence[str]
    ) -> "KernelWindow":
        panel = context.panel
        past = np.flatnonzero(~np.isnan(panel.target[row, :origin]))[-_window_length(panel) :]
        columns, count = np.append(past, origin + np.arange(panel.horizon)), len(past)
        lags, cells = np.abs(columns[:, None] - past), (np.array(row), columns)
        lag = np.arange(lags.max(initial=0) + 1.0)
        off = pick(context.calendar["day_off"], *cells)
        known = [_inputs(pick(panel.known[n], *cells), count, n in panel.categories) for n in names]
        kernels = [
            *_of_time(panel, lag),
            Kernel(_time_of_day(panel, lag) * _lasting(panel, lag), off[:, None] == off[:count]),
            *_of_known(panel, lag, known, count),
        ]
        return cls(panel.target[row, past], lags, kernels)

    def covariance(self, weights: Floats) -> Floats:
        """[step, past step]. The kernels of time alone are summed first, which is cheaper."""
        pairs = list(zip(weights, self.kernels, strict=True))
        of_time = np.sum([w * kernel.by_lag for w, kernel in pairs if kernel.factor is None], 0)
        others = (w * kernel.matrix(self.lags) for w, kernel in pairs if kernel.factor is not None)
        return np.asarray(sum(others, Kernel(of_time).matrix(self.lags)))


def _window_length(panel: Panel) -> int:
    season = _YEAR_DAYS if panel.frequency == "D" else panel.seasons[-1]
    return int(np.clip(_MOST_CYCLES * season, _FEWEST_STEPS, _MOST_STEPS))


def _of_time(panel: Panel, lag: Floats) -> Iterator[Kernel]:
    """Noise, a rough and a smooth level at several speeds, and seasons that change slowly."""
    lasting, first = _lasting(panel, lag), panel.seasons[0]
    yield from (Kernel(1.0 * (lag == 0)), Kernel(lasting))
    for distance in (lag / _window_length(panel) / scale for scale in _LEVEL_SCALES):
        yield from (Kernel(np.exp(-distance)), Kernel((1 + distance) * np.exp(-distance)))
    for season in (season for season in panel.seasons if season > 1):
        for width in _SHARP, min(season / 4, _BROAD):
            yield Kernel(_periodic(lag, season, width) * lasting)
    # The shape of the last few cycles.
    width = first / 8 if panel.is_sub_daily else _SHARP
    yield Kernel(_periodic(lag, first, width) * np.exp(-lag / first / 3))
    if panel.frequency == "D":
        yield from (Kernel(_periodic(lag, _YEAR_DAYS, width)) for width in _YEAR_WIDTHS)


def _of_known(panel: Panel, lag: Floats, known: list[Floats], past: int) -> Iterator[Kernel]:
    """A drifting linear effect of each column, and a smooth function of them all."""
    drifting = 0.8 + 0.2 * np.exp(-6 * lag / _window_length(panel))
    yield from (Kernel(drifting, (own @ own[:past].T).astype(np.float32)) for own in known)
    if known:
        inputs, lasting = np.hstack(known), _lasting(panel, lag)
        distances = cdist(inputs, inputs[:past], "sqeuclidean") / len(known)
        alike = np.exp(-distances / 2, dtype=np.float32)
        yield from (Kernel(lasting, alike), Kernel(_time_of_day(panel, lag) * lasting, alike))


def _inputs(values: Floats, past: int, is_label: bool) -> Floats:
    """[step, input]: a known column, standardised, or a flag for each of its past labels."""
    if is_label:
        return np.asarray(values[:, None] == np.unique(values[:past]), float)
    centred = zero_filled(values - average(values[:past]))
    deviation = np.sqrt(average(centred[:past] ** 2))
    scaled = centred / np.where(
        deviation > TINY * average(np.abs(values[:past])), deviation, np.inf
    )
    return np.asarray(np.clip(scaled, -4, 4)[:, None])


def _lasting(panel: Panel, lag: Floats) -> Floats:
    return np.exp(-lag / _window_length(panel) / 2)


def _time_of_day(panel: Panel, lag: Floats) -> Floats | float:
    day = panel.seasons[0]
    return _periodic(lag, day, day / 4) if panel.is_sub_daily else 1.0


def _periodic(lag: Floats, season: int, width: float) -> Floats:
    return np.asarray(np.exp(-np.abs(np.sin(np.pi * lag / season)) * season / np.pi / width))
