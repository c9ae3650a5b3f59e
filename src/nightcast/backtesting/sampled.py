"""The backtest of a large job: every model on a sample of the series, then the finalists on all."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from nightcast.backtesting.calibration import Calibration
from nightcast.backtesting.finalists import FinalBacktest
from nightcast.backtesting.partition import SampleFits
from nightcast.backtesting.plan import FoldResult
from nightcast.backtesting.promotion import finalists
from nightcast.backtesting.result import BacktestResult, Method, ModelResult
from nightcast.backtesting.rolling import RollingPlan
from nightcast.backtesting.shared_fits import fit_shared
from nightcast.config.job import Job
from nightcast.config.model import ModelSpec
from nightcast.data.panel import Panel
from nightcast.data.remembered import HorizonValues, RememberedValues
from nightcast.data.restore import reaching_back, sample_of
from nightcast.features.context import FeatureContext
from nightcast.forecast import attributes_of
from nightcast.numerals import number
from nightcast.partitioned_frame import PartitionedFrame
from nightcast.totals.group_history import GroupHistory
from nightcast.workers import map_partitions, scratch_folder

Result = TypeVar("Result")
ModelFolds = tuple[ModelSpec, list[FoldResult]]
log = logging.getLogger(__name__)
_NOT_SENT = ("data", "calibrator")
_SAMPLE_ROWS, _FINAL_ROWS = 150_000, 400_000
"""Without `backtest.origins`, the latest origins are scored that give about this many."""


class SampledPlan(RollingPlan):
    """Its `context`, `rows` and folds are the sample's. `data` has all series."""

    data: Panel

    def __init__(
        self,
        job: Job,
        specs: tuple[ModelSpec, ...],
        panel: Panel,
        remembered: RememberedValues | None = None,
        champion: ModelSpec | None = None,
    ) -> None:
        self.job, self.sample = job, (sample := sample_of(panel, job.backtest.series))
        super().__init__(job, specs, self.context, remembered, _SAMPLE_ROWS)
        self.folder = scratch_folder(job.compute)
        self.data, self.champion, self._nights = panel, champion, remembered
        affordable = max(_FINAL_ROWS // (len(panel.series) * panel.horizon), 1)
        self.final_origins = self.origins.last(job.backtest.origins or affordable).moved(
            -sample.end
        )
        sampled = f"a sample of {len(sample.series):,} of the {len(panel.series):,} series"
        self.method = Method(f"{self.method.description}, in {sampled}")

    @cached_property
    def context(self) -> FeatureContext:  # type: ignore[override]
        return FeatureContext.of(self.sample, self.job.data.country, self.job.data.direction)

    def __getstate__(self) -> dict[str, Any]:
        """A Dask worker needs only the sample. The calibrator's views would each become a copy."""
        return {name: own for name, own in vars(self).items() if name not in _NOT_SENT}

    def results(self, done: Sequence[FoldResult]) -> Iterator[ModelResult]:
        for result in self._map_models(SampledPlan._on_sample, self.specs, done):
            stored = result.stored and replace(result.stored, folder=self.folder)
            yield replace(result, stored=stored)

    def rank(self, done: Sequence[FoldResult]) -> BacktestResult:
        """A model that is not a finalist keeps its score on the sample, and cannot be promoted."""
        sample, final = super().rank(done), list[ModelResult]()
        left = list(sample.results)
        while not any(result.error is None for result in final):
            if not (chosen := finalists(replace(sample, results=tuple(left)), self.champion)):
                return replace(sample, results=(*left, *final))
            final += self._on_all_series(chosen, done)
            left = [result for result in left if result not in chosen]
        for large in ("context", "calibrator"):  # Either is made again if it is needed.
            vars(self).pop(large, None)
        best, *_ = final = sorted(final, key=self.ranking)
        score = number(sample[best.name].metrics.get(sample.metric))
        method = Method(
            f"{self.method.description}, where {best.name} has {sample.metric.upper()} {score}"
        )
        left = [replace(r, method=method, rows=self.rows) for r in left]
        results = tuple(sorted([*final, *left], key=lambda result: result.error is not None))
        attributes = attributes_of(self.data)
        return BacktestResult(self.job, best.method, self.rows[:0], results, attributes, sample)

    def _on_all_series(
        self, chosen: Sequence[ModelResult], done: Sequence[FoldResult]
    ) -> list[ModelResult]:
        log.info("Backtesting %s on all series", " and ".join(r.name for r in chosen))
        fits = self._fits([result.spec for result in chosen], done)
        backtest = FinalBacktest.run(fits, self.data, self._remembered_from_end())
        extent = f"{self._describe(self.final_origins, backtest.rows)}, in all"
        method = f"Rolling-origin backtest of the finalists: {extent} {len(self.data.series):,}"
        return [backtest.result(result, Method(f"{method} series")) for result in chosen]

    def _fits(self, specs: Sequence[ModelSpec], done: Sequence[FoldResult]) -> SampleFits:
        origins, sample = self.final_origins, self.context.panel
        each = self._map_models(SampledPlan._final_calibrations, specs, done)
        calibrations = {spec.name: own for spec, own in zip(specs, each, strict=True)}
        members = [m for own in calibrations.values() for each in own for m in each.members]
        shared = {
            int(first): fit_shared(members, sample.known_at(sample.end + first), self.job)
            for first, *_ in origins.refits()
        }
        reconciles = any(each.reconciler for own in calibrations.values() for each in own)
        groups = GroupHistory.of(self.data, self.job, partitioned=True) if reconciles else None
        return SampleFits(self.job, tuple(specs), origins, shared, calibrations, groups)

    def _map_models(
        self,
        function: Callable[["SampledPlan", ModelFolds], Result],
        specs: Sequence[ModelSpec],
        done: Sequence[FoldResult],
    ) -> Iterator[Result]:
        items = [(spec, self.folds_of(spec, done)) for spec in specs]
        return map_partitions(function, items, self.job.compute, "Models calibrated", self)

    def _on_sample(self, model: ModelFolds) -> ModelResult:
        """With its rows in a file, and without `by_origin`, which would hold all of its folds."""
        if (result := self.result(*model)).error:
            return result
        stored = PartitionedFrame.of(self.rows.assign(**result.values), self.folder)
        return replace(result, values={}, by_origin=None, stored=stored)

    def _final_calibrations(self, model: ModelFolds) -> list[Calibration]:
        """For each final origin. What totals need is learned at each refit."""
        members, end, found = self.member_forecasts(*model), self.context.panel.end, []
        for origins in self.final_origins.refits():
            positions = np.searchsorted(self.origins.columns, origins + end)
            own = [self.calibrator.calibration(model[0], members, at) for at in positions]
            first = self.calibrator.with_totals(own[0], members, positions[0])
            found += [
                replace(each, dependence=first.dependence, reconciler=first.reconciler)
                for each in own
            ]
        return found

    def _remembered_from_end(self) -> dict[int, HorizonValues]:
        if not (self._nights and self.data.known):
            return {}
        origins = self.final_origins.columns
        wide = reaching_back(self.data, 1 - int(origins[0]))
        found = self._nights.at(wide, wide.end + origins)
        return {origin - wide.end: values for origin, values in found.items()}
