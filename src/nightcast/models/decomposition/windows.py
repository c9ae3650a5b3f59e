"""The history before each origin, decomposed on its own so that it cannot see a later actual."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from nightcast.arrays import Floats, Ints
from nightcast.data.panel import Panel
from nightcast.features.history import value_at
from nightcast.models.decomposition.averages import (
    average,
    by_cycle,
    decay,
    empty_steps,
    group_mean,
    median,
    moving_average,
    zero_filled,
    zero_share,
)
from nightcast.models.decomposition.cleaning import since_launch, without_outliers
from nightcast.models.decomposition.effects import KnownTerm, known_effects
from nightcast.models.decomposition.groups import calendar_groups, static_groups
from nightcast.models.decomposition.seasonal import seasonal_shape

_BATCH_CELLS = 150_000
_KNEES = (0.005, 0.08, 0.6, 3.0)
_KNEE_EVIDENCE = 4.0
MANY_ZEROS = 0.2
_LARGEST_COMPRESSED = 14
_LEAST_PRECISION = 0.02


@dataclass(frozen=True, eq=False)
class Decomposition:
    """Arrays are [series, origin, time]. The window ends just before the origin.

    Values are divided by `size`. Effects add up on the compressed scale, `arcsinh(value / knee)`:
    about the logarithm under a small knee, and about linear under a large one.
    """

    rows: Ints
    origins: Ints
    groups: Ints
    size: Floats
    knee: Floats
    actual: Floats
    """Over the window. Zeros before a launch are gaps."""
    adjusted: Floats
    """Over the window, compressed, without `seasonal`, `known` and single outliers."""
    precision: Floats
    """Over the window, from 0 to 1: how much each step says about the level."""
    seasonal: Floats
    """Over the window and the horizon, as is `known`."""
    known: Floats

    @classmethod
    def of(
        cls, panel: Panel, rows: Ints, origins: Ints, terms: tuple[KnownTerm, ...]
    ) -> "Decomposition":
        length, shortest = window_length(panel.seasons), panel.seasons[0]
        columns = origins[:, None] + np.arange(-length, panel.horizon)
        groups, subgroups = calendar_groups(panel, rows), static_groups(panel, rows)
        actual = since_launch(_window(panel.target, rows, columns[:, :length]))
        size = average(np.abs(actual))
        actual = actual / np.where(size > 0, size, 1)
        knee = _knee(actual, shortest, groups)
        adjusted = np.arcsinh(actual / knee)
        known: Floats = np.zeros((len(rows), *columns.shape))
        seasonal = np.zeros_like(known)
        if terms:
            values = [term.values(panel, rows, np.maximum(columns, 0)) for term in terms]
            stacked = np.stack(np.broadcast_arrays(*values), axis=2)
            known = known_effects(adjusted, stacked, shortest, groups, subgroups.values())
            adjusted = adjusted - known[..., :length]
        for season in (season for season in panel.seasons if season > 1):
            shape = _shape(adjusted, season, groups, subgroups.values())
            shape = shape[..., np.arange(columns.shape[1]) % season]
            adjusted, seasonal = adjusted - shape[..., :length], seasonal + shape
        # Among many zeros every sale would pass for noise, and the level would come out too low.
        sparse = zero_share(actual) > MANY_ZEROS
        adjusted = np.where(sparse, adjusted, without_outliers(adjusted))
        precision = np.where(
            sparse, 1, _precision(adjusted, seasonal[..., :length], shortest, groups)
        )
        return cls(
            rows,
            origins,
            groups,
            size,
            knee,
            actual,
            adjusted,
            precision,
            seasonal,
            known,
        )

    @property
    def length(self) -> int:
        return int(self.actual.shape[-1])

    @property
    def horizon(self) -> int:
        return int(self.seasonal.shape[-1]) - self.length

    def compress(self, values: Floats) -> Floats:
        return np.asarray(np.arcsinh(values / self.knee))

    def expand(self, compressed: Floats) -> Floats:
        bounded = np.clip(compressed, -_LARGEST_COMPRESSED, _LARGEST_COMPRESSED)
        return np.asarray(np.sinh(bounded) * self.knee)

    def recompose(self, adjusted: Floats) -> Floats:
        """A forecast of the expanded `adjusted`, with the effects put back."""
        return self.expand(
            self.compress(adjusted) + (self.seasonal + self.known)[..., self.length :]
        )


def decompose(
    panel: Panel, rows: Ints, origins: Ints, terms: tuple[KnownTerm, ...]
) -> Iterator[Decomposition]:
    """A few origins at a time, so that memory does not grow with their number."""
    step = max(_BATCH_CELLS // (len(rows) * window_length(panel.seasons)), 1)
    for first in range(0, len(origins), step):
        yield Decomposition.of(panel, rows, origins[first : first + step], terms)


def window_length(seasons: tuple[int, ...]) -> int:
    """Whole cycles of the longest season: 40 years, 10 years of months, 4 of weeks, 16 weeks."""
    season = seasons[-1]
    if season in (5, 6, 7):
        return 16 * season
    return season * max(min(10, 200 // season), 4, -(-40 // season))


def _window(target: Floats, rows: Ints, columns: Ints) -> Floats:
    """Where a gap is longer than the window, the latest value stands at the window's start."""
    values = value_at(target, rows[:, None, None], columns)
    for row, origin in np.argwhere(np.isnan(values).all(axis=-1) & (columns[:, 0] > 0)):
        earlier = target[rows[row], : columns[origin, 0]]
        if len(present := earlier[~np.isnan(earlier)]):
            values[row, origin, 0] = present[-1]
    return values


