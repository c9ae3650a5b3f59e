"""A backtest as independent pieces of work, so that any runner can spread them."""

import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from nightcast.arrays import Floats
from nightcast.backtesting.leaderboard import Leaderboard, Method, Result
from nightcast.backtesting.metrics import HIGHER_IS_BETTER, score, score_interval
from nightcast.config.job import Job
from nightcast.config.model import ModelSpec
from nightcast.config.variables import redact
from nightcast.data.panel import Panel
from nightcast.data.table import Table
from nightcast.models.contract import findings_of


@dataclass(frozen=True, eq=False)
class Piece:
    """One fit of one model, and the forecasts that follow it."""

    spec: ModelSpec
    fold: Any
    keep_model: bool = False
    fitted: Any = None
    """An earlier night's fit, which stands in for a new one."""


@dataclass(frozen=True, eq=False)
class Attempt:
    piece: Piece
    forecast: Floats = field(default_factory=lambda: np.empty(0))
    timings: Mapping[str, float] = field(default_factory=dict)
    model: Any = None
    error: str | None = None


class Plan(ABC):
    """A way to score a job's entries. `rows` is laid out as `Leaderboard.rows`."""

    job: Job
    data: Panel | Table
    specs: tuple[ModelSpec, ...]
    method: Method
    rows: pd.DataFrame

    @abstractmethod
    def pieces(self) -> list[Piece]: ...

    @abstractmethod
    def fit(self, piece: Piece) -> Any: ...

    @abstractmethod
    def predict(self, model: Any, piece: Piece) -> Floats: ...

    @abstractmethod
    def result(self, spec: ModelSpec, attempts: Sequence[Attempt]) -> Result:
        """Assemble one entry's result from the attempts of all pieces."""

    def attempt(self, piece: Piece) -> Attempt:
        """Run one piece. A model's failure is returned, so that it does not stop the rest."""
        started, cpu = time.perf_counter(), time.thread_time()
        try:
            model = self.fit(piece) if piece.fitted is None else piece.fitted
            fitted = time.perf_counter()
            forecast = self.predict(model, piece)
        except Exception as error:
            first_line = str(error).strip().partition("\n")[0]
            return Attempt(piece, error=redact(f"{type(error).__name__}: {first_line}"))
        timings = {
            "fit_seconds": fitted - started,
            "predict_seconds": time.perf_counter() - fitted,
            "cpu_seconds": time.thread_time() - cpu,
        }
        return Attempt(piece, forecast, timings, model if piece.keep_model else None)

    def leaderboard(self, attempts: Sequence[Attempt]) -> Leaderboard:
        metric = self.job.metric
        sign = -1 if metric in HIGHER_IS_BETTER else 1

        def rank(result: Result) -> tuple[bool, float, float]:
            scores = result.metrics
            ranked = sign * scores[metric] if metric in scores else np.inf
            return result.error is not None, ranked, scores.get("mae", np.inf)

        results = sorted((self.result(spec, attempts) for spec in self.specs), key=rank)
        return Leaderboard(self.job.name, metric, self.method, self.rows, tuple(results))

    def scored(
        self,
        spec: ModelSpec,
        attempts: Sequence[Attempt],
        forecast: Floats,
        bounds: tuple[Floats, Floats],
        **rest: Any,
    ) -> Result:
        """The result of forecasts on `rows`. A model that left a row without one has failed."""
        if missing := int(np.sum(~np.isfinite(forecast))):
            return Result(spec, self.method, error=f"gave no forecast for {missing:,} rows")
        actual, naive, scale = (self.rows[name].to_numpy() for name in ("actual", "naive", "scale"))
        metrics = score(actual, forecast, naive, scale)
        metrics |= score_interval(actual, *bounds, self.job.forecast.interval)
        timings = pd.DataFrame([attempt.timings for attempt in attempts]).sum().to_dict()
        findings = findings_of(rest.get("model"))
        return Result(spec, self.method, forecast, *bounds, metrics, timings, findings, **rest)


def first_error(attempts: Sequence[Attempt]) -> str | None:
    return next((attempt.error for attempt in attempts if attempt.error), None)
