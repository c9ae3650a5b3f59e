"""Forecast the groups of `forecast.totals` themselves, and reconcile the series with them."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from nightcast.arrays import Floats, Ints
from nightcast.config.job import Job
from nightcast.config.model import ModelSpec
from nightcast.data.grid import DAY
from nightcast.data.panel import Panel
from nightcast.features.context import FeatureContext
from nightcast.models.distribution import Distribution
from nightcast.models.pipeline import Pipeline
from nightcast.totals.groups import Groups
from nightcast.totals.reconciliation import MinTrace

_RECENT_STEPS = 8
_MOST_HYBRID_GROUPS = 100
"""`hybrid` costs by the series. The smaller groups add little to what their series show."""


@dataclass(frozen=True, eq=False)
class Hierarchy:
    members: sparse.csr_array
    """[group, series]: 1 for a series of the group that has begun and not ended."""
    context: FeatureContext
    """Of the panel of the groups' sums."""

    @classmethod
    def of(cls, panel: Panel, job: Job) -> "Hierarchy | None":
        """None for a job without totals, and where sums of actuals would mean nothing."""
        is_additive = job.data.kind == "amount" and len(panel.times) == 1
        if not (job.forecast.totals and is_additive and len(panel.series) > 1):
            return None
        if job.data.direction:  # Reconciling could move a series against its column.
            return None
        groups = Groups.of(panel.attributes, len(panel.series), job.forecast.totals)
        if _follows_the_calendar(panel):
            groups = groups.largest(_MOST_HYBRID_GROUPS)
        active = panel.active & ~np.isnan(panel.target).all(axis=1)
        groups = replace(groups, members=groups.members.multiply(1.0 * active[None]).tocsr())
        return cls(groups.members, FeatureContext.of(_summed(panel, groups), job.data.country))

    def fit(self, origin: int, seed: int) -> list[Pipeline]:
        """The mean of these models forecasts the groups, whatever model forecasts the series."""
        past = self.context.known_at(origin)
        names = ("hybrid",) if _follows_the_calendar(past.panel) else ("ets", "theta")
        return [Pipeline(ModelSpec(name=name, model=name), seed).fit(past) for name in names]

    def predict(self, models: list[Pipeline], origins: Ints) -> Floats:
        """[group, origin, step]."""
        context = self.context.known_at(origins[-1])
        return np.asarray(np.mean([model.predict(context, origins) for model in models], axis=0))

    def reconciler(self, totals: Floats, series: Distribution, actuals: Floats) -> MinTrace | None:
        """From earlier origins. `series` has the rows of `actuals`: [series, origin, step]."""
        means, deviations = (own.reshape(actuals.shape) for own in (series.mean, series.moments[1]))
        return MinTrace.fit(self.members, totals, means, deviations, actuals)

    def reconciled(
        self, reconciler: MinTrace, totals: Floats, series: Distribution
    ) -> Distribution:
        """One origin's forecast of the series, moved toward that of their groups: [group, step]."""
        shape = -1, totals.shape[1]
        means, deviations = (own.reshape(shape) for own in (series.mean, series.moments[1]))
        moved = reconciler.reconcile(self.members, totals, means, deviations).ravel()
        return series.with_mean(np.clip(moved, series.floor, series.ceiling))


def _follows_the_calendar(panel: Panel) -> bool:
    """At steps of a day or less, ETS and Theta take a holiday for a new level."""
    return bool(panel.grid.step <= DAY)


def _summed(panel: Panel, groups: Groups) -> Panel:
    """A series' gap counts as its recent mean, so that it does not look like a fall in the sum."""
    members = groups.members
    history = FeatureContext.of(replace(panel, known={}, observed={})).target
    series, column = np.nonzero(np.isnan(panel.target))
    filled = panel.target.copy()
    recent = history.mean(series, column, _RECENT_STEPS)
    filled[series, column] = np.where(np.isnan(recent), history.memory(series, column), recent)
    has_actual = members @ (1.0 * ~np.isnan(panel.target)) > 0

    def mean_of(values: Floats) -> Floats:
        if len(values) == 1:
            return values
        counts = members @ (1.0 * ~np.isnan(values))
        return np.asarray(members @ np.nan_to_num(values) / np.where(counts > 0, counts, np.nan))

    known = {n: v for n, v in panel.known.items() if n not in panel.categories or len(v) == 1}
    return replace(
        panel,
        series=groups.names,
        target=np.where(has_actual, members @ np.nan_to_num(filled), np.nan),
        known={name: mean_of(values) for name, values in known.items()},
        observed={},
        attributes={},
        ended=frozenset(),
        parts=(),
    )
