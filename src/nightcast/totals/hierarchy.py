"""Forecast the groups of `forecast.totals` themselves, and reconcile the series with them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from nightcast.arrays import Floats, Ints
from nightcast.config.job import Job
from nightcast.config.model import ModelSpec
from nightcast.data.panel import Panel
from nightcast.data.remembered import HorizonValues
from nightcast.features.context import FeatureContext
from nightcast.models.distribution import Distribution
from nightcast.models.pipeline import Pipeline
from nightcast.totals.group_history import GroupHistory, GroupSums, follows_calendar, group_means
from nightcast.totals.reconciliation import MinTrace


@dataclass(frozen=True, eq=False)
class Hierarchy:
    members: sparse.csr_array
    """[group, series]: 1 for a series of the group that has begun and not ended."""
    context: FeatureContext
    """Of the panel of the groups' sums."""

    @classmethod
    def of(cls, panel: Panel, job: Job) -> "Hierarchy | None":
        """None where `GroupHistory.of` is."""
        history = GroupHistory.of(panel, job)
        return cls.of_sums(history, [history.sums(panel)], job) if history else None

    @classmethod
    def of_sums(cls, history: GroupHistory, parts: Iterable[GroupSums], job: Job) -> "Hierarchy":
        context = FeatureContext.of(history.panel(parts), job.data.country)
        return cls(history.groups.members, context)

    def fit(self, origin: int, seed: int) -> list[Pipeline]:
        """The mean of these models forecasts the groups, whatever model forecasts the series."""
        past = self.context.known_at(origin)
        names = ("hybrid",) if follows_calendar(past.panel) else ("ets", "theta")
        return [Pipeline(ModelSpec(name=name, model=name), seed).fit(past) for name in names]

    def of_groups(self, values: HorizonValues) -> HorizonValues:
        """From the series' known values to the groups'."""
        names = values.keys() & self.context.panel.known.keys()
        return {name: group_means(self.members, values[name]) for name in names}

    def reconciler(self, totals: Floats, series: Distribution, actuals: Floats) -> MinTrace | None:
        """From earlier origins. `series` has the rows of `actuals`: [series, origin, step]."""
        means, deviations, *_ = moments_of(series, actuals.shape)
        return MinTrace.fit(self.members, totals, means, deviations, actuals)

    def reconciled(
        self, reconciler: MinTrace, totals: Floats, series: Distribution
    ) -> Distribution:
        """One origin's forecast of the series, moved toward that of their groups: [group, step]."""
        moments = moments_of(series, (-1, totals.shape[1]))
        return series.with_mean(self.reconciled_means(reconciler, totals, moments).ravel())

    def reconciled_means(self, reconciler: MinTrace, totals: Floats, moments: Floats) -> Floats:
        """[series, step], from `moments_of` one origin's forecast."""
        means, deviations, floor, ceiling = moments
        moved = reconciler.reconcile(self.members, totals, means, deviations)
        return np.asarray(np.clip(moved, floor, ceiling))


def forecast_groups(models: list[Pipeline], context: FeatureContext, origins: Ints) -> Floats:
    """[group, origin, step], by what `Hierarchy.fit` gave."""
    return np.asarray(np.mean([model.predict(context, origins) for model in models], axis=0))


def moments_of(series: Distribution, shape: tuple[int, ...]) -> Floats:
    """[4, *shape]: the means, standard deviations, floors and ceilings that reconciling needs."""
    found = np.array([series.mean, series.moments[1], series.floor, series.ceiling])
    return found.reshape(4, *shape)
