"""One entry of the `models` list, and the features it is given."""

import hashlib
import json
from typing import Any, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from nightcast.config.backtest import Backtest
from nightcast.config.section import Names, Section, StoredSection

CalendarTerm = Literal[
    "time_of_day",
    "hour",
    "weekday",
    "day",
    "day_of_year",
    "month",
    "year",
    "day_off",
    "trend",
    "holiday",
    "before_holiday",
    "after_holiday",
    "bridge_day",
]
CyclicalTerm = Literal["time_of_day", "hour", "weekday", "day", "day_of_year", "month"]


class FeatureSet(Section):
    """A key left out takes the model's own default."""

    defaults: bool = True
    """`false` starts from no features at all, so that only the keys given here count."""
    columns: Names | None = None
    """The known and observed columns to use. Default: all that the job names."""
    one_hot: bool = True
    """One column per value of each code; `false` passes codes as plain numbers."""
    calendar: tuple[CalendarTerm, ...] = ()
    """Calendar facts of the step forecast. Those that never vary are dropped."""
    cyclical: tuple[CyclicalTerm, ...] = ()
    """Calendar facts as a sine and a cosine."""
    known_means: tuple[PositiveInt, ...] = ()
    """Each known number's mean over these numbers of steps before the step forecast."""
    memory: bool = False
    """The latest known value."""
    slope: bool = False
    """The latest known value's change from the step before."""
    lags: tuple[PositiveInt, ...] = ()
    """Values this many steps before the origin."""
    seasonal_lags: int = Field(0, ge=0)
    """How many of the latest known values at the same point of each season."""
    rolling: bool | tuple[PositiveInt, ...] = False
    """Mean and deviation over these numbers of steps before the origin; `true` for each season."""
    relative: bool = False
    """Divide the target and its lags by the recent level, so that trees can follow growth."""
    log_target: bool = False
    """Fit log(1 + target), which suits relative errors and RMSLE."""
    linear_base: bool = False
    """Fit least squares first and the model to what is left: trees are poor at straight slopes."""
    scale: Literal["none", "minmax", "zscore"] = "none"
    """Scaling of numeric features, fitted on training rows."""

    def uses(self, column: str) -> bool:
        return self.columns is None or column in self.columns

    def over(self, defaults: "FeatureSet") -> "FeatureSet":
        if not self.defaults:
            return self
        return defaults.model_copy(update=self.model_dump(exclude_unset=True))


class Export(Section):
    file: str = Field(pattern=r"^\w[\w.-]*\.csv$", max_length=100)
    """A file name, such as `submission.csv`, in the job's folder under `forecasts/`."""
    columns: dict[Literal["series", "time", "actual", "forecast", "lower", "upper"], str] = Field(
        min_length=1
    )
    """The columns to write, in order, each with its heading in the file."""


class ModelSpec(StoredSection):
    name: str = Field(min_length=1, max_length=100)
    """The name on the leaderboard. Default: the model's."""
    model: str
    """A built-in model, or the import path of a scikit-learn regressor. Default: the name."""
    params: dict[str, Any] = Field(default_factory=dict)
    """Arguments of the model, over its defaults."""
    features: FeatureSet = FeatureSet()
    """Features, over the model's defaults."""
    parts: bool = False
    """Model each of `data.parts` on its own and sum the forecasts."""
    tuned: bool = False
    """Set by `nightcast tune`. On a table, the rows that tuning saw are left out of every score."""
    backtest: Backtest | None = None
    """How to score this entry, in place of the job's whole `backtest` section."""
    export: Export | None = None
    """Write this entry's backtest rows to a file."""

    @model_validator(mode="before")
    @classmethod
    def _complete(cls, value: Any) -> Any:
        return _with_name_and_model(value)

    def written_as(self, written: Any) -> Self:
        return super().written_as(_with_name_and_model(written))

    @property
    def key(self) -> str:
        """A digest of all that shapes the forecasts, whatever order it was written in."""
        settings = self.model_dump(exclude={"name", "export"}, exclude_unset=True)
        stated = {name: value for name, value in settings.items() if value}
        stated["backtest"] = settings.get("backtest")
        return hashlib.sha256(json.dumps(stated, sort_keys=True, default=repr).encode()).hexdigest()


def _with_name_and_model(value: Any) -> Any:
    if isinstance(value, str):
        return {"name": value, "model": value}
    if isinstance(value, dict) and (given := value.get("name") or value.get("model")):
        return {"name": given, "model": given} | value
    return value
