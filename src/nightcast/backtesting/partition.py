"""The backtest of one partition of a large job, with the fits and calibrations of its sample."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nightcast.arrays import Floats
from nightcast.backtesting.calibration import Calibration
from nightcast.backtesting.origins import Origins
from nightcast.backtesting.plan import Fold, FoldResult
from nightcast.backtesting.result import ModelResult
from nightcast.backtesting.rolling import MemberForecasts, RollingPlan
from nightcast.backtesting.series_state import SeriesState
from nightcast.backtesting.shared_fits import SharedFits
from nightcast.config.job import Job
from nightcast.config.model import ModelSpec
from nightcast.data.panel import Panel
from nightcast.data.remembered import HorizonValues
from nightcast.data.restore import with_history
from nightcast.features.context import FeatureContext
from nightcast.forecast import Forecast
from nightcast.models.pipeline import Pipeline, shortest_history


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


@dataclass(frozen=True, eq=False)
class Partition:
    recent: Panel
    remembered: Mapping[int, HorizonValues]
    """By origin, counted from the end."""


def score_partition(
    fits: SampleFits, partition: Partition
) -> tuple[pd.DataFrame, list[ModelResult]]:
    """Its scored rows, and each model's values on them."""
    plan = PartitionPlan(fits, partition)
    if plan.rows.empty:
        return plan.rows, []
    done = [plan.run_fold(fold) for fold in plan.folds()]
    return plan.rows, [plan.result(spec, done) for spec in plan.specs]


def forecast_partition(
    fits: SampleFits, partition: Partition
) -> dict[int, tuple[Forecast, Floats]]:
    """The only model's forecast with its actuals, by the position of the origin."""
    plan = PartitionPlan(fits, partition)
    if plan.rows.empty:
        return {}
    members = plan.member_forecasts(plan.specs[0], [plan.run_fold(fold) for fold in plan.folds()])
    return dict(
        zip(np.unique(plan.rows["block"]), plan.by_origin(plan.specs[0], members), strict=True)
    )


class PartitionPlan(RollingPlan):
    reconciles = False

    def __init__(self, fits: SampleFits, partition: Partition) -> None:
        self.fits, job, recent = fits, fits.job, partition.recent
        end = max(recent.lengths.max(), shortest_history(recent) - fits.origins.columns[0])
        panel = with_history(recent, int(end))
        context = FeatureContext.of(panel, job.data.country, job.data.direction)
        # The series that a new one resembles may be in other partitions.
        self._set_up(job, fits.specs, context, fits.origins.moved(panel.end), scores_new=False)
        self._latest = -1, context
        self.remembered = {panel.end + at: own for at, own in partition.remembered.items()}

    def fit(self, fold: Fold) -> Pipeline:
        origin = int(fold.split.origins[0])
        shared = self.fits.shared[origin - self.context.panel.end].get(fold.spec.key)
        past = self.context.take(fold.split.group).known_at(origin)
        return Pipeline(fold.spec, self.job.seed).fit(past, shared)

    def result(self, spec: ModelSpec, done: Sequence[FoldResult]) -> ModelResult:
        if error := self._error(spec, done):
            return ModelResult(spec, self.method, error=error)
        distribution = self._distribution(spec, self.member_forecasts(spec, done))
        return self.scored(spec, self._folds_of(spec, done), distribution)

    def _members(self, spec: ModelSpec) -> list[ModelSpec]:
        held = (m for calibration in self.fits.calibrations[spec.name] for m in calibration.members)
        return list({member.name: member for member in held}.values())

    def _calibration(self, spec: ModelSpec, members: MemberForecasts, at: int) -> Calibration:
        return self.fits.calibrations[spec.name][at].for_series(self._known_at(at), self.job)

    def _known_at(self, at: int) -> FeatureContext:
        """The same object for one origin's calibration and state, which then clean it once."""
        if self._latest[0] != at:
            self._latest = at, super()._known_at(at)
        return self._latest[1]

    def _state(self, at: int) -> SeriesState:
        return SeriesState.of(self._known_at(at), self.origins.columns[at : at + 1], self.job)

    def _with_totals(
        self, calibration: Calibration, members: MemberForecasts, at: int
    ) -> Calibration:
        """The sample's calibration has the errors' dependence."""
        return calibration