def _knee(actual: Floats, season: int, groups: Ints) -> Floats:
    """Between multiplicative and additive: the scale on which the season repeats most exactly.

    Ratios mean little among zeros and negatives, so those series are always additive.
    """
    half_life = (actual.shape[-1] - 1 - (season if season > 1 else 0)) / 2
    actual = actual[..., min(empty_steps(actual), actual.shape[-1] - season - 2) :]
    losses = []
    for knee in _KNEES:
        changes = np.diff(np.arcsinh(actual / knee))
        changes = changes[..., season:] - changes[..., :-season] if season > 1 else changes
        count = changes.shape[-1]
        recency = ~np.isnan(changes) * decay(count, half_life)
        log_jacobian = average(np.log(actual[..., -count:] ** 2 + knee**2) / 2, recency)
        # Square roots, so that one jump of the level does not decide.
        losses.append(2 * np.log(average(np.sqrt(np.abs(changes)), recency) + 1e-3) + log_jacobian)
    excess = np.concatenate(losses, axis=-1)
    excess -= excess.min(axis=-1, keepdims=True)
    evidence = _KNEE_EVIDENCE * np.sqrt((~np.isnan(changes)).sum(axis=-1, keepdims=True))
    shares = softmax(-evidence * (excess + group_mean(excess, groups)), axis=-1)
    zeros = zero_share(actual)
    additive = (zeros > MANY_ZEROS) | (actual < 0).any(axis=-1, keepdims=True)
    best = np.exp(shares @ np.log(_KNEES))[..., None]
    return np.where(additive, _KNEES[-1] / (1.01 - zeros), best)


def _shape(values: Floats, season: int, groups: Ints, subgroups: Iterable[Ints]) -> Floats:
    """In two passes, since near the window's ends the first trend still holds some season."""
    # Well under one cycle, a series' own season cannot be told from its level.
    values = np.where(
        (~np.isnan(values)).sum(axis=-1, keepdims=True) < 0.7 * season, np.nan, values
    )
    count, values = values.shape[-1] // season, values[..., empty_steps(values, season) :]
    cycles = by_cycle(values - moving_average(values, season), season)
    rough = np.tile(zero_filled(median(cycles, axis=2))[:, :, 0], cycles.shape[2])
    return seasonal_shape(
        values - moving_average(values - rough, season), season, groups, subgroups, count
    )


def _precision(adjusted: Floats, seasonal: Floats, season: int, groups: Ints) -> Floats:
    """Low at points of the season that are noisier than the rest, or far below its peak."""
    errors = by_cycle(np.abs(adjusted - moving_average(adjusted, max(season, 5))), season)
    count = (~np.isnan(errors)).sum(axis=2)
    noise = zero_filled(median(errors, axis=2))[:, :, 0]
    noise = noise / (median(noise) + 1e-6)
    # Two cycles of ordinary noise are added, for a series that has few.
    noise = (count * (noise + group_mean(noise, groups)) / 2 + 2) / (count + 2)
    steady = np.tile(np.clip(noise**-2, _LEAST_PRECISION, 1), errors.shape[2])
    trough = np.minimum(seasonal - seasonal.max(axis=-1, keepdims=True) / 2, 0)
    return np.asarray(steady * np.exp(trough))
