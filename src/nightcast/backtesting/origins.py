"""Where a rolling backtest forecasts from, and where it refits."""

import math
from dataclasses import dataclass

import numpy as np

from nightcast.arrays import Ints
from nightcast.config.backtest import Backtest
from nightcast.errors import InputError
from nightcast.features.context import FeatureContext
from nightcast.models.pipeline import shortest_history

_ORIGINS = 56
_WINDOW_ORIGINS = 28
_WINDOW_STEPS = 168
_MOST_WARM_UP_FITS = 12


@dataclass(frozen=True, eq=False)
class Origins:
    columns: Ints
    """All origins, ascending: the warm-up, then those that are scored."""
    warm_up: int
    """How many come first only to give the first scored origin errors to learn from."""
    refit_every: int
    window: int
    """How many earlier origins' errors set an origin's weights and intervals."""

    @classmethod
    def of(cls, context: FeatureContext, settings: Backtest) -> "Origins":
        horizon, end = context.panel.horizon, context.panel.end
        actuals = context.target.counts.max(axis=0)
        possible = np.arange(end - horizon, 0, -horizon)[::-1]
        possible = possible[actuals[possible] >= shortest_history(context.panel)]
        usual = max(_ORIGINS, 2 * _WINDOW_STEPS // horizon)
        usual = max(1, min(usual, end // horizon // 3, len(possible) - 1))
        usual -= usual % 2 if usual > 1 else 0
        count = settings.origins or usual
        if len(possible) <= count:
            needed = shortest_history(context.panel) + (count + 1) * horizon
            raise InputError(
                f"Too little history: {int(actuals[-1]):,} actuals, where a backtest of {count} "
                f"origins with a horizon of {horizon} needs {needed:,}. "
                "Lower `backtest.origins` or `forecast.horizon`, or bring more data."
            )
        refit_every = settings.refit_every or max(1, usual // 2)
        # Whole refits, so that a night's run and a later backtest learn from the same fits.
        wanted = max(_WINDOW_ORIGINS, _WINDOW_STEPS / horizon)
        window = refit_every * min(math.ceil(wanted / refit_every), _MOST_WARM_UP_FITS)
        earlier = possible[:-count]
        # Errors of fits on a small part of the history say little about the scored fits.
        earlier = earlier[(earlier >= possible[-count] // 2) | (earlier == earlier[-1])][-window:]
        return cls(np.concatenate([earlier, possible[-count:]]), len(earlier), refit_every, window)

    @property
    def scored(self) -> Ints:
        return self.columns[self.warm_up :]

    def refits(self) -> list[Ints]:
        """The origins that share a fit, which is made at the first of them."""
        fit = (np.arange(len(self.columns)) - self.warm_up) // self.refit_every
        return [self.columns[fit == number] for number in np.unique(fit)]
