"""The fit of a large job: models and a calibration from its sample, applied to each partition."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from nightcast.arrays import Flags, Ints
from nightcast.backtesting.calibration import Calibration
from nightcast.backtesting.shared_fits import SharedFits, fit_shared
from nightcast.config.job import Job
from nightcast.data.panel import Panel
from nightcast.data.restore import partitions_of, sample_of, with_history
from nightcast.features.context import FeatureContext
from nightcast.fitted import ForecastPart, PanelFit
from nightcast.models.ensemble import Ensemble, GroupFits, series_groups
from nightcast.models.pipeline import Pipeline
from nightcast.models.stored_distribution import StoredDistribution
from nightcast.scratch import ScratchFolder
from nightcast.workers import map_partitions


@dataclass(frozen=True, eq=False)
class PartitionFit:
    rows: Ints
    steps: int
    """Of its history at the fit."""
    own: dict[str, GroupFits]
    """The members that cannot be shared, by the key of their spec."""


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
        """As `PanelFit.predict`, for each partition that has any of the `wanted` steps."""
        parts = [part for part in self.partitions if wanted[part.rows].any()]
        items = ((part, panel.take(part.rows), wanted[part.rows]) for part in parts)
        shared, describe = (replace(self, partitions=[]), job, folder), "Partitions forecast"
        return map_partitions(
            PartitionedFit._predict, items, job.compute, describe, *shared, count=len(parts)
        )

    def model_for(self, panel: Panel, job: Job) -> tuple[Ensemble, FeatureContext]:
        """Of the partition with the most series."""
        part = max(self.partitions, key=lambda part: len(part.rows))
        fit, context = self._completed(part, panel.take(part.rows), job)
        return fit.model, context

    def _fit(self, job: Job, item: tuple[PartitionFit, Panel]) -> PartitionFit:
        part, context = item[0], self._context(*item, job)
        groups = series_groups(len(part.rows), job.compute.series_per_group)
        own = {
            member.key: [(g, Pipeline(member, job.seed).fit(context.take(g))) for g in groups]
            for member in self.calibration.members
            if member.key not in self.shared
        }
        return replace(part, own=own)

    def _predict(
        self, job: Job, folder: ScratchFolder | None, item: tuple[PartitionFit, Panel, Flags]
    ) -> ForecastPart:
        part, recent, wanted = item
        fit, context = self._completed(part, recent, job)
        found = fit.forecast(context, job, wanted)
        own = found.distribution.take(slice(None))
        kept = StoredDistribution.of(own, folder) if folder else own
        return replace(found, series=part.rows[found.series], distribution=kept)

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
