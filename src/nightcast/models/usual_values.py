"""How a new series keeps to `data.direction`.

It is forecast from the others with those columns at their usual values. Then its own values are
applied, with the slopes of its groups.
"""

from dataclasses import dataclass, replace

import numpy as np

from nightcast.arrays import Ints
from nightcast.config.job import Job
from nightcast.data.panel import Panel
from nightcast.features.adjustment import Adjustment
from nightcast.features.directed_effects import DirectedEffects
from nightcast.models.distribution import Distribution
from nightcast.models.new_series import forecast_new_series, past_means


@dataclass(frozen=True, eq=False)
class UsualValues:
    panel: Panel
    """With each column that has a direction at its usual value over the horizon."""
    change: Adjustment
    """[series, step]: from the usual values to those that are planned."""

    @classmethod
    def of(cls, panel: Panel, job: Job) -> "UsualValues | None":
        direction = {name: way for name, way in job.data.direction.items() if name in panel.known}
        if not direction:
            return None
        is_ahead, usual, filled = np.arange(panel.times.shape[1]) >= panel.end, {}, {}
        for name in direction:
            values, means = panel.known[name], past_means(panel, job, name)[:, None]
            usual[name] = np.where(is_ahead & ~np.isnan(values), means, values)
            filled[name] = np.where(is_ahead | np.isnan(values), means, values)
        at_usual = replace(panel, known={**panel.known, **filled})
        effects = DirectedEffects.of(at_usual, direction)
        planned, base = (effects.adjustment(own)[:, panel.end :] for own in (panel, at_usual))
        change = Adjustment(planned.factor / base.factor, planned.offset - base.offset)
        return cls(replace(panel, known={**panel.known, **usual}), change)

    def removed(self, planned: Distribution, rows: Ints, steps: Ints) -> Distribution:
        """A forecast of those series and steps, moved to the usual values."""
        return replace(planned, knots=self._at(rows, steps).remove(planned.knots), stated_mean=None)

    def forecast_new(
        self, job: Job, others: Distribution, rows: Ints, steps: Ints, new: Ints
    ) -> Distribution:
        """`forecast_new_series` at the planned values, from `others` at the usual ones."""
        found = forecast_new_series(self.panel, job, others, rows, steps, new)
        return replace(found, knots=self._at(new, steps).restore(found.knots))

    def _at(self, rows: Ints, steps: Ints) -> Adjustment:
        return self.change[np.repeat(rows, len(steps)), np.tile(steps, len(rows)), None]
