"""The fit of a large job: models and a calibration from its sample, applied to each partition."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from nightcast.arrays import Flags, Floats, Ints
from nightcast.backtesting.calibration import Calibration
from nightcast.backtesting.shared_fits import SharedFits, fit_shared
from nightcast.config.job import Job
from nightcast.data.panel import Panel
from nightcast.data.restore import partitions_of, sample_of, with_history
from nightcast.features.context import FeatureContext
from nightcast.fitted import ForecastPart, PanelFit
from nightcast.models.ensemble import Ensemble, GroupFits, fit_groups, series_groups
from nightcast.models.pipeline import Pipeline
from nightcast.models.stored_distribution import StoredDistribution
from nightcast.scratch import ScratchFolder
from nightcast.totals.group_history import GroupHistory, GroupSums
from nightcast.totals.hierarchy import Hierarchy, forecast_groups, moments_of
from nightcast.totals.reconciliation import MinTrace
from nightcast.workers import map_partitions, one_thread_each


@dataclass(frozen=True, eq=False)
class PartitionFit:
    rows: Ints
    steps: int
    """Of its history at the fit."""
    own: dict[str, GroupFits]
    """The members that cannot be shared, by the key of their spec."""


@dataclass(frozen=True, eq=False)
class PartitionMoments:
    """What reconciling needs of a partition."""

    rows: Ints
    moments: Floats
    """`moments_of` its forecast."""
    sums: GroupSums


@dataclass(frozen=True, eq=False)
class PartitionedFit:
    """What a shared model learns of single series is cheap, so it is learned again to predict."""

    shared: SharedFits
    calibration: Calibration
    partitions: list[PartitionFit]
    end: int

    @classmethod
    def of(cls, panel: Panel, calibration: Calibration, job: Job) -> "PartitionedFit":
        shared = fit_shared(calibration.members, sample_of(panel, job.backtest.series), job)
        parts = [PartitionFit(r, int(panel.lengths[r].max()), {}) for r in partitions_of(panel)]
        fit = cls(shared, calibration, [], panel.end)
        if any(member.key not in shared for member in calibration.members):
            items = ((part, panel.take(part.rows)) for part in parts)
            each = map_partitions(
                cls._fit, items, job.compute, "Partitions fitted", fit, job, count=len(parts)
            )
            return replace(fit, partitions=list(each))
        return replace(fit, partitions=parts)

    def predict(
        self, panel: Panel, job: Job, wanted: Flags, folder: ScratchFolder | None
    ) -> Iterator[ForecastPart]:
        """As `PanelFit.predict`. Only reconciling needs the partitions that are not `wanted`."""
        groups = self.calibration.reconciler and GroupHistory.of(panel, job, partitioned=True)
        parts = [part for part in self.partitions if groups or wanted[part.rows].any()]
        items = ((part, panel.take(part.rows), wanted[part.rows]) for part in parts)
        shared, predict = (replace(self, partitions=[]), job, folder, groups), type(self)._predict
        each = map_partitions(
            predict, items, job.compute, "Partitions forecast", *shared, count=len(parts)
        )
        return self._reconciled(each, groups, panel, job) if groups else (own for own, _ in each)

    def model_for(self, panel: Panel, job: Job) -> tuple[Ensemble, FeatureContext]:
        """Of the partition with the most series."""
        part = max(self.partitions, key=lambda part: len(part.rows))
        fit, context = self._completed(part, panel.take(part.rows), job)
        return fit.model, context

    def _fit(self, job: Job, item: tuple[PartitionFit, Panel]) -> PartitionFit:
        part, context = item[0], self._context(*item, job)
        groups = series_groups(len(part.rows), job.compute.series_per_group)
        own = {
            member.key: fit_groups(member, context, job.seed, groups)
            for member in self.calibration.members
            if member.key not in self.shared
        }
        return replace(part, own=own)

    def _predict(
        self,
        job: Job,
        folder: ScratchFolder | None,
        groups: GroupHistory | None,
        item: tuple[PartitionFit, Panel, Flags],
    ) -> tuple[ForecastPart, PartitionMoments | None]:
        part, recent, wanted = item
        fit, context = self._completed(part, recent, job)
        found = fit.part(whole := fit.distribution(context, job), wanted)
        if folder:
            stored = StoredDistribution.of(found.distribution.take(slice(None)), folder)
            found = replace(found, distribution=stored)
        found = replace(found, series=part.rows[found.series])
        if groups is None:
            return found, None
        sums = groups.sums(context.panel, part.rows)
        return found, PartitionMoments(part.rows, moments_of(whole, wanted.shape), sums)

    def _reconciled(
        self,
        each: Iterator[tuple[ForecastPart, Any]],
        groups: GroupHistory,
        panel: Panel,
        job: Job,
    ) -> Iterator[ForecastPart]:
        """The groups' models are cheap too, so they are also fitted here, on the fit's steps."""
        parts, moments = [], np.full((4, len(panel.series), panel.horizon), np.nan)

        def sums() -> Iterator[GroupSums]:
            for part, own in each:
                parts.append(part)
                moments[:, own.rows] = own.moments
                yield own.sums

        hierarchy = Hierarchy.of_sums(groups, sums(), job)
        with one_thread_each():
            end = hierarchy.context.panel.end
            models = hierarchy.fit(max(end - (panel.end - self.end), 1), job.seed)
            totals = forecast_groups(models, hierarchy.context, np.array([end]))[:, 0]
        reconciler = cast(MinTrace, self.calibration.reconciler)
        means = hierarchy.reconciled_means(reconciler, totals, moments)
        for part in parts:
            moved = part.distribution.with_mean(means[part.series, part.steps])
            yield replace(part, distribution=moved)

    def _completed(
        self, part: PartitionFit, recent: Panel, job: Job
    ) -> tuple[PanelFit, FeatureContext]:
        context = self._context(part, recent, job)
        past, members = context.known_at(part.steps), self.calibration.members
        fits = [
            part.own.get(m.key) or [(np.s_[:], Pipeline(m, job.seed).fit(past, self.shared[m.key]))]
            for m in members
        ]
        calibration = self.calibration.for_series(past, job)
        model = Ensemble(members).with_fits(fits, calibration.weights)
        return PanelFit(model, calibration, []), context

    def _context(self, part: PartitionFit, recent: Panel, job: Job) -> FeatureContext:
        """It starts at the same step as at the fit."""
        panel = with_history(recent, part.steps + recent.end - self.end)
        return FeatureContext.of(panel, job.data.country, job.data.direction)
