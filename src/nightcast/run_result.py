"""What one run did. `status`, the report, notifications and the dashboards all read this."""

from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    import pandas as pd

    from nightcast.backtesting.result import BacktestResult
    from nightcast.partitioned_frame import PartitionedFrame

AlertKind = Literal[
    "stale",
    "truncated",
    "columns",
    "units",
    "unreadable",
    "series",
    "error",
    "coverage",
    "drift",
    "model",
    "damaged",
    "notification",
    "overrides",
    "destination",
    "prune",
]
_IN_MEMORY = {"in_memory": True}


@dataclass(frozen=True)
class Alert:
    """Something a person should know."""

    kind: AlertKind
    message: str
    column: str | None = None
    """The column at fault, where it is one."""
    series: tuple[str, ...] = ()
    """The series affected. Empty where it is the whole feed."""
    dates: str = ""
    """The times affected, such as `2024-05-30 to 2024-05-31`."""
    remedy: str = ""
    """What to do about it."""

    def __str__(self) -> str:
        return f"{self.message} {self.remedy}".rstrip()

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Alert":
        return replace(cls(**stored), series=tuple(stored.get("series", ())))


@dataclass(frozen=True)
class RunResult:
    """Stored as the job's `status.json`. Times are ISO 8601.

    A run that fails before it publishes changes only `run_id`, `last_run` and `failure`, so the
    rest always describes what is published.
    """

    job: str
    run_id: str | None = None
    """The Prefect flow run."""
    last_run: str | None = None
    last_retrain: str | None = None
    failure: str | None = None
    data_refused: bool = False
    """Whether the last good data was used in place of the night's."""
    champion: str | None = None
    """Its name on the leaderboard. None until a model is promoted."""
    version: str | None = None
    reason: str = ""
    """Why the champion was kept or promoted."""
    origin: str | None = None
    """Of the published forecast."""
    last_actual: str | None = None
    alerts: tuple[Alert, ...] = ()
    backtest_mae: float | None = None
    live: dict[str, float] | None = None
    """Scores of recent published forecasts."""
    scored_since: str | None = None
    """The first origin whose forecast is comparable with today's data."""
    damage_reported: str = ""
    """The latest folder of `.nightcast/damaged/` that an alert has named."""
    mlflow_url: str | None = None

    leaderboard: "BacktestResult | None" = field(default=None, compare=False, metadata=_IN_MEMORY)
    rows: "PartitionedFrame | None" = field(default=None, compare=False, metadata=_IN_MEMORY)
    total_rows: "PartitionedFrame | None" = field(default=None, compare=False, metadata=_IN_MEMORY)
    """`forecast` and `totals`, which for a large job stay in files until they are asked for."""
    live_rows: "pd.DataFrame | None" = field(default=None, compare=False, metadata=_IN_MEMORY)
    """The latest published rows whose actuals have arrived, with `actual`, `naive` and `night`."""
    live_nights: "pd.DataFrame | None" = field(default=None, compare=False, metadata=_IN_MEMORY)
    """The scores of each recent night."""
    headline: str = field(default="", compare=False, metadata=_IN_MEMORY)
    """The forecast's total and its range, as the report opens with them."""
    forecast_file: Path | None = field(default=None, metadata=_IN_MEMORY)
    exports: tuple[Path, ...] = field(default=(), metadata=_IN_MEMORY)
    report: Path | None = field(default=None, metadata=_IN_MEMORY)

    @cached_property
    def forecast(self) -> "pd.DataFrame | None":
        """As written to `forecast_file`."""
        return None if self.rows is None else self.rows.to_frame()

    @cached_property
    def totals(self) -> "pd.DataFrame | None":
        """As written to `totals.csv`."""
        return None if self.total_rows is None else self.total_rows.to_frame()

    @property
    def outcome(self) -> Literal["published", "refused", "failed"] | None:
        """None before the first run, and for a run as of a time before the published forecast."""
        if self.last_run is None:
            return None
        return "failed" if self.failure else "refused" if self.data_refused else "published"

    def to_json(self) -> dict[str, Any]:
        stored = {f.name: getattr(self, f.name) for f in fields(self) if not f.metadata}
        return stored | {"alerts": [asdict(a) for a in self.alerts], "outcome": self.outcome}

    @classmethod
    def from_json(cls, job: str, stored: dict[str, Any]) -> "RunResult":
        values: dict[str, Any] = {f.name: stored[f.name] for f in fields(cls) if f.name in stored}
        alerts = tuple(map(Alert.from_json, stored.get("alerts", ())))
        values |= {"job": job, "alerts": alerts}
        return cls(**values)
