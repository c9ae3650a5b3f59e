"""Fit, predict and backtest, with no server and no files."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
import pandas as pd

from nightcast.arrays import Flags, Ints
from nightcast.backfill import Backfill
from nightcast.backtesting.candidates import candidates
from nightcast.backtesting.planning import make_plan
from nightcast.backtesting.promotion import decide
from nightcast.backtesting.result import BacktestResult
from nightcast.config.backtest import Backtest
from nightcast.config.data import Data
from nightcast.config.job import ForecastSettings
from nightcast.config.load import JobLike, load_job
from nightcast.config.model import ModelSpec
from nightcast.data.align import continued, is_continuation
from nightcast.data.extend import table_rows, with_rows
from nightcast.data.known import as_known, as_observed, missing_patterns
from nightcast.data.load import load
from nightcast.data.panel import Panel
from nightcast.data.remembered import remembered_by
from nightcast.data.restore import with_history
from nightcast.data.table import Table
from nightcast.errors import InputError, NightcastError, suggest
from nightcast.features.context import FeatureContext
from nightcast.fitted import PanelFit, TableFit
from nightcast.fitted_partitions import PartitionedFit
from nightcast.forecast import Forecast, positions_of
from nightcast.models.ensemble import Ensemble
from nightcast.models.new_series import forecast_new_series, is_new, labels_of, relatives_of
from nightcast.models.pipeline import FALLBACK
from nightcast.models.usual_values import UsualValues
from nightcast.overrides import with_overrides
from nightcast.scenarios import Scenario

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

ModelLike = str | Mapping[str, Any] | ModelSpec
_JOB_KEYS = ("name", "metric", "seed", "backtest", "compute", "publish")
_KEYS = (*Data.model_fields, *ForecastSettings.model_fields, *_JOB_KEYS)


class Forecaster:
    """A model of one table of demand.

    Args:
        model: A model as a job's `models` would list it, or a list of them, of which `fit` takes
            the best. Default: the best of the default models.
        **keys: The keys of a job's `data` and `forecast` sections, such as `time`, `target`,
            `series`, `known` and `horizon`; and `name`, `metric`, `seed`, `backtest`, `compute`
            and `publish`.

    Attributes:
        job: The settings.
        spec_: The model that was fitted.
        data_: The data that it was fitted on.
        fits_: The fitted model and its calibration, by the known columns that it does without.
    """

    spec_: ModelSpec
    data_: Panel | Table
    fits_: dict[tuple[str, ...], PanelFit | PartitionedFit | TableFit]

    def __init__(self, model: ModelLike | Sequence[ModelLike] | None = None, **keys: Any) -> None:
        for key in sorted(keys.keys() - _KEYS):
            raise InputError(f"Forecaster has no argument {key!r}. {suggest(key, _KEYS)}")
        data, forecast = (
            {key: keys.pop(key) for key in list(keys) if key in section.model_fields}
            for section in (Data, ForecastSettings)
        )
        document = {"name": "forecast", "data": data, "forecast": forecast, **keys}
        if model is not None:
            document["models"] = model if isinstance(model, list | tuple) else [model]
        self.job = load_job(document)
        candidates(self.job)

    @classmethod
    def from_job(cls, job: JobLike, model: str | None = None) -> Self:
        """`model` names one of the job's models, or a built-in one, to use alone."""
        forecaster, job = cls.__new__(cls), load_job(job)
        chosen = {"models": candidates(job, [model])} if model else {}
        forecaster.job = job.model_copy(update=chosen)
        return forecaster

    def to_job(
        self, path: str | Path, source: str | Path | Mapping[str, str] | None = None
    ) -> None:
        """Write a job file for `nightcast run`. `source` is relative to that file."""
        from nightcast.saving import write_job

        write_job(self.job, Path(path), source)

    def save(self, path: str | Path) -> None:
        """Write the fitted model, its settings and its data to the folder `path`."""
        from nightcast.saving import save

        self._require_fit()
        save(self, Path(path))

    @classmethod
    def load(cls, path: str | Path) -> "Forecaster":
        """Load only folders that you trust: the fitted model is a pickle."""
        from nightcast.saving import load

        return load(cls, Path(path))

    def backtest(
        self, frame: pd.DataFrame | None = None, models: Sequence[str] = ()
    ) -> BacktestResult:
        """Score the models on `frame`, or on the job's source. `models` names others to score.

        Where the job has run in this workspace, origins get the known values of their night.
        """
        candidates(self.job, models)
        data = load(self.job, frame).data
        specs = candidates(self.job, models, data)
        return make_plan(self.job, specs, data, remembered_by(self.job)).run()

    def backfill(self, first: str, last: str, frame: pd.DataFrame | None = None) -> pd.DataFrame:
        """The forecasts as they would have been issued from `first` to `last`, beside actuals."""
        past = Backfill.of(self, frame, remembered_by(self.job))
        times = past.issue_times(str(first), str(last))
        spec = self.spec_ if hasattr(self, "spec_") else past.best_model(times[0], ())
        return pd.concat([past.forecast(spec, issued) for issued in times], ignore_index=True)

    def fit(self, frame: pd.DataFrame | None = None, as_of: str | None = None) -> Self:
        """Learn from `frame`, or from the job's source, without what was unknown at `as_of`.

        A backtest comes first: its errors set the interval and an ensemble's weights.
        """
        candidates(self.job)
        loaded = load(self.job, frame, as_of and str(as_of), forecasting=True)
        if loaded.future_error:
            raise loaded.future_error
        # Known columns that have no values for the horizon yet may get them in `predict`.
        data = loaded.data
        if isinstance(data, Panel):
            data = as_known(data, self.job.data.known)
        if len(specs := candidates(self.job, data=data)) == 1:
            self.refit(specs[0], data)
        else:
            leaderboard = make_plan(self.job, specs, data).run()
            if (best := (decision := decide(leaderboard, None)).winner) is None:
                raise NightcastError(leaderboard.results[0].error or decision.reason)
            self.refit(best.spec, data, best.calibration)
        self.data_ = loaded.data
        return self

    def refit(self, spec: ModelSpec, data: Panel | Table, calibration: Any = None) -> Self:
        """Fit that model on data that has been read, with its backtest's calibration if at hand."""
        self.fits_ = {self._unknown_in(data): self._fit(spec, data, calibration)}
        self.spec_, self.data_ = spec, data
        return self

    def predict(
        self,
        future: pd.DataFrame | None = None,
        as_of: str | None = None,
        *,
        scale: Mapping[str, float | str] | None = None,
        set: Mapping[str, float | str] | None = None,
        overrides: pd.DataFrame | None = None,
    ) -> Forecast:
        """The horizon after the last actual; for a plain table, the rows without a target.

        `future` is in the columns of the data. Its rows supply known columns for the horizon, and
        those with a target are newer history. For a plain table they are the rows to predict.
        Rows of a joined source may be among them. `as_of` is the time of the forecast.

        `scale` and `set` make a scenario, by changing known columns over the horizon; the forecast
        then has a `baseline` too. `overrides` are rows in place of the job's file of them.
        """
        self._require_fit()
        data: Any = self.data_
        if isinstance(data, Table):
            data = data if future is None else table_rows(data, self.job, future)
        elif as_of or future is not None:
            rows = pd.DataFrame() if future is None else future
            data = with_rows(self._training_panel(), self.job, rows, as_of and str(as_of))
        forecast = Scenario(scale or {}, set or {}).forecast(
            self.predict_from, data, self.job, self.data_
        )
        return with_overrides(forecast, self.job, overrides)

    def can_predict_from(self, data: Panel | Table) -> bool:
        """Whether `data` has the columns and steps of the fit, and does not end before it."""
        own = self.data_
        if isinstance(own, Panel) and isinstance(data, Panel):
            return data is own or is_continuation(data, own)
        return type(own) is type(data) and all(
            name in data.known and (name in data.categories) == (name in own.categories)
            for name in own.known
        )

    def predict_from(self, data: Panel | Table) -> Forecast:
        """From a later reading of the source, with no refit. The fit need not know every series."""
        if isinstance(data, Table):
            return self._predict_table(data, np.flatnonzero(np.isnan(data.target)))
        forecast, is_forecast = self._forecast_panel(data)
        if len(new := np.flatnonzero(is_new(data, self.job) | data.active & ~is_forecast)):
            self._put_new_series(forecast, data, new)
        if not forecast.distribution.is_complete:
            raise NightcastError(f"{self.spec_.name} left steps without a forecast.")
        return forecast

    def model_for(self, panel: Panel) -> tuple[Ensemble, FeatureContext]:
        """The fitted model behind `predict_from(panel)`, and its features, for explanations."""
        fit, inputs = self._fit_for(self._aligned(panel))
        return fit.model_for(inputs, self.job)

    def plot(self, series: str | list[str] | None = None, history: int | None = None) -> "Figure":
        """`predict().plot()`."""
        return self.predict().plot(series, history)

    def __repr__(self) -> str:
        document = self.job.document()
        keys = document["data"] | document.get("forecast", {})
        names = [self.spec_.name] if hasattr(self, "spec_") else [m.name for m in self.job.models]
        shown = {k: v[0] if isinstance(v, list) and len(v) == 1 else v for k, v in keys.items()}
        shown |= {"model": names if names[1:] else names[0]} if names else {}
        shown.pop("source", None)
        shown.pop("future", None)
        shown.pop("join", None)
        return f"Forecaster({', '.join(f'{key}={value!r}' for key, value in shown.items())})"

    def _require_fit(self) -> None:
        if not hasattr(self, "spec_"):
            raise NightcastError("This Forecaster is not fitted. Call `fit` first.")

    def _unknown_in(self, data: Panel | Table) -> tuple[str, ...]:
        """The job's known columns of which `data` has only the past."""
        return tuple(name for name in self.job.data.known if name not in data.known)

    def _training_panel(self) -> Panel:
        return as_known(cast(Panel, self.data_), self.job.data.known)

    def _fit(
        self, spec: ModelSpec, data: Panel | Table, calibration: Any
    ) -> PanelFit | PartitionedFit | TableFit:
        calibration = self._calibrate(spec, data) if calibration is None else calibration
        if isinstance(data, Table):
            return TableFit.of(spec, data, calibration, self.job)
        return (PartitionedFit if data.is_large else PanelFit).of(data, calibration, self.job)

    def _calibrate(self, spec: ModelSpec, data: Panel | Table) -> Any:
        """By the job's own backtest, unless its errors are not out of sample."""
        job, timed = self.job, bool(self.job.data.time)
        if job.backtest.protocol(timed) not in (
            ("rolling",) if timed else ("kfold", "holdout", "5x2")
        ):
            job = job.model_copy(update={"backtest": Backtest()})
        return make_plan(job, (spec.model_copy(update={"backtest": None}),), data).calibrate()

    def _forecast_panel(self, data: Panel) -> tuple[Forecast, Flags]:
        """With blank rows for the series that the model has not seen; and which series it has.

        Steps that lack known values are forecast by a fit that does without those columns.
        """
        panel, forecast = self._aligned(data), Forecast.blank(self.job, data, self.spec_.name)
        is_seen = panel.active & (cast(Panel, self.data_).counts > 0) & (panel.counts > 0)
        wanted, rows = is_seen[:, None] & panel.due, data.rows_of(panel.series)
        positions, fits = positions_of(data)[rows], list[PanelFit | PartitionedFit]()
        for columns, steps in missing_patterns(panel).items():
            if fits and not (steps & wanted).any():
                continue
            fit, inputs = self._fit_for(as_observed(panel, columns))
            for part in fit.predict(inputs, self.job, steps & wanted, forecast.folder):
                forecast.distribution.put(
                    at := positions[part.series, part.steps], part.distribution
                )
                forecast.model[at[part.falls_back]] = FALLBACK
            fits.append(fit)
        is_forecast = np.isin(np.arange(len(data.series)), rows[is_seen])
        return replace(forecast, dependence=fits[0].calibration.dependence), is_forecast

    def _put_new_series(self, forecast: Forecast, panel: Panel, new: Ints) -> None:
        """The series at those rows are forecast from the others."""
        job, steps = self.job, np.flatnonzero(panel.due)
        if not len(rows := relatives_of(panel, job, new)):
            raise NightcastError("No series of the data is one that the model was fitted on.")
        others, own = (positions_of(panel)[np.ix_(each, steps)] for each in (rows, new))
        if usual := UsualValues.of(panel, job):
            at_usual = self._forecast_panel(usual.panel)[0].distribution.take(others.ravel())
            found = usual.forecast_new(job, at_usual, rows, steps, new)
        else:
            planned = forecast.distribution.take(others.ravel())
            found = forecast_new_series(panel, job, planned, rows, steps, new)
        forecast.distribution.put(own.ravel(), found)
        forecast.model[own] = np.array(labels_of(panel, job, new), object)[:, None]

    def _aligned(self, panel: Panel) -> Panel:
        """Later data, with the series, codes and first step of the fit."""
        own = cast(Panel, self.data_)
        if panel.archive and not own.is_large:
            panel = with_history(panel)
        if panel.series == own.series and _has_start_and_codes_of(panel, own):
            return panel
        return as_observed(continued(self._training_panel(), panel), self._unknown_in(panel))

    def _fit_for(self, panel: Panel) -> tuple[PanelFit | PartitionedFit, Panel]:
        """The fit that uses the known columns of `panel`, and only the past of the job's others."""
        if (unknown := self._unknown_in(panel)) not in self.fits_:
            training = as_observed(self._training_panel(), unknown)
            self.fits_[unknown] = self._fit(self.spec_, training, None)
        inputs = as_observed(as_known(panel, self.job.data.known), unknown)
        return cast(PanelFit | PartitionedFit, self.fits_[unknown]), inputs

    def _predict_table(self, table: Table, rows: Ints) -> Forecast:
        fit, training = cast(TableFit, self.fits_[()]), cast(Table, self.data_)
        distribution = fit.predict(table.take(rows), training, self.job)
        labels = np.full(len(rows), self.spec_.name)
        return Forecast(self.job, pd.DataFrame({"row": rows + 1}), distribution, labels)


def _has_start_and_codes_of(panel: Panel, fitted: Panel) -> bool:
    return (
        np.array_equal(panel.times[:, 0], fitted.times[:, 0])
        and panel.inputs.keys() == fitted.inputs.keys()
        and panel.attributes == fitted.attributes
        and all(panel.categories[n][: len(own)] == own for n, own in fitted.categories.items())
    )


def backtest(
    job: JobLike = "bikes", *, data: pd.DataFrame | None = None, models: Sequence[str] = ()
) -> BacktestResult:
    """A job's leaderboard, with no server and nothing stored. `data` replaces its source."""
    return Forecaster.from_job(job).backtest(data, models)
