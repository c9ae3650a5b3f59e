"""The job: one table, one target, and the models that compete to forecast it."""

import re
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveInt, PrivateAttr, field_validator, model_validator

from nightcast.config.analysis import Analysis
from nightcast.config.backtest import Backtest
from nightcast.config.data import Data, Source
from nightcast.config.feeds import Clock, seconds_in
from nightcast.config.model import ModelSpec
from nightcast.config.publish import Destination
from nightcast.config.section import Names, Section, StoredSection
from nightcast.config.variables import without_plain_secrets
from nightcast.errors import suggest

Metric = Literal["mae", "rmse", "mse", "r2", "mape", "wape", "mase", "rmsle", "rmsse", "pinball"]

NEXT_DAY = "next_day"
CRON_LINE = re.compile(r"\s*(\S+(\s+\S+){4}|@(hourly|daily|weekly|monthly|yearly))\s*")
"""Only the shape. `servers.schedule` checks the fields, with Prefect, which is slow to import."""


class ForecastSettings(Section):
    horizon: PositiveInt | None = None
    """Steps to forecast. Default: a day of sub-daily data, a week of daily data, and so on."""
    issue_at: Clock | None = None
    """The local time at which forecasts are made, such as `"09:00"`."""
    start: str | None = None
    """Where the delivered steps begin: `next_day`, or a duration after the issue time. Default: the
    step after the last actual; with `issue_at` or `data.delay`, the step under way."""
    interval: float = Field(0.8, gt=0, lt=1)
    """The share of actuals that the prediction interval should cover."""
    quantiles: tuple[Annotated[float, Field(gt=0, lt=1)], ...] = Field((), max_length=99)
    """Levels to publish, such as `[0.5, 0.95]`, each as a column like `q0.95`."""
    totals: tuple[Names, ...] = ()
    """Groups of series to sum, each a list of series or static columns, such as `[[brand], []]`.
    `[]` is the grand total."""
    cumulative: bool = False
    """Also sum each series and group from the first step to every step, as for a lead time."""
    overrides: Source | None = None
    """A planner's values, published in place of the model's: a source with the series and time
    columns, `value`, `author` and `reason`."""

    @field_validator("start")
    @classmethod
    def _is_start(cls, start: str | None) -> str | None:
        try:
            if start not in (None, NEXT_DAY):
                seconds_in(str(start))
        except ValueError as error:
            raise ValueError(f"{error}. It may also be `{NEXT_DAY}`") from None
        return start

    @field_validator("quantiles", mode="before")
    @classmethod
    def _one_or_several(cls, levels: Any) -> Any:
        for level in (levels := [levels] if isinstance(levels, int | float) else levels) or ():
            if isinstance(level, int | float) and not 0 < level < 1:
                raise ValueError(f"{level} is not a quantile between 0 and 1, such as 0.95")
        return levels

    @property
    def levels(self) -> dict[str, float]:
        """Each published quantile's column and level."""
        tail = round((1 - self.interval) / 2, 12)
        return {"lower": tail, "upper": 1 - tail} | {
            f"q{q:.10g}": q for q in sorted(self.quantiles)
        }


class Compute(Section):
    engine: Literal["threads", "dask"] = "threads"
    """Where folds and partitions run. `dask` needs the extra of that name."""
    workers: PositiveInt | None = None
    """Folds or partitions at once. Default: one per core."""
    scheduler: str | None = None
    """The address of an existing Dask scheduler. Implies `engine: dask`."""
    memory_limit: str | None = Field(None, pattern=r"^\d+(\.\d+)? ?[MG]i?B$")
    """Of each process of a local Dask cluster, such as `2GB`. Default: its share of the machine."""
    scratch: str | None = None
    """The folder for a large job's partitions while it runs, which Dask workers must share.
    Default: one in the workspace."""
    series_per_group: PositiveInt | None = None
    """Split the series into groups of this size, each with its own fit of every model."""

    @property
    def on_dask(self) -> bool:
        return self.engine == "dask" or self.scheduler is not None


