"""Demand that is often zero, at steps that cannot be foreseen.

Its median is mostly zero and says little about its mean, so the mean starts from the recent rate.
"""

from dataclasses import dataclass, replace

import numpy as np

from nightcast.arrays import Flags, Floats, Ints
from nightcast.data.grid import DAY
from nightcast.features.context import FeatureContext
from nightcast.models.decomposition.averages import TINY, average, zero_share
from nightcast.models.distribution import LEVELS, MEDIAN

_FEWEST_ZEROS = 0.3
_RECENT_STEPS = 104
_RATE_WINDOWS = (1, 2, 4, 8)
"""In weeks of shorter steps than days, in fortnights of days, and else in sevens of steps."""
_PRIOR_MIX = np.array([0.8, 0.0, 0.2])
_USUAL_CHANCE = 0.3
_PRIOR_ERRORS = 200
_PRIOR_SALES = 5
_MOST_SUMMED = 200
_MEAN_LIKE = 0.75
"""Points that sum to this share of the demand are no medians."""


@dataclass(frozen=True, eq=False)
class IntermittentSeries:
    rows: Ints
    dispersion: Floats
    """[row]: the ratio of variance to mean."""
    sales_per_unit: Floats
    """[row]: a step is without demand with a chance of `exp(-sales_per_unit * mean)`."""
    mixing: tuple[float, ...] = (0.0, 0.0, 1.0)
    """The weights of the two `recent_rates` and of the model's own mean."""
    keeps_median: bool = True
    """False where the model's point has been their mean rather than their median."""

    @classmethod
    def of(cls, past: FeatureContext) -> "IntermittentSeries":
        panel = past.panel
        recent = panel.target[:, -max(_RECENT_STEPS, 4 * panel.seasons[-1]) :]
        rows = np.flatnonzero(_is_intermittent(recent, panel.seasons))
        recent = recent[rows]
        per_step = -np.log(np.maximum(zero_share(recent), TINY))
        return cls(rows, dispersion(recent), (per_step / (average(recent) + TINY))[:, 0])

    def fitted(
        self, point: Floats, mean: Floats, rates: Floats, actuals: Floats
    ) -> "IntermittentSeries":
        """To a model's points and means at earlier origins. Arrays are [row, origin, step]."""
        mixing = tuple(mixing_weights(rates, mean, actuals))
        is_median = point[~np.isnan(actuals)].sum() < _MEAN_LIKE * np.nansum(actuals)
        return replace(self, mixing=mixing, keeps_median=is_median)

    def for_series(self, past: FeatureContext, is_naive: bool) -> "IntermittentSeries":
        """Those among other series, with what was learned of the model on these."""
        mixing = self.mixing if len(self.rows) or is_naive else tuple(_PRIOR_MIX)
        return replace(self.of(past), mixing=mixing, keeps_median=self.keeps_median)

    def mean(self, own: Floats, rates: Floats) -> Floats:
        """From a model's `own` mean."""
        return np.asarray(rates @ self.mixing[:-1] + self.mixing[-1] * own)

    def knots(self, own: Floats, mean: Floats, is_whole: Flags, is_learned: bool) -> Floats:
        """[row, origin, step, level], from a model's `own`."""
        counts, point = count_quantiles(mean, self.dispersion[:, None, None]), own[..., MEDIAN]
        # In large units a negative binomial has too few zeros, and a lower bound would miss them.
        is_zero = np.exp(-self.sales_per_unit[:, None, None] * mean)[..., None] > LEVELS
        counts[is_zero & (LEVELS <= 0.5)] = 0
        if is_learned:
            # Learned tails alone imply far more than the mean, which sums of steps then inherit.
            whole = _around(np.rint(point), (own + counts) / 2)
        else:
            whole = _around(point, counts) if self.keeps_median else counts
        found = np.where(is_whole[..., None], whole, own)
        return np.where(is_zero & (LEVELS < 0.5), np.minimum(found, 0), found)


