"""One fit of a `Forecaster`, with its calibration: from data to a distribution."""

from dataclasses import dataclass

import numpy as np

from nightcast.arrays import Floats
from nightcast.backtesting.calibration import Calibration, table_distribution
from nightcast.backtesting.series_state import SeriesState
from nightcast.backtesting.threads import one_thread_each
from nightcast.config.job import Job
from nightcast.config.model import ModelSpec
from nightcast.data.align import recoded
from nightcast.data.panel import Panel
from nightcast.data.table import Table
from nightcast.features.context import FeatureContext
from nightcast.models.distribution import Distribution
from nightcast.models.ensemble import Ensemble, series_groups
from nightcast.models.pipeline import Pipeline, TablePipeline
from nightcast.totals.hierarchy import Hierarchy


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

    def predict(self, panel: Panel, job: Job) -> Distribution:
        """The horizon, with its rows in the order of [series, step]."""
        context, origin = FeatureContext.of(panel, job.data.country), np.array([panel.end])
        with one_thread_each():
            members = self.model.predict_members(context, origin)
            forecast = self.calibration.apply(members, SeriesState.of(context, origin, job), job)
            if self.of_totals and (hierarchy := Hierarchy.of(panel, job)):
                totals = hierarchy.predict(self.of_totals, origin)[:, 0]
                return self.calibration.reconciled(forecast, totals, hierarchy)
        return forecast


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
