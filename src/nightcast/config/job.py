"""The job: one table, one target, and the field of models that compete to forecast it."""

from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from cronsim import CronSim, CronSimError
from pydantic import Field, PositiveInt, PrivateAttr, field_validator

from nightcast.config.analysis import Analysis
from nightcast.config.backtest import Backtest
from nightcast.config.data import Data
from nightcast.config.model import ModelSpec
from nightcast.config.section import Names, Section

Metric = Literal["mae", "rmse", "mse", "r2", "mape", "wape", "mase", "rmsle"]


class ForecastSettings(Section):
    horizon: PositiveInt | None = None
    """Steps to forecast. Default: a day of sub-daily data, a week of daily data, and so on."""
    interval: float = Field(0.8, gt=0, lt=1)
    """The share of actuals that the prediction interval should cover."""


class Compute(Section):
    engine: Literal["threads", "dask"] = "threads"
    """Where models are fitted. `dask` needs the extra of that name."""
    workers: PositiveInt | None = None
    """Models fitted at once. Default: one per core."""
    scheduler: str | None = None
    """The address of an existing Dask scheduler. Implies `engine: dask`."""
    series_per_group: PositiveInt | None = None
    """Split the series into groups of this size, each with its own fit of every model."""

    @property
    def on_dask(self) -> bool:
        return self.engine == "dask" or self.scheduler is not None


class Job(Section):
    name: str = Field(pattern=r"^\w[\w.-]*$", max_length=100)
    """Names the MLflow experiment, the registered model and the output folders."""
    description: str = ""
    """A line about the job."""
    data: Data
    forecast: ForecastSettings = ForecastSettings()
    backtest: Backtest = Backtest()
    models: tuple[ModelSpec, ...] = ()
    """The contestants. Default: every built-in model that fits the data, except `chronos`."""
    metric: Metric = "mae"
    """Ranks the leaderboard and decides promotion."""
    seed: int = Field(0, ge=0)
    """Seeds every model and split."""
    schedule: str | None = "0 2 * * *"
    """When `nightcast up` retrains, as cron in `data.timezone` or else local time; `null` never."""
    notify: Names = ()
    """Apprise URLs that receive failures and alerts."""
    compute: Compute = Compute()
    analysis: Analysis | None = None

    _folder: Path = PrivateAttr(default_factory=Path)

    @field_validator("models")
    @classmethod
    def _names_differ(cls, models: tuple[ModelSpec, ...]) -> tuple[ModelSpec, ...]:
        for name, count in Counter(spec.name for spec in models).items():
            if count > 1:
                raise ValueError(f"{count} entries are named {name!r}; give each its own `name`")
        return models

    @field_validator("schedule")
    @classmethod
    def _is_cron(cls, schedule: str | None) -> str | None:
        try:
            if schedule is not None:
                CronSim(schedule, datetime.now())
        except CronSimError as error:
            raise ValueError(f"{schedule!r} is not a cron line like '0 2 * * *': {error}") from None
        return schedule

    @property
    def folder(self) -> Path:
        """What the job's paths are relative to."""
        return self._folder

    def located_in(self, folder: Path) -> "Job":
        job = self.model_copy()
        job._folder = folder
        return job

    def analysed_by(self, engine: str | None) -> "Job":
        """With that engine in place of the analysis's own."""
        if engine is None:
            return self
        analysis = (self.analysis or Analysis()).model_copy(update={"engine": engine})
        return self.model_copy(update={"analysis": analysis})

    def document(self) -> dict[str, Any]:
        """The job as its file would state it, with secrets still written as `${VAR}`."""
        return self.model_dump(mode="json", exclude_unset=True)