def recent_rates(context: FeatureContext, origins: Ints) -> Floats:
    """[series, origin, 1, 2]: the recent mean, and that of its usual sale at `_USUAL_CHANCE`.

    The second lets a mix regress to the mean: series that sold seldom of late tend to sell more.
    It is zero at steps of a day or less, whose windows hold enough values: there it adds error.
    """
    panel, index = context.panel, context.index(origins)
    unit = panel.seasons[-1] if panel.is_sub_daily else 14 if panel.frequency == "D" else 7
    windows = unit * np.array(_RATE_WINDOWS)[:, None, None, None]
    means = context.target.mean(index.series, index.origin, windows)
    overall = np.nan_to_num(context.target.mean(index.series, index.origin, index.origin))
    history, at = context.target, (index.series, index.origin)
    sale = history.sums[at] / np.maximum(history.counts[at] - history.zeros[at], 1)
    recent = np.where(np.isnan(means), overall, means).mean(axis=0)
    return np.stack([recent, _USUAL_CHANCE * sale * (panel.grid.step > DAY)], axis=-1)


def mixing_weights(rates: Floats, means: Floats, actuals: Floats) -> Floats:
    """The weights of `recent_rates` and of a model's own mean that best gave earlier actuals."""
    seen = ~np.isnan(actuals + means)
    rates = np.broadcast_to(rates, (*seen.shape, rates.shape[-1]))
    inputs, actuals = np.vstack([rates[seen].T, means[seen]]), actuals[seen]
    if not inputs.any():
        return _PRIOR_MIX
    # The variance of demand grows with its mean.
    weighted = inputs / (inputs.mean(axis=0) + 0.2 * inputs.mean())
    gram = weighted @ inputs.T
    ridge = _PRIOR_ERRORS * np.trace(gram) / len(actuals)
    mix = np.linalg.solve(gram + ridge * np.eye(len(gram)), weighted @ actuals + ridge * _PRIOR_MIX)
    return np.asarray(np.maximum(mix, 0))


def count_quantiles(mean: Floats, ratio: Floats) -> Floats:
    """[..., level] of a negative binomial with that mean and that ratio of variance to mean."""
    mean, ratio = np.broadcast_arrays(np.maximum(mean, 1e-9), ratio)
    size, chance = (mean / (ratio - 1)).ravel(), 1 / ratio.ravel()
    # Adding up the probabilities of small counts is many times faster than SciPy's search.
    found, rows = np.zeros((len(size), len(LEVELS))), np.arange(len(size))
    mass = below = chance**size
    for count in range(_MOST_SUMMED):
        is_open = ~(below >= LEVELS[-1])
        rows, mass, below = rows[is_open], mass[is_open], below[is_open]
        if not len(rows):
            break
        found[rows, np.searchsorted(LEVELS, below, side="right").clip(max=len(LEVELS) - 1)] += 1
        mass = mass * (size[rows] + count) / (count + 1) * (1 - chance[rows])
        below = below + mass
    found = found.cumsum(axis=1)
    if len(rows):
        from scipy.stats import nbinom

        found[rows] = nbinom.ppf(LEVELS, size[rows, None], chance[rows, None])
    return found.reshape(*mean.shape, len(LEVELS))


def dispersion(history: Floats) -> Floats:
    """[series]: measured on changes, so that a drifting rate does not inflate it.

    It is shrunk toward the panel's where sales are few.
    """
    total = np.nansum(history[:, 1:] + history[:, :-1], axis=1)
    own = np.nansum(np.diff(history) ** 2, axis=1) / np.maximum(total, 1)
    sales = (history > 0).sum(axis=1)
    shared = np.median(own[sales > 0]) if sales.any() else 1.0
    ratio = (sales * own + _PRIOR_SALES * shared) / (sales + _PRIOR_SALES)
    return np.asarray(np.maximum(ratio, 1.01))


def _around(median: Floats, knots: Floats) -> Floats:
    """`knots` with that median, and the others moved only as far as their order needs."""
    below, above = knots[..., :MEDIAN], knots[..., MEDIAN + 1 :]
    median = median[..., None]
    return np.concatenate([np.minimum(below, median), median, np.maximum(above, median)], axis=-1)


def _is_intermittent(history: Floats, seasons: tuple[int, ...]) -> Flags:
    """Zeros at night, or before a launch, repeat those a step or a season before, so are not."""
    zero, positive = history == 0, history > 0
    share = zero.sum(axis=1) / np.maximum((zero | positive).sum(axis=1), 1)
    found: Flags = (share > _FEWEST_ZEROS) & ~(history < 0).any(axis=1)
    for lag in (1, *seasons) if found.any() else ():
        both = ~np.isnan(history[:, lag:] + history[:, :-lag])
        switches = (both & (zero[:, lag:] != zero[:, :-lag])).sum(axis=1)
        # Independent zeros would switch twice as often as this.
        found &= switches >= np.floor(share * (1 - share) * both.sum(axis=1))
    return found
