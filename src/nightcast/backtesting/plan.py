"""A backtest as independent folds, so that threads or Dask can run them side by side."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from nightcast.arrays import Floats
from nightcast.backtesting.error_sums import ErrorSums
from nightcast.backtesting.metrics import HIGHER_IS_BETTER
from nightcast.backtesting.result import BacktestResult, Method, ModelResult
from nightcast.config.job import Job
from nightcast.config.model import ModelSpec
from nightcast.config.variables import redact
from nightcast.data.panel import Panel
from nightcast.data.table import Table
from nightcast.errors import NightcastError
from nightcast.features.context import FeatureContext
from nightcast.forecast import attributes_of, published_values
from nightcast.models.contract import findings_of
from nightcast.models.distribution import Distribution
from nightcast.workers import map_partitions, one_thread_each


@dataclass(frozen=True, eq=False)
class Fold:
    """One fit of one model, and the forecasts that follow it."""

    spec: ModelSpec
    split: Any
    """What is trained on and what is forecast, in the plan's own terms."""
    keep_model: bool = False
    fitted: Any = None
    """An earlier night's fit, used in place of a new one."""


@dataclass(frozen=True, eq=False)
class FoldResult:
    fold: Fold
    forecast: Floats = field(default_factory=lambda: np.empty(0))
    timings: Mapping[str, float] = field(default_factory=dict)
    model: Any = None
    error: str | None = None


class BacktestPlan(ABC):
    """A way to score a job's models. `rows` is laid out as `BacktestResult.rows`."""

    job: Job
    data: Panel | Table
    specs: tuple[ModelSpec, ...]
    method: Method
    rows: pd.DataFrame
    context: FeatureContext | None = None
    """The features that all models of a panel share."""

    @abstractmethod
    def folds(self) -> list[Fold]: ...

    @abstractmethod
    def fit(self, fold: Fold) -> Any: ...

    @abstractmethod
    def predict(self, model: Any, fold: Fold) -> Floats: ...

    @abstractmethod
    def result(self, spec: ModelSpec, done: Sequence[FoldResult]) -> ModelResult:
        """One model's result, from the results of all folds."""

    def run(self) -> BacktestResult:
        """The whole backtest, on this machine's cores."""
        return self.rank(self.run_folds(self.folds()))

    def calibrate(self) -> Any:
        """`ModelResult.calibration` of the plan's only model."""
        [result] = self.run().results
        self._raise_on(result.error)
        return result.calibration

    def run_folds(self, folds: Sequence[Fold]) -> list[FoldResult]:
        return list(map_partitions(BacktestPlan.run_fold, folds, self.job.compute, "Fits", self))

    def run_fold(self, fold: Fold) -> FoldResult:
        """A model's failure is returned, so that it does not stop the other models."""
        with one_thread_each():
            started, cpu = time.perf_counter(), time.thread_time()
            try:
                model = self.fit(fold) if fold.fitted is None else fold.fitted
                fitted = time.perf_counter()
                forecast = self.predict(model, fold)
            except Exception as error:
                first_line = str(error).strip().partition("\n")[0]
                return FoldResult(fold, error=redact(f"{type(error).__name__}: {first_line}"))
            timings = {
                "fit_seconds": fitted - started,
                "predict_seconds": time.perf_counter() - fitted,
                "cpu_seconds": time.thread_time() - cpu,
            }
        return FoldResult(fold, forecast, timings, model if fold.keep_model else None)

    def rank(self, done: Sequence[FoldResult]) -> BacktestResult:
        with one_thread_each():
            results = sorted(self.results(done), key=self.ranking)
        attributes = attributes_of(self.context.panel) if self.context else pd.DataFrame()
        return BacktestResult(self.job, self.method, self.rows, tuple(results), attributes)

    def results(self, done: Sequence[FoldResult]) -> Iterable[ModelResult]:
        return (self.result(spec, done) for spec in self.specs)

    def ranking(self, result: ModelResult) -> tuple[bool, float, float]:
        """The key that sorts the best first."""
        metric, scores = self.job.metric, result.metrics
        sign = -1 if metric in HIGHER_IS_BETTER else 1
        ranked = sign * scores[metric] if metric in scores else np.inf
        return result.error is not None, ranked, scores.get("mae", np.inf)

    def scored(
        self,
        spec: ModelSpec,
        done: Sequence[FoldResult],
        distribution: Distribution,
        **rest: Any,
    ) -> ModelResult:
        """The result of forecasts on `rows`."""
        if error := missing_forecasts(distribution):
            return ModelResult(spec, self.method, error=error)
        values = published_values(distribution, self.job)
        sums, findings = ErrorSums.of(self.rows, values, self.job), findings_of(rest.get("model"))
        timings = summed_timings(own.timings for own in done)
        return ModelResult(
            spec, self.method, values, sums.scores(), timings, findings, sums=sums, **rest
        )

    def _raise_on(self, error: str | None) -> None:
        if error:
            raise NightcastError(f"{self.specs[0].name} cannot be fitted: {error}")


def missing_forecasts(distribution: Distribution) -> str | None:
    """A model that left a scored row without a forecast has failed."""
    missing = int(np.sum(~np.isfinite(distribution.knots).all(axis=1)))
    return f"gave no forecast for {missing:,} rows" if missing else None


def summed_timings(parts: Iterable[Mapping[str, float]]) -> dict[str, float]:
    timings: dict[str, float] = pd.DataFrame(list(parts)).sum().to_dict()
    return timings


def first_error(done: Sequence[FoldResult]) -> str | None:
    return next((fold.error for fold in done if fold.error), None)
