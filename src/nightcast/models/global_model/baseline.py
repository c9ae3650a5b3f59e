"""The forecast that a global model corrects, and the units in which it does so."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nightcast.arrays import Flags, Floats, Ints
from nightcast.features.context import FeatureContext
from nightcast.models.decomposition.averages import average, decay, zero_filled, zero_share
from nightcast.models.decomposition.effects import KnownTerm
from nightcast.models.decomposition.windows import Decomposition, decompose
from nightcast.models.ets import ETS
from nightcast.models.global_model.earlier_dates import EarlierDates, recurring
from nightcast.models.theta import Theta

_INTERMITTENT = 0.4
_MOST_GROWTH = 3
_FIRST_CYCLE_WEIGHT = 0.1


@dataclass(frozen=True, eq=False)
class Baseline:
    """Arrays are [series, origin, time or step], on the compressed scale of `parts`.

    An error is a difference from `forecast` divided by `noise`, so all series' errors are alike.
    """

    context: FeatureContext
    parts: Decomposition

    @cached_property
    def members(self) -> dict[str, Floats]:
        models = {"ets": ETS, "theta": Theta}
        return {name: self.parts.compress(m.forecast(self.parts)) for name, m in models.items()}

    @cached_property
    def earlier_dates(self) -> EarlierDates | None:
        daily = self.context.panel.frequency == "D"
        return EarlierDates(self.context, self.parts) if daily else None

    @cached_property
    def intermittent(self) -> Flags:
        return zero_share(self.parts.actual) >= _INTERMITTENT

    @cached_property
    def forecast(self) -> Floats:
        """The members' mean; or zero, which a learner could not hit exactly from anywhere else."""
        forecast = np.mean(list(self.members.values()), axis=0)
        if self.earlier_dates:
            # A learner is held back from corrections as large as these can be.
            forecast += recurring(self.earlier_dates.monthly, self.noise)
        return np.where(self.intermittent, 0, forecast)

    @cached_property
    def history(self) -> Floats:
        return self.parts.compress(self.parts.actual)

    @cached_property
    def count(self) -> Ints:
        """Actuals in the window."""
        return np.asarray((~np.isnan(self.history)).sum(axis=-1, keepdims=True))

    @cached_property
    def noise(self) -> Floats:
        """The usual change from step to step and from season to season; more on few actuals."""
        parts, season = self.parts, self.context.panel.seasons[0]
        values = self.history - parts.known[..., : parts.length]
        changes = np.diff(parts.adjusted), values[..., season:] - values[..., :-season]
        step, cycle = (average(np.abs(c), decay(c.shape[-1], parts.length / 4)) for c in changes)
        cycle = np.where(cycle > 0, cycle, step)
        return np.asarray((step + cycle) / 2 + 1e-4 + 0.3 / (1 + self.count**2))

    @cached_property
    def columns(self) -> Ints:
        return self.context.panel.steps(self.parts.origins)

    def errors(self) -> Floats:
        """NaN where the context holds no actual, or the window nothing to scale it by."""
        parts, panel = self.parts, self.context.panel
        actual = panel.target[parts.rows[:, None, None], np.minimum(self.columns, panel.end - 1)]
        size = np.where((self.columns < panel.end) & (parts.size > 0), parts.size, np.nan)
        return np.asarray((parts.compress(actual / size) - self.forecast) / self.noise)

    def weights(self) -> Floats:
        """What an error of 1 costs, relative to the series' usual error in the target's units.

        Errors in a series' first cycle count little once it has a season: they hold the season
        itself, and a learner would add it a second time.
        """
        parts, season = self.parts, self.context.panel.seasons[-1]
        usual = average(np.cosh(self.history), decay(parts.length, parts.length / 4))
        weights = np.clip(np.cosh(self.forecast) / np.maximum(usual, 1), 0.1, 4)
        seasoned = self.context.target.counts[parts.rows, -1, None, None] >= season
        first_cycle = self.count + np.arange(parts.horizon) < season
        return np.where(seasoned & first_cycle, _FIRST_CYCLE_WEIGHT * weights, weights)

    def corrected(self, errors: Floats) -> Floats:
        """Forecasts in the target's units, from errors as [..., series, origin, step].

        Expanding is exponential, so they are held within reach of the window and the baseline.
        """
        parts = self.parts
        largest = np.abs(zero_filled(parts.actual)).max(axis=-1, keepdims=True)
        limit = _MOST_GROWTH * np.maximum(largest, np.abs(parts.expand(self.forecast)))
        return (
            np.clip(parts.expand(self.forecast + errors * self.noise), -limit, limit) * parts.size
        )


def corrected_knots(
    context: FeatureContext,
    origins: Ints,
    terms: tuple[KnownTerm, ...],
    errors_of: Callable[[Baseline], Floats],
) -> Floats:
    """[series, origin, step, level]. `errors_of` gives [level, series, origin, step]."""
    batches = decompose(context.panel, np.arange(len(context.panel.series)), origins, terms)
    baselines = (Baseline(context, parts) for parts in batches)
    forecasts = [baseline.corrected(errors_of(baseline)) for baseline in baselines]
    return np.moveaxis(np.concatenate(forecasts, axis=2), 0, -1)
