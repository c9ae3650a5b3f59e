"""What a backtest returns: every model's forecasts and scores on the same rows, ranked."""

import html
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np
import pandas as pd

from nightcast.arrays import Floats
from nightcast.backtesting.error_sums import ErrorSums
from nightcast.config.job import Job
from nightcast.config.model import ModelSpec
from nightcast.errors import InputError
from nightcast.forecast import Forecast, with_key_columns
from nightcast.models.contract import Findings
from nightcast.partitioned_frame import PartitionedFrame, concatenated
from nightcast.totals.summing import TotalsRequest, sum_forecast

_ROW_COLUMNS = ["model", "series", "origin", "time", "actual"]
HEADLINE_METRICS = ("mae", "rmse", "r2", "mase", "skill", "mean_bias", "coverage")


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
    values: dict[str, Floats] = field(default_factory=dict)
    """`forecast`, `lower`, `upper`, `mean` and the job's quantiles."""
    metrics: Mapping[str, float] = field(default_factory=dict)
    timings: Mapping[str, float] = field(default_factory=dict)
    """`fit_seconds`, `predict_seconds` and `cpu_seconds`."""
    findings: Findings = field(default_factory=Findings)
    error: str | None = None
    calibration: Any = None
    """For the next forecast: a `Calibration`, or for a table its quantiles' offsets."""
    model: Any = None
    """The last fold's fit, where one was made in this run."""
    split: Any = None
    """That fold's split."""
    rows: pd.DataFrame | None = None
    """The rows it was scored on, where it is no finalist or has a method other than the job's."""
    by_origin: Callable[[], Iterator[tuple[Forecast, Floats]]] | None = None
    """Gives each origin's forecast of its scored rows, with their actuals."""
    sums: ErrorSums | None = None
    """What `metrics` were computed from."""
    stored: PartitionedFrame | None = None
    """In a large job, in place of `values`: its rows with their values, in files."""

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def forecast(self) -> Floats:
        return self.values.get("forecast", np.empty(0))

    @property
    def lower(self) -> Floats:
        return self.values.get("lower", np.empty(0))

    @property
    def upper(self) -> Floats:
        return self.values.get("upper", np.empty(0))


@dataclass(frozen=True, eq=False)
class BacktestResult:
    settings: Job
    method: Method
    rows: pd.DataFrame
    """The scored rows: `series`, `origin`, `time`, `step` (from 1), `actual`, the `naive` forecast,
    `scale` and `rms` (the denominators of MASE and RMSSE) and `block`, the unit of a paired test.
    A table has row numbers in `time` and folds in `origin`. Empty for a large job."""
    results: tuple[ModelResult, ...]
    """Best first within each method, optimistic methods after the others, failures last."""
    attributes: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The key and static columns, by series."""
    sample: "BacktestResult | None" = None
    """For a large job: every model on a sample of the series."""

    @property
    def job(self) -> str:
        return self.settings.name

    @property
    def metric(self) -> str:
        return self.settings.metric

    def __repr__(self) -> str:
        return "\n\n".join(f"{heading}\n{table.to_string()}" for heading, table in self._tables())

    def _repr_html_(self) -> str:
        return "".join(f"<p>{html.escape(text)}</p>{t.to_html()}" for text, t in self._tables())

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
            | self.on_sample(r)
            | {"error": r.error, "warnings": list(r.findings.warnings)}
            for rank, r in enumerate(self.results, start=1)
        ]

    def on_sample(self, result: ModelResult) -> dict[str, Any]:
        """In a large job: its score on the sample, which all share, and what it was `scored_on`."""
        if self.sample is None:
            return {}
        score = self.sample[result.name].metrics.get(self.metric)
        scored_on = "all series" if result.method == self.method else "sample"
        return {f"sample_{self.metric}": score, "scored_on": scored_on}

    def forecasts(self, *names: str) -> pd.DataFrame:
        """The backtest rows of the named models, or of all."""
        frames = []
        for result in self._named(names):
            frame = concatenated(list(self.forecast_partitions(result)))
            if result.stored:  # In the order of the series, as for any other model.
                places = self.attributes.index.get_indexer(frame["series"].cat.categories)
                frame = frame.iloc[np.argsort(places[frame["series"].cat.codes], kind="stable")]
            frames.append(frame)
        return concatenated(frames).reset_index(drop=True)

    def forecast_partitions(self, result: ModelResult) -> Iterator[pd.DataFrame]:
        """`forecasts` of one model, a partition of its series at a time."""
        keys = self.settings.data.series
        for rows in self.scored_rows(result):
            values = rows.columns.difference(self.rows_of(result).columns, sort=False)
            rows = rows.assign(model=result.name)[[*_ROW_COLUMNS, *values]]
            yield with_key_columns(rows, self.attributes, keys, bool(self.sample))

    def scored_rows(self, result: ModelResult) -> PartitionedFrame:
        """The columns of `rows`, and the model's `values`."""
        return result.stored or PartitionedFrame.of(self.rows_of(result).assign(**result.values))

    def totals(
        self, *names: str, by: str | Sequence[str] | None = None, cumulative: bool | None = None
    ) -> pd.DataFrame:
        """`Forecast.totals` at each origin, with `model` and `actual`, over the scored rows."""
        request = TotalsRequest.of(self.settings, by, cumulative)
        frames = [
            sum_forecast(forecast, request, actual).to_frame().assign(model=result.name)
            for result in self._named(names)
            for forecast, actual in (result.by_origin() if result.by_origin else ())
        ]
        if not frames:
            raise InputError("Totals need a rolling-origin backtest of timed data.")
        return pd.concat(frames, ignore_index=True)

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
        return cast(ErrorSums, self[name].sums).scores_by_series()

    def rows_of(self, result: ModelResult) -> pd.DataFrame:
        return self.rows if result.rows is None else result.rows

    def _named(self, names: Sequence[str]) -> list[ModelResult]:
        return [result for result in self.finished if not names or result.name in names]

    def _tables(self) -> Iterator[tuple[str, pd.DataFrame]]:
        shown = dict.fromkeys([self.metric, *HEADLINE_METRICS, "optimistic", "error"])
        for method, scores in self.scores().set_index("model").groupby("method", sort=False):
            table = scores.reindex(columns=shown).dropna(axis="columns", how="all").round(3)
            yield f"{method}. Ranked by {self.metric.upper()}.", table
