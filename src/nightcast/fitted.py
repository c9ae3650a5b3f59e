"""One fit of a `Forecaster`, with its calibration: from data to a distribution."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nightcast.arrays import Flags, Floats, Ints
from nightcast.backtesting.calibration import Calibration, table_distribution
from nightcast.backtesting.series_state import SeriesState
from nightcast.config.job import Job
from nightcast.config.model import ModelSpec
from nightcast.data.align import recoded
from nightcast.data.panel import Panel
from nightcast.data.table import Table
from nightcast.features.context import FeatureContext
from nightcast.models.distribution import Distribution
from nightcast.models.ensemble import Ensemble, series_groups
from nightcast.models.pipeline import Pipeline, TablePipeline
from nightcast.models.stored_distribution import StoredDistribution
from nightcast.scratch import ScratchFolder
from nightcast.totals.hierarchy import Hierarchy, forecast_groups
from nightcast.workers import one_thread_each


@dataclass(frozen=True, eq=False)
class ForecastPart:
    """Some rows of a forecast."""

    series: Ints
    steps: Ints
    distribution: Distribution | StoredDistribution
    falls_back: Flags
    """Whether the row's series was too short for the model."""


@dataclass(frozen=True, eq=False)
class PanelFit:
    model: Ensemble
    calibration: Calibration
    of_totals: list[Pipeline]
    """The models of the groups' sums. Empty unless the backtest favoured reconciling."""

    @classmethod
    def of(cls, panel: Panel, calibration: Calibration, job: Job) -> "PanelFit":
        context = FeatureContext.of(panel, job.data.country, job.data.direction)
        groups = series_groups(len(panel.series), job.compute.series_per_group)
        hierarchy = Hierarchy.of(panel, job) if calibration.reconciler else None
        with one_thread_each():
            model = Ensemble(calibration.members).fit(
                context, calibration.weights, job.seed, groups
            )
            return cls(model, calibration, hierarchy.fit(panel.end, job.seed) if hierarchy else [])

    def predict(
        self, panel: Panel, job: Job, wanted: Flags, folder: ScratchFolder | None
    ) -> Iterator[ForecastPart]:
        """The `wanted` [series, step] positions of the horizon. Only partitions use `folder`."""
        yield self.part(self.distribution(self.model_for(panel, job)[1], job), wanted)

    def model_for(self, panel: Panel, job: Job) -> tuple[Ensemble, FeatureContext]:
        return self.model, FeatureContext.of(panel, job.data.country)

    def distribution(self, context: FeatureContext, job: Job) -> Distribution:
        """Of [series, step], for the whole horizon."""
        origin = np.array([context.panel.end])
        with one_thread_each():
            members = self.model.predict_members(context, origin)
            found = self.calibration.apply(members, SeriesState.of(context, origin, job), job)
            if self.of_totals and (hierarchy := Hierarchy.of(context.panel, job)):
                totals = forecast_groups(self.of_totals, hierarchy.context, origin)[:, 0]
                found = self.calibration.reconciled(found, totals, hierarchy)
        return found

    def part(self, found: Distribution, wanted: Flags) -> ForecastPart:
        series, steps = np.nonzero(wanted)
        return ForecastPart(
            series, steps, found.take(wanted.ravel()), self.model.falls_back[series]
        )


@dataclass(frozen=True, eq=False)
class TableFit:
    model: TablePipeline
    offsets: Floats
    """[level]: each quantile's distance from the prediction."""

    @classmethod
    def of(cls, spec: ModelSpec, table: Table, offsets: Floats, job: Job) -> "TableFit":
        with one_thread_each():
            return cls(TablePipeline(spec, job.seed).fit(table), offsets)

    def predict(self, rows: Table, training: Table, job: Job) -> Distribution:
        """`rows` may code their labels otherwise than `training`."""
        known, categories = {name: rows.known[name] for name in training.known}, {}
        for name, labels in training.categories.items():
            known[name], categories[name] = recoded(known[name], rows.categories[name], labels)
        point: Floats = np.empty(0)
        if len(rows.target):
            point = self.model.predict(Table(rows.target, known, categories))
        return table_distribution(point, self.offsets, training.target, job)
