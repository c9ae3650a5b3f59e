"""The backtest of a large job: every model on a sample of the series, then the finalists on all."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from nightcast.arrays import Floats
from nightcast.backtesting.partition import (
    Partition,
    SampleFits,
    forecast_partition,
    score_partition,
)
from nightcast.backtesting.plan import FoldResult, metrics_of, summed_timings
from nightcast.backtesting.promotion import finalists
from nightcast.backtesting.result import BacktestResult, Method, ModelResult
from nightcast.backtesting.rolling import RollingPlan
from nightcast.backtesting.shared_fits import fit_shared
from nightcast.config.job import Job
from nightcast.config.model import ModelSpec
from nightcast.data.panel import Panel
from nightcast.data.remembered import RememberedValues
from nightcast.data.restore import partitions_of, reaching_back, sample_of
from nightcast.features.context import FeatureContext
from nightcast.forecast import Forecast, attributes_of
from nightcast.numerals import number
from nightcast.workers import map_partitions

log = logging.getLogger(__name__)
_SAMPLE_ROWS, _FINAL_ROWS = 150_000, 400_000
"""Without `backtest.origins`, the latest origins are scored that give about this many."""


class SampledPlan(RollingPlan):
    """Its `context`, `rows` and folds are the sample's. `data` has all series."""

    data: Panel
    reconciles = False

    def __init__(
        self,
        job: Job,
        specs: tuple[ModelSpec, ...],
        panel: Panel,
        remembered: RememberedValues | None = None,
        champion: ModelSpec | None = None,
    ) -> None:
        sample = sample_of(panel, job.backtest.series)
        context = FeatureContext.of(sample, job.data.country, job.data.direction)
        super().__init__(job, specs, context, remembered, _SAMPLE_ROWS)
        self.data, self.champion, self._nights = panel, champion, remembered
        affordable = max(_FINAL_ROWS // (len(panel.series) * panel.horizon), 1)
        self.final_origins = self.origins.last(job.backtest.origins or affordable).moved(
            -sample.end
        )
        sampled = f"a sample of {len(sample.series):,} of the {len(panel.series):,} series"
        self.method = Method(f"{self.method.description}, in {sampled}")

    def __getstate__(self) -> dict[str, Any]:
        """A Dask worker runs folds, which need only the sample."""
        return vars(self) | {"data": None}

    def rank(self, done: Sequence[FoldResult]) -> BacktestResult:
        """A model that is not a finalist keeps its score on the sample, and cannot be promoted."""
        sample, rows = super().rank(done), self.rows
        left = [replace(result, by_origin=None) for result in sample.results]  # It holds all folds.
        sample, final = replace(sample, results=tuple(left)), list[ModelResult]()
        while not any(result.error is None for result in final):
            if not (chosen := finalists(replace(sample, results=tuple(left)), self.champion)):
                return replace(sample, results=(*left, *final))
            rows, scored = self._on_all_series(chosen, done)
            final, left = [*final, *scored], [result for result in left if result not in chosen]
        best, *_ = final = sorted(final, key=self.ranking)
        score = number(sample[best.name].metrics.get(sample.metric))
        method = Method(
            f"{self.method.description}, where {best.name} has {sample.metric.upper()} {score}"
        )
        left = [replace(r, method=method, rows=self.rows) for r in left]
        results = sorted([*final, *left], key=lambda result: result.error is not None)
        attributes = attributes_of(self.data)
        return BacktestResult(self.job, best.method, rows, tuple(results), attributes, sample)

    def _on_all_series(
        self, chosen: Sequence[ModelResult], done: Sequence[FoldResult]
    ) -> tuple[pd.DataFrame, list[ModelResult]]:
        log.info("Backtesting %s on all series", " and ".join(r.name for r in chosen))
        fits = self._fits([result.spec for result in chosen], done, with_totals=False)
        each = map_partitions(
            score_partition, self._partitions(), self.job.compute, "Partitions scored", fits
        )
        frames, results = zip(*(part for part in each if part[1]), strict=True)
        rows, order = _in_order_of_series(frames, self.data)
        extent = f"{self._describe(self.final_origins, rows)}, in all {len(self.data.series):,}"
        method = Method(f"Rolling-origin backtest of the finalists: {extent} series")

        def reduced(result: ModelResult, parts: Sequence[ModelResult]) -> ModelResult:
            if error := next((part.error for part in parts if part.error), None):
                return ModelResult(result.spec, method, error=error)
            values = {n: np.concatenate([p.values[n] for p in parts])[order] for n in result.values}
            return replace(
                result,
                method=method,
                values=values,
                metrics=metrics_of(rows, values, self.job),
                timings=summed_timings([result, *parts]),
                by_origin=partial(
                    self._all_by_origin, result.spec, self._folds_of(result.spec, done)
                ),
            )

        return rows, list(map(reduced, chosen, zip(*results, strict=True)))

    def _all_by_origin(
        self, spec: ModelSpec, done: Sequence[FoldResult]
    ) -> Iterator[tuple[Forecast, Floats]]:
        fits, compute = self._fits([spec], done, with_totals=True), self.job.compute
        each = list(
            map_partitions(forecast_partition, self._partitions(), compute, "Partitions", fits)
        )
        for at in sorted(set().union(*each)):
            forecasts, actuals = zip(*(part.pop(at) for part in each if at in part), strict=True)
            yield Forecast.concatenate(forecasts), np.concatenate(actuals)

    def _fits(
        self, specs: Sequence[ModelSpec], done: Sequence[FoldResult], with_totals: bool
    ) -> SampleFits:
        origins, sample = self.final_origins, self.context.panel
        positions = np.searchsorted(self.origins.columns, origins.columns + sample.end)
        calibrate = self._calibration_for_refit if with_totals else self._calibration
        calibrations = {}
        for spec in specs:
            forecasts = self.member_forecasts(spec, done)
            calibrations[spec.name] = [calibrate(spec, forecasts, at) for at in positions]
        members = [m for own in calibrations.values() for each in own for m in each.members]
        shared = {
            int(first): fit_shared(members, sample.known_at(sample.end + first), self.job)
            for first, *_ in origins.refits()
        }
        return SampleFits(self.job, tuple(specs), origins, shared, calibrations)

    def _partitions(self) -> Iterator[Partition]:
        panel, origins, remembered = self.data, self.final_origins.columns, {}
        if self._nights and panel.known:
            wide = reaching_back(panel, 1 - int(origins[0]))
            found = self._nights.at(wide, wide.end + origins)
            remembered = {origin - wide.end: values for origin, values in found.items()}
        for rows in partitions_of(panel):
            own = {
                origin: {name: v if len(v) == 1 else v[rows] for name, v in values.items()}
                for origin, values in remembered.items()
            }
            yield Partition(panel.take(rows), own)


def _in_order_of_series(
    frames: Sequence[pd.DataFrame], panel: Panel
) -> tuple[pd.DataFrame, np.ndarray]:
    """The partitions' rows as one table, and where each of its rows was among theirs."""
    names = pd.api.types.union_categoricals([frame["series"] for frame in frames])
    names = names.set_categories(list(panel.series))
    order = np.argsort(names.codes, kind="stable")
    columns = {
        name: pd.concat([frame[name] for frame in frames]).array[order]
        for name in frames[0].columns.drop("series")
    }
    return pd.DataFrame({"series": names[order], **columns}, copy=False), order
