"""The backtest of one partition of a large job, with the fits and calibrations of its sample."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from nightcast.arrays import Flags, Floats, Ints
from nightcast.backtesting.calibration import Calibration
from nightcast.backtesting.error_sums import ErrorSums
from nightcast.backtesting.origins import Origins
from nightcast.backtesting.plan import (
    Fold,
    FoldResult,
    first_error,
    missing_forecasts,
    summed_timings,
)
from nightcast.backtesting.rolling import RollingPlan
from nightcast.backtesting.series_state import SeriesState
from nightcast.backtesting.shared_fits import SharedFits
from nightcast.config.job import Job
from nightcast.config.model import ModelSpec
from nightcast.data.panel import Panel
from nightcast.data.remembered import HorizonValues
from nightcast.data.restore import with_history
from nightcast.features.context import FeatureContext
from nightcast.forecast import published_values
from nightcast.models.distribution import Distribution
from nightcast.models.pipeline import Pipeline, shortest_history
from nightcast.partitioned_frame import PartitionedFrame
from nightcast.scratch import ScratchFile, ScratchFolder
from nightcast.totals.group_history import GroupHistory, GroupSums
from nightcast.totals.hierarchy import moments_of


@dataclass(frozen=True, eq=False)
class SampleFits:
    """Panels differ in length, so origins are counted from the end, and are negative."""

    job: Job
    specs: tuple[ModelSpec, ...]
    origins: Origins
    shared: Mapping[int, SharedFits]
    """By the origin of the refit."""
    calibrations: Mapping[str, list[Calibration]]
    """By the spec's name, for each origin."""
    groups: GroupHistory | None
    """Where any of them reconciles."""


@dataclass(frozen=True, eq=False)
class Partition:
    rows: Ints
    recent: Panel
    remembered: Mapping[int, HorizonValues]
    """By origin, counted from the end."""

    @classmethod
    def of(cls, panel: Panel, rows: Ints, remembered: Mapping[int, HorizonValues]) -> "Partition":
        own = {
            origin: {name: v if len(v) == 1 else v[rows] for name, v in values.items()}
            for origin, values in remembered.items()
        }
        return cls(rows, panel.take(rows), own)


@dataclass(frozen=True, eq=False)
class PartitionForecast:
    """The mappings are by the spec's name."""

    series: Ints
    """Its rows in the job's panel."""
    is_scored: Flags
    """[series, origin, step]."""
    rows: ScratchFile[pd.DataFrame]
    distributions: Mapping[str, ScratchFile[Distribution]]
    """Both are of the rows that are scored."""
    timings: Mapping[str, Mapping[str, float]]
    errors: Mapping[str, str]
    sums: ScratchFile[GroupSums] | None
    moments: Mapping[str, ScratchFile[Floats]]
    """[origin, 4, series, step]. It has these two only for reconciling."""
    means: Mapping[str, ScratchFile[Floats]] = field(default_factory=dict)
    """Of the scored rows, once they are reconciled."""

    def distribution(self, name: str) -> Distribution:
        found = self.distributions[name].load()
        return found.with_mean(self.means[name].load()) if name in self.means else found

    def with_means(self, name: str, means: Floats, folder: ScratchFolder) -> "PartitionForecast":
        """`means` are [series, origin, step], of all the job's series."""
        own = folder.save(means[self.series][self.is_scored])
        return replace(self, means={**self.means, name: own})


def forecast_partition(
    fits: SampleFits, folder: ScratchFolder, partition: Partition
) -> PartitionForecast | None:
    """None where it has no row to score."""
    plan = PartitionPlan(fits, partition)
    if plan.rows.empty:
        return None
    done, panel = [plan.run_fold(fold) for fold in plan.folds()], plan.context.panel
    own = {spec.name: plan.folds_of(spec, done) for spec in plan.specs}
    errors = {name: error for name, folds in own.items() if (error := first_error(folds))}
    distributions, moments = {}, {}
    for name, by_origin in plan.distributions(done, errors).items():
        if error := missing_forecasts(found := plan.on_rows(by_origin)):
            errors[name] = error
        distributions[name] = folder.save(found)
        if fits.groups:
            each = [moments_of(origin, (-1, panel.horizon)) for origin in by_origin]
            moments[name] = folder.save(np.array(each))
    return PartitionForecast(
        partition.rows,
        plan.is_scored,
        folder.save(plan.rows),
        distributions,
        {name: summed_timings(fold.timings for fold in folds) for name, folds in own.items()},
        errors,
        folder.save(fits.groups.sums(panel, partition.rows)) if fits.groups else None,
        moments,
    )


def score_partition(
    job: Job, folder: ScratchFolder, name: str, forecast: PartitionForecast
) -> tuple[PartitionedFrame, ErrorSums]:
    """The rows with that model's values, in a file, and their sums."""
    rows, values = forecast.rows.load(), published_values(forecast.distribution(name), job)
    return PartitionedFrame.of(rows.assign(**values), folder), ErrorSums.of(rows, values, job)


class PartitionPlan(RollingPlan):
    def __init__(self, fits: SampleFits, partition: Partition) -> None:
        self.fits, job, recent = fits, fits.job, partition.recent
        end = max(recent.lengths.max(), shortest_history(recent) - fits.origins.columns[0])
        panel = with_history(recent, int(end))
        context = FeatureContext.of(panel, job.data.country, job.data.direction)
        # The series that a new one resembles may be in other partitions.
        self._set_up(job, fits.specs, context, fits.origins.moved(panel.end), scores_new=False)
        self.remembered = {panel.end + at: own for at, own in partition.remembered.items()}

    def fit(self, fold: Fold) -> Pipeline:
        origin = int(fold.split.origins[0])
        shared = self.fits.shared[origin - self.context.panel.end].get(fold.spec.key)
        past = self.context.take(fold.split.group).known_at(origin)
        return Pipeline(fold.spec, self.job.seed).fit(past, shared)

    def distributions(
        self, done: Sequence[FoldResult], failed: Collection[str]
    ) -> dict[str, list[Distribution]]:
        """By the spec's name, each origin's [series, step] forecast."""
        specs = [spec for spec in self.specs if spec.name not in failed]
        members = {spec.name: self.member_forecasts(spec, done) for spec in specs}
        found: dict[str, list[Distribution]] = {name: [] for name in members}
        for at, origin in enumerate(self.origins.columns):
            past = self.context.known_at(origin)  # One object for all, which is then cleaned once.
            state = SeriesState.of(past, np.array([origin]), self.job)
            for name, own in members.items():
                calibration = self.fits.calibrations[name][at].for_series(past, self.job)
                forecasts = [own[member.name][:, at : at + 1] for member in calibration.members]
                found[name].append(calibration.apply(forecasts, state, self.job))
        return found

    def _members(self, spec: ModelSpec) -> list[ModelSpec]:
        held = (m for calibration in self.fits.calibrations[spec.name] for m in calibration.members)
        return list({member.name: member for member in held}.values())
