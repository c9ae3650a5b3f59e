"""Where a rolling backtest forecasts from, and where it refits."""

import math
from dataclasses import dataclass, replace

import numpy as np

from nightcast.arrays import Ints
from nightcast.config.backtest import Backtest
from nightcast.data.issuing import past_issues
from nightcast.errors import InputError
from nightcast.features.context import FeatureContext
from nightcast.models.pipeline import shortest_history

_ORIGINS = 56
_WINDOW_ORIGINS = 28
_WINDOW_STEPS = 168
_ENOUGH_ERRORS, _FEWEST_WINDOW_ORIGINS = 100_000, 8
"""So many errors need no longer window. One origin's share their causes, so it takes several."""
_FEWEST_WARM_UP_FITS, _MOST_WARM_UP_FITS = 3, 12


@dataclass(frozen=True, eq=False)
class Origins:
    columns: Ints
    """All origins, ascending: the warm-up, then those that are scored."""
    warm_up: int
    """How many come first only to give the first scored origin errors to learn from."""
    refit_every: int
    window: int
    """How many earlier origins' errors set an origin's weights and intervals."""
    horizon: int
    pending: Ints
    """The origins after those, up to the panel's own, whose actuals have not all arrived."""
    spacing: int
    """The usual steps from one origin to the next."""

    @classmethod
    def of(
        cls, context: FeatureContext, settings: Backtest, most_rows: int | None = None
    ) -> "Origins":
        """`most_rows` lowers the default number of origins, but not below what a test needs."""
        panel, issues = context.panel, past_issues(context.panel)[0]
        horizon, end = panel.horizon, panel.end
        spacing = int(np.median(np.diff(issues))) if len(issues) > 1 else horizon
        actuals = context.target.counts.max(axis=0)
        pending = issues[issues + horizon > end]
        possible = issues[(issues > 0) & (issues + horizon <= end)]
        possible = possible[actuals[possible] >= shortest_history(panel)]
        # A long gap or exclusion would otherwise leave nothing to score or to calibrate on.
        arrived = context.target.counts.sum(axis=0)
        possible = possible[arrived[possible + horizon] > arrived[possible + panel.gaps(possible)]]
        # With a gap, the errors of the origins just before one are not known at it.
        lag, steps = len(pending) - 1, panel.delivery.steps if panel.delivery else horizon
        usual = max(_ORIGINS, 2 * _WINDOW_STEPS // steps)
        if most_rows:
            usual = min(
                usual, max(most_rows // (len(panel.series) * steps), _FEWEST_WINDOW_ORIGINS)
            )
        usual = max(1, min(usual, end // spacing // 3, len(possible) - 1 - lag))
        usual -= usual % 2 if usual > 1 else 0
        count = settings.origins or usual
        if len(possible) <= count + lag:
            needed = shortest_history(panel) + (count + lag) * spacing + horizon
            gap = f", with its gap of {panel.gap}," if panel.gap else ""
            raise InputError(
                f"Too little history: {int(actuals[-1]):,} actuals, where a backtest of {count} "
                f"origins with a horizon of {horizon}{gap} needs {needed:,}. "
                "Lower `backtest.origins` or `forecast.horizon`, or bring more data."
            )
        refit_every = settings.refit_every or max(1, usual // 2)
        # Whole refits, so that a night's run and a later backtest learn from the same fits.
        wanted = max(_WINDOW_ORIGINS, _WINDOW_STEPS / steps)
        enough = max(_ENOUGH_ERRORS / (len(panel.series) * steps), _FEWEST_WINDOW_ORIGINS)
        fits = math.ceil(min(wanted, enough) / refit_every)
        window = refit_every * min(fits, _most_fits(len(panel.series)))
        if 2 * lag > window:
            window += refit_every * (lag // refit_every)
        earlier = possible[:-count]
        # Errors of fits on a small part of the history say little about the scored fits.
        earlier = earlier[(earlier >= possible[-count] // 2) | (earlier >= earlier[-1 - lag])]
        columns = np.concatenate([earlier[-window:], possible[-count:]])
        return cls(columns, len(columns) - count, refit_every, window, horizon, pending, spacing)

    @property
    def scored(self) -> Ints:
        return self.columns[self.warm_up :]

    @property
    def tonight(self) -> int:
        """The position of the panel's own origin, counted on through the pending ones."""
        return len(self.columns) + len(self.pending) - 1

    def column(self, at: int) -> int:
        """Of the origin at that position, which may be a pending one."""
        return int(np.append(self.columns, self.pending)[at])

    def before(self, at: int) -> slice:
        """The origins that calibrate the one at that position: those whose actuals it has."""
        known = np.searchsorted(self.columns + self.horizon, self.column(at), side="right")
        return slice(max(at - self.window, 0), int(known))

    def is_refit(self, at: int) -> bool:
        return self._since_refit(at) % self.refit_every == 0

    def _since_refit(self, at: int) -> int:
        """Refits are in step with tonight's, whose calibration a later backtest then repeats."""
        return at - self.warm_up - (len(self.pending) - 1)

    def refits(self) -> list[Ints]:
        """The origins that share a fit, which is made at the first of them."""
        fit = (self._since_refit(0) + np.arange(len(self.columns))) // self.refit_every
        return [self.columns[fit == number] for number in np.unique(fit)]

    def last(self, count: int) -> "Origins":
        """Up to that many of the scored origins, with no warm-up."""
        return replace(self, columns=self.scored[-count:], warm_up=0)

    def moved(self, steps: int) -> "Origins":
        return replace(self, columns=self.columns + steps, pending=self.pending + steps)


def _most_fits(series: int) -> int:
    """Of the warm-up. Many series give enough errors from few origins, and their fits cost more."""
    return max(round(_MOST_WARM_UP_FITS / float(series) ** 0.25), _FEWEST_WARM_UP_FITS)
