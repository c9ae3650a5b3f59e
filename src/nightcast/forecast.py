"""What a `Forecaster` predicts."""

import html
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd

from nightcast.arrays import Flags, Floats, Ints
from nightcast.config.job import Job
from nightcast.config.load import load_destinations
from nightcast.data.panel import Panel
from nightcast.errors import InputError, NightcastError
from nightcast.models.distribution import Distribution
from nightcast.models.stored_distribution import StoredDistribution
from nightcast.partitioned_frame import PartitionedFrame
from nightcast.run_result import Alert
from nightcast.scratch import ScratchFolder
from nightcast.totals.dependence import Dependence
from nightcast.totals.groups import group_labels
from nightcast.totals.summing import TotalsRequest, sum_forecast
from nightcast.workers import map_partitions, scratch_folder

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

Result = TypeVar("Result")
FROM_LAST_GOOD_DATA = " (from the last trusted data)"
"""Ends the `model` of each row on a night whose data was refused."""
_ROWS_SHOWN = 12
PARTITION_ROWS = 50_000
_OWN_COLUMNS = {"series", "origin", "time", "actual", "model", "version", "forecast", "mean"}
_OWN_COLUMNS |= {"lower", "upper", "baseline"}


@dataclass(frozen=True, eq=False)
class Forecast:
    """A distribution for each row of `index`, and how the rows' errors move together."""

    job: Job
    index: pd.DataFrame
    """`series`, `origin` and `time`; for a plain table, `row`, counted from 1."""
    distribution: Distribution | StoredDistribution
    model: np.ndarray
    """The name of the model that made each row."""
    attributes: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The key and static columns, by series."""
    dependence: Dependence = field(default_factory=Dependence)
    version: str = ""
    """In MLflow's registry. Empty for a model that is not stored there."""
    history: Panel | None = None
    """The data that it was made from."""
    extra_columns: Mapping[str, np.ndarray] = field(default_factory=dict)
    """The last columns of `to_frame`, such as a scenario's `baseline`."""
    alerts: tuple[Alert, ...] = ()
    """About overrides that a night could not apply."""

    @classmethod
    def blank(cls, job: Job, panel: Panel, model: str) -> "Forecast":
        """A row for each due step of each active series, to be filled in. See `positions_of`."""
        series, step = np.nonzero(positions_of(panel) >= 0)
        names = pd.Categorical(panel.series)[series].remove_unused_categories()
        columns = {
            "series": names if panel.is_large else names.astype("str"),
            "origin": panel.stamps(series, np.array(panel.end + panel.gap).repeat(len(step))),
            "time": panel.stamps(series, panel.end + step),
        }
        index, labels = (
            pd.DataFrame(columns, copy=False),
            np.array([model], object).repeat(len(step)),
        )
        distribution = (
            StoredDistribution.blank(len(step), scratch_folder())
            if panel.is_large
            else Distribution.blank(len(step))
        )
        return cls(job, index, distribution, labels, attributes_of(panel), history=panel)

    def __len__(self) -> int:
        return len(self.index)

    def __repr__(self) -> str:
        return f"{self._heading}\n{self._shown().to_string(max_rows=_ROWS_SHOWN)}"

    def _repr_html_(self) -> str:
        return f"<p>{html.escape(self._heading)}</p>{self._shown().to_html(max_rows=_ROWS_SHOWN)}"

    @cached_property
    def values(self) -> dict[str, Floats]:
        """The columns of numbers: `forecast`, `lower`, `upper`, `mean` and the job's quantiles."""
        return self._columns(lambda own: published_values(own, self.job))

    @property
    def point(self) -> Floats:
        """The median, or the mean where the job's metric is a squared error."""
        return self.values["forecast"]

    @property
    def mean(self) -> Floats:
        return self.distribution.mean

    def quantile(self, level: float) -> Floats:
        if not 0 < level < 1:
            raise InputError(f"A quantile is between 0 and 1, such as 0.95, and not {level}.")
        return self._columns(lambda own: {"quantile": own.quantile(level)})["quantile"]

    def to_frame(self) -> pd.DataFrame:
        """The columns of `latest.csv`. In a large job those of text are categorical."""
        first, rest = split_values(self.values)
        is_large = self.folder is not None
        texts = {"model": self.model, "version": np.array([self.version], object).repeat(len(self))}
        texts = {n: pd.Categorical(own) if is_large else own for n, own in texts.items()}
        columns = dict(self.index.items()) | first | texts | rest | dict(self.extra_columns)
        frame = pd.DataFrame(columns, copy=not is_large)
        frame = with_key_columns(frame, self.attributes, self.job.data.series, is_large)
        return frame[sorted(frame, key=self.extra_columns.__contains__)]

    def totals(
        self, by: str | Sequence[str] | None = None, cumulative: bool | None = None
    ) -> pd.DataFrame:
        """Sums over series and steps, in the columns of `totals.csv`.

        Args:
            by: The key or static columns to group by; `[]` for the grand total. Default: all that
                the job publishes.
            cumulative: Running sums from the first step, in place of a sum at each step.
        """
        if "series" not in self.index:
            raise InputError("Totals need timed data, and the job has no `data.time`.")
        return sum_forecast(self, TotalsRequest.of(self.job, by, cumulative)).to_frame()

    def publish(self, *destinations: Mapping[str, str]) -> None:
        """Write it and its totals to destinations like those of a job's `publish`, or to those."""
        job = self.job
        if destinations:
            job = job.model_copy(update={"publish": load_destinations(destinations)})
            job = job.located_in(Path.cwd())
        if not job.publish:
            raise InputError("Name a destination, such as {'path': 'forecast.xlsx'}.")
        if failures := self.write_destinations(job):
            raise NightcastError(" ".join(failures))

    def write_destinations(self, job: Job, unsent: Path | None = None) -> list[str]:
        """Returns a sentence for each of the job's that failed. Totals gain their key columns."""
        from nightcast.io.sinks.destinations import write_destinations

        if (totals := self.total_rows) is not None:
            keys = job.data.series if job.forecast.cumulative else ()
            labels = group_labels(self.attributes, job.forecast.totals, keys)
            labels = labels.rename(columns={name: f"{name}_key" for name in totals.first})
            totals = totals.map(lambda rows: rows.join(labels, on="group"))
        return write_destinations(job, self.rows, totals, unsent)

    def plot(self, series: str | list[str] | None = None, history: int | None = None) -> "Figure":
        """A Plotly figure of the forecast after `history` steps of actuals.

        `series` names what to draw. Default: the four largest.
        """
        from nightcast.plotting import plot_forecast

        return plot_forecast(self, [series] if isinstance(series, str) else series, history)

    def take(self, rows: Flags | Ints | slice) -> "Forecast":
        """Those rows, in memory."""
        index, distribution = self.index.iloc[rows], self.distribution.take(rows)
        index = index.reset_index(drop=True)
        extra = {name: column[rows] for name, column in self.extra_columns.items()}
        taken = replace(self, index=index, distribution=distribution, model=self.model[rows])
        return replace(taken, extra_columns=extra)

    @cached_property
    def rows(self) -> PartitionedFrame:
        """`to_frame`, which a large job's workers write to files."""
        parts = list(self.map_partitions(_written, "Partitions written"))
        return PartitionedFrame.concatenate(parts, self.folder)

    @cached_property
    def total_rows(self) -> PartitionedFrame | None:
        """`totals` in the same form. None for a plain table."""
        is_timed = "series" in self.index
        return sum_forecast(self, TotalsRequest.of(self.job, None, None)) if is_timed else None

    @property
    def folder(self) -> ScratchFolder | None:
        """Where a large job's quantiles are."""
        stored = self.distribution
        return stored.folder if isinstance(stored, StoredDistribution) else None

    def map_partitions(
        self, function: Callable[..., Result], description: str, *shared: Any
    ) -> Iterator[Result]:
        """`function(*shared, part)` for runs of whole series. A small job's forecast is one."""
        if not isinstance(stored := self.distribution, StoredDistribution):
            return iter([function(*shared, self)])
        slices, compute = self._slices(), self.job.compute
        parts = (self._part(rows, stored.part(rows)) for rows in slices)
        return map_partitions(function, parts, compute, description, *shared, count=len(slices))

    def _slices(self) -> list[slice]:
        starts = np.flatnonzero(np.diff(self.index["series"].cat.codes, prepend=-1))
        starts = starts[np.unique(starts // PARTITION_ROWS, return_index=True)[1]]
        return list(map(slice, [0, *starts[1:]], [*starts[1:], len(self)]))

    def _part(self, rows: slice, distribution: StoredDistribution) -> "Forecast":
        index = self.index.iloc[rows].reset_index(drop=True)
        series = index["series"].cat.remove_unused_categories()
        return replace(
            self,
            index=index.assign(series=series),
            distribution=distribution,
            model=self.model[rows],
            attributes=self.attributes.loc[series.cat.categories],
            history=None,
            extra_columns={name: column[rows] for name, column in self.extra_columns.items()},
        )

    def _columns(self, compute: Callable[[Distribution], dict[str, Floats]]) -> dict[str, Floats]:
        if isinstance(self.distribution, Distribution):
            return compute(self.distribution)
        parts = [compute(self.distribution.take(rows)) for rows in self._slices()]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    @property
    def _heading(self) -> str:
        extent = f"{len(self):,} rows"
        if "series" in self.index and (count := self.index["series"].nunique()):
            extent = f"{count:,} series, {len(self) // count:,} steps"
        target, interval = ", ".join(self.job.data.target), self.job.forecast.interval
        return f"Forecast of {target}: {extent}, with {interval:.0%} intervals"

    def _shown(self) -> pd.DataFrame:
        extra = {n: c for n, c in self.extra_columns.items() if n in ("baseline", "model_forecast")}
        return self.index.drop(columns="origin", errors="ignore").assign(
            **self.values, model=self.model, **extra
        )


def _written(part: Forecast) -> PartitionedFrame:
    return PartitionedFrame.of(part.to_frame(), part.folder, as_csv=True)


def published_values(distribution: Distribution, job: Job) -> dict[str, Floats]:
    """For counts the job's quantiles are whole numbers, to order by. The others are not rounded."""
    levels, mean = job.forecast.levels, distribution.mean
    bounds = {name: distribution.quantile(levels.pop(name), False) for name in ("lower", "upper")}
    quantiles = {name: distribution.quantile(level) for name, level in levels.items()}
    point = mean if job.wants_mean else distribution.median
    return {"forecast": point, **bounds, "mean": mean, **quantiles}


def split_values(values: dict[str, Floats]) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """The columns that come before `model` in published files, and those that come after."""
    first = {name: values[name] for name in ("forecast", "lower", "upper")}
    return first, {name: column for name, column in values.items() if name not in first}


def positions_of(panel: Panel) -> Ints:
    """[series, step]: the row of each in the panel's forecast, or -1."""
    is_published = panel.active[:, None] & panel.due
    return np.where(is_published, np.cumsum(is_published).reshape(is_published.shape) - 1, -1)


def attributes_of(panel: Panel) -> pd.DataFrame:
    return pd.DataFrame(dict(panel.attributes), index=list(panel.series))


def with_key_columns(
    frame: pd.DataFrame, attributes: pd.DataFrame, keys: Sequence[str], categorical: bool = False
) -> pd.DataFrame:
    """A key with the name of another column ends in `_key`. One called `series` is that column."""
    keys = [key for key in keys if key in attributes and list(keys) != ["series"]]
    if not keys:
        return frame
    codes, series = pd.factorize(frame["series"])
    labels = attributes[keys].reindex(list(series))
    labels = labels.astype("category") if categorical else labels
    return frame.assign(
        **{
            key + "_key" * (key in _OWN_COLUMNS or key in frame): labels[key].array[codes]
            for key in keys
        }
    )
