"""What a backtest returns: every model's forecasts and scores on the same rows, ranked."""

import html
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
HEADLINE_METRICS = ("mae", "rmse", "r2", "mase", "skill", "coverage")


@dataclass(frozen=True)
class Method:
    """How the scores were obtained."""

    description: str
    optimistic: str | None = None
    """A short label, such as `in-sample`, for scores that are too good. They promote nothing."""


@dataclass(frozen=True, eq=False)
class ModelResult:
    """One model's backtest. The arrays follow `BacktestResult.rows`, and are empty if it failed."""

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
    calibration: Any = None
    """For the next forecast: a `Calibration`, or for a table its interval's half-width."""
    model: Any = None
    """The last fold's fit, where one was made in this run."""
    split: Any = None
    """That fold's split."""
    rows: pd.DataFrame | None = None
    """The rows it was scored on, where its spec has a method other than the job's."""

    @property
    def name(self) -> str:
        return self.spec.name


@dataclass(frozen=True, eq=False)
class BacktestResult:
    job: str
    metric: str
    method: Method
    rows: pd.DataFrame
    """The scored rows: `series`, `origin`, `time`, `step` (from 1), `actual`, the `naive` forecast,
    `scale` (MASE's denominator) and `block`, which numbers the independent units of a paired test.
    A table has row numbers in `time` and folds in `origin`."""
    results: tuple[ModelResult, ...]
    """Best first within each method, optimistic methods after the others, failures last."""

    def __repr__(self) -> str:
        return f"{self._heading}\n{self._summary().to_string()}"

    def _repr_html_(self) -> str:
        return f"<p>{html.escape(self._heading)}</p>{self._summary().to_html()}"

    def __getitem__(self, name: str) -> ModelResult:
        return {result.name: result for result in self.results}[name]

    @property
    def finished(self) -> tuple[ModelResult, ...]:
        return tuple(result for result in self.results if result.error is None)

    @property
    def promotable(self) -> tuple[ModelResult, ...]:
        """The results that may be promoted, best first: out of sample, by the job's own method."""
        return tuple(r for r in self.finished if r.rows is None and r.method.optimistic is None)

    @property
    def sections(self) -> tuple[tuple[Method, tuple[ModelResult, ...]], ...]:
        """The results by method. Scores compare only within a section."""
        methods = dict.fromkeys(result.method for result in self.results)
        return tuple((m, tuple(r for r in self.results if r.method == m)) for m in methods)

    def scores(self) -> pd.DataFrame:
        """One row per model, best first."""
        return pd.DataFrame(self.records()).drop(columns=["rank", "warnings"])

    def records(self) -> list[dict[str, Any]]:
        """The leaderboard as plain values, for JSON, the terminal and Prefect."""
        return [
            {"rank": rank, "model": r.name, **r.metrics, **r.timings}
            | {"optimistic": r.method.optimistic, "method": r.method.description}
            | {"error": r.error, "warnings": list(r.findings.warnings)}
            for rank, r in enumerate(self.results, start=1)
        ]

    def forecasts(self, *names: str) -> pd.DataFrame:
        """The backtest rows of the named models, or of all."""
        frames = [
            self.rows_of(r).assign(model=r.name, forecast=r.forecast, lower=r.lower, upper=r.upper)
            for r in self.finished
            if not names or r.name in names
        ]
        return pd.concat(frames, ignore_index=True)[ROW_COLUMNS]

    def exports(self) -> dict[str, pd.DataFrame]:
        """Each model's `export`, by file name. Times are text: `2011-01-20 17:00:00`."""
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

    def rows_of(self, result: ModelResult) -> pd.DataFrame:
        return self.rows if result.rows is None else result.rows

    @property
    def _heading(self) -> str:
        return f"{self.method.description}. Ranked by {self.metric.upper()}."

    def _summary(self) -> pd.DataFrame:
        shown = dict.fromkeys([self.metric, *HEADLINE_METRICS, "optimistic", "error"])
        scores = self.scores().set_index("model").reindex(columns=shown)
        return scores.dropna(axis="columns", how="all").round(3)
