"""What a backtest returns: every model's forecasts and scores on the same rows, ranked."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from nightcast.arrays import Floats
from nightcast.backtesting.metrics import score
from nightcast.config.model import ModelSpec
from nightcast.models.contract import Findings

ROW_COLUMNS = ["model", "series", "origin", "time", "actual", "forecast", "lower", "upper"]


@dataclass(frozen=True)
class Method:
    """How the scores were obtained."""

    description: str
    optimistic: str | None = None
    """A short label, such as `in-sample`, when the scores flatter. Such scores promote nothing."""


@dataclass(frozen=True, eq=False)
class Result:
    """One model's backtest. The arrays follow `Leaderboard.rows`, and are empty if it failed."""

    spec: ModelSpec
    method: Method
    forecast: Floats = field(default_factory=lambda: np.empty(0))
    lower: Floats = field(default_factory=lambda: np.empty(0))
    upper: Floats = field(default_factory=lambda: np.empty(0))
    metrics: Mapping[str, float] = field(default_factory=dict)
    timings: Mapping[str, float] = field(default_factory=dict)
    """`fit_seconds`, `predict_seconds` and `cpu_seconds`."""
    findings: Findings = field(default_factory=Findings)
    error: str | None = None
    learned: Any = None
    """What the plan needs to refit this model for production, such as weights and calibration."""
    model: Any = None
    """The last fold's fit, where one was made in this run."""
    fold: Any = None
    """The fold that `model` was fitted for."""
    rows: pd.DataFrame | None = None
    """The rows it was scored on, where its entry has a method other than the job's."""

    @property
    def name(self) -> str:
        return self.spec.name


@dataclass(frozen=True, eq=False)
class Leaderboard:
    job: str
    metric: str
    method: Method
    rows: pd.DataFrame
    """The scored rows: `series`, `origin`, `time`, `step` (from 1), `actual`, the `naive` forecast,
    `scale` (MASE's denominator) and `block`, which numbers the independent units of a paired test.
    A table has row numbers in `time` and folds in `origin`."""
    results: tuple[Result, ...]
    """Best first within each method, honest methods before optimistic ones, failures last."""

    def __getitem__(self, name: str) -> Result:
        return {result.name: result for result in self.results}[name]

    @property
    def finished(self) -> tuple[Result, ...]:
        return tuple(result for result in self.results if result.error is None)

    @property
    def contenders(self) -> tuple[Result, ...]:
        """The results that may be promoted, best first: honest, and by the job's own method."""
        return tuple(r for r in self.finished if r.rows is None and r.method.optimistic is None)

    @property
    def sections(self) -> tuple[tuple[Method, tuple[Result, ...]], ...]:
        """The results by method. Scores compare only within a section."""
        methods = dict.fromkeys(result.method for result in self.results)
        return tuple((m, tuple(r for r in self.results if r.method == m)) for m in methods)

    def scores(self) -> pd.DataFrame:
        """One row per model, best first."""
        return pd.DataFrame(
            {"model": r.name, **r.metrics, **r.timings, "optimistic": r.method.optimistic}
            | {"method": r.method.description, "error": r.error}
            for r in self.results
        )

    def forecasts(self, *names: str) -> pd.DataFrame:
        """The backtest rows of the named models, or of all."""
        frames = [
            self.rows_of(r).assign(model=r.name, forecast=r.forecast, lower=r.lower, upper=r.upper)
            for r in self.finished
            if not names or r.name in names
        ]
        return pd.concat(frames, ignore_index=True)[ROW_COLUMNS]

    def exports(self) -> dict[str, pd.DataFrame]:
        """The files that entries ask for, by name. Times are text: `2011-01-20 17:00:00`."""
        return {
            export.file: self.forecasts(r.name)
            .astype({"time": str})[list(export.columns)]
            .rename(columns=export.columns)
            for r in self.finished
            if (export := r.spec.export)
        }

    def scores_by_series(self, name: str) -> pd.DataFrame:
        rows = self.rows_of(self[name])
        actual, naive, scale = (rows[column].to_numpy() for column in ("actual", "naive", "scale"))
        forecast = self[name].forecast
        return pd.DataFrame(
            {"series": series, **score(actual[at], forecast[at], naive[at], scale[at])}
            for series, at in rows.groupby("series", observed=True).indices.items()
        )

    def rows_of(self, result: Result) -> pd.DataFrame:
        return self.rows if result.rows is None else result.rows