class Job(StoredSection):
    name: str = Field(pattern=r"^\w[\w.-]*$", max_length=100)
    """Names the MLflow experiment, the registered model and the output folders."""
    description: str = ""
    """A line about the job."""
    data: Data
    forecast: ForecastSettings = ForecastSettings()
    backtest: Backtest = Backtest()
    models: tuple[ModelSpec, ...] = ()
    """The models to compare. Default: those that [models.md](models.md) marks as default, and the
    members of the default ensemble that suit the data."""
    metric: Metric = "mae"
    """Ranks the leaderboard and decides promotion."""
    seed: int = Field(0, ge=0)
    """Seeds every model and split."""
    schedule: str | None = "0 2 * * *"
    """When `nightcast up` retrains, as cron in `data.timezone` or else local time; `null` never.
    With `forecast.issue_at`, the default is that time of each day."""
    publish: tuple[Destination, ...] = ()
    """Tables and files that also receive each forecast and its totals."""
    notify: Names = ()
    """Apprise URLs that receive failures and alerts."""
    notify_headline: bool = False
    """Also send them each published forecast's total and range, on good nights too."""
    keep_days: float | None = Field(None, ge=0, allow_inf_nan=False)
    """After each night, delete older MLflow runs, versions, reports, Prefect flow runs and files of
    `forecasts/<job>/history/`, except those still in use. Default: keep everything."""
    compute: Compute = Compute()
    analysis: Analysis | None = None

    _folder: Path = PrivateAttr(default_factory=Path)
    _frames: dict[int, Any] = PrivateAttr(default_factory=dict)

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
        if schedule is not None and not CRON_LINE.fullmatch(schedule):
            raise ValueError(
                f"{schedule!r} is not a cron line like '0 2 * * *', which has five fields: "
                "minute, hour, day, month and weekday"
            )
        return schedule

    @model_validator(mode="after")
    def _totals_name_attributes(self) -> Self:
        if (self.forecast.totals or self.forecast.cumulative) and not self.data.time:
            raise ValueError("`forecast.totals` and `cumulative` need a `data.time` column")
        if self.forecast.overrides and not self.data.time:
            raise ValueError("`forecast.overrides` needs a `data.time` column")
        attributes = (*self.data.series, *self.data.static)
        for name in {name for by in self.forecast.totals for name in by}.difference(attributes):
            choices = suggest(name, attributes) if attributes else ""
            raise ValueError(
                f"`forecast.totals` groups by {name!r}, which is in neither `data.series` nor "
                f"`data.static`. {choices}"
            )
        return self

    @model_validator(mode="after")
    def _can_be_issued(self) -> Self:
        if self.has_issue_times and (not self.data.time or self.data.ends == "own"):
            raise ValueError(
                "`forecast.issue_at`, `forecast.start` and `data.delay` need a `data.time` column, "
                "and series that end together, not `data.ends: own`"
            )
        if self.forecast.issue_at and "schedule" not in self.model_fields_set:
            hour, minute = map(int, self.forecast.issue_at.split(":"))
            vars(self)["schedule"] = f"{minute} {hour} * * *"  # Still a default, so not stored.
        return self

    @property
    def has_issue_times(self) -> bool:
        """Whether the clock, and not the last actual, decides which steps are forecast."""
        return bool(self.data.delay or self.forecast.issue_at or self.forecast.start)

    @property
    def frames(self) -> dict[int, Any]:
        """The data frames that Python gave as sources, by their position in `data.join`."""
        return self._frames

    @property
    def wants_mean(self) -> bool:
        """Whether the metric is a squared error, which the mean and not the median minimises."""
        return self.metric in ("rmse", "mse", "r2", "rmsse")

    @property
    def folder(self) -> Path:
        """What the job's paths are relative to."""
        return self._folder

    @property
    def sources(self) -> tuple[Source, ...]:
        """All that a run reads."""
        own = (self.data.source, self.data.future, self.forecast.overrides)
        return tuple(filter(None, [*own, *(join.source for join in self.data.join)]))

    def without_overrides(self) -> "Job":
        """As a registered version has it: a planner's file is no part of the model."""
        if self.forecast.overrides is None:
            return self
        settings = self.forecast.model_dump(exclude_unset=True, exclude={"overrides"})
        return self.model_copy(update={"forecast": ForecastSettings(**settings)})

    def located_in(self, folder: Path, frames: dict[int, Any] | None = None) -> "Job":
        job = self.model_copy()
        job._folder, job._frames = folder, frames or self._frames
        return job

    def analysed_by(self, engine: str | None) -> "Job":
        """With that engine in place of the analysis's own."""
        if engine is None:
            return self
        analysis = (self.analysis or Analysis()).model_copy(update={"engine": engine})
        return self.model_copy(update={"analysis": analysis})

    def written_as(self, written: Any) -> Self:
        # Each entry of `models` remembers its own variables, as it is also stored alone.
        job, written = self, dict(written)
        if self.models:
            specs = tuple(map(ModelSpec.written_as, self.models, written.pop("models")))
            job = self.model_copy(update={"models": specs})
        return StoredSection.written_as(job, written)

    def document(self) -> dict[str, Any]:
        specs = {"models": [spec.document() for spec in self.models]} if self.models else {}
        return super().document() | specs

    def public_document(self) -> dict[str, Any]:
        """`document` without `notify` and `publish`, or credentials that were written in plain."""
        document = {k: v for k, v in self.document().items() if k not in ("notify", "publish")}
        for key in document.keys() & {"data", "forecast", "compute"}:
            document[key] = without_plain_secrets(document[key])
        return document
