"""A model refitted on all data, with the job and the data it came from."""

import logging
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from nightcast.backtesting.production import TimedModel
from nightcast.backtesting.threads import one_thread_each
from nightcast.config.job import Job
from nightcast.config.model import ModelSpec
from nightcast.data.panel import Panel
from nightcast.data.table import Table
from nightcast.errors import NightcastError
from nightcast.features.context import FeatureContext

if TYPE_CHECKING:
    from nightcast.backtesting.leaderboard import Result

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Champion:
    job: Job
    spec: ModelSpec
    data: Panel | Table
    model: Any
    """A `TimedModel`, or for a table its fitted model and the half-width of its interval."""

    @classmethod
    def fit(cls, job: Job, result: "Result", data: Panel | Table) -> "Champion":
        from nightcast.models.catalog import build_table_model

        spec = result.spec
        if isinstance(data, Table):
            model = build_table_model(spec, job.seed)
            with one_thread_each():
                return cls(job, spec, data, (model.fit(data), result.learned))
        context = FeatureContext.of(data, job.data.country)
        return cls(job, spec, data, TimedModel.fit(spec, result.learned, context, job.seed))

    @classmethod
    def rebuild(cls, job: Job, spec: ModelSpec, data: Panel | Table) -> "Champion":
        """Backtest the recipe, for its weights and intervals, and fit it."""
        from nightcast.backtesting.local import run_plan
        from nightcast.backtesting.planning import make_plan

        result = run_plan(make_plan(job, (spec,), data))[spec.name]
        if result.error:
            raise NightcastError(f"{spec.name} cannot be rebuilt: {result.error}")
        return cls.fit(job, result, data)

    def forecast(self, data: Panel | Table) -> pd.DataFrame:
        """The horizon of a panel, or the rows of a table that have no target."""
        if not self._reads(data):
            log.info("The series or columns have changed, so %s is fitted again", self.spec.name)
            return Champion.rebuild(self.job, self.spec, data).forecast(data)
        if isinstance(data, Table):
            return self._estimate(data, np.flatnonzero(np.isnan(data.target)))
        return self._horizon(data)

    def predict(self, rows: pd.DataFrame) -> pd.DataFrame:
        """`rows` are in the job's own columns: newer history and future rows, or a table's rows."""
        from nightcast.data.extend import table_rows, with_rows

        if isinstance(self.data, Table):
            return self._estimate(table_rows(self.data, self.job, rows), np.arange(len(rows)))
        return self._horizon(with_rows(self.data, self.job, rows) if len(rows) else self.data)

    def trial(self) -> pd.DataFrame:
        """Predictions that need no new data, to check a stored copy against."""
        if isinstance(self.data, Table):
            return self._estimate(self.data, np.arange(min(len(self.data.target), 100)))
        return self._horizon(self.data)

    def _horizon(self, panel: Panel) -> pd.DataFrame:
        return self.model.forecast(FeatureContext.of(panel, self.job.data.country))

    def _estimate(self, table: Table, rows: np.ndarray) -> pd.DataFrame:
        from nightcast.backtesting.splits import table_bounds

        assert isinstance(self.data, Table)
        model, width = self.model
        forecast = model.predict(table.take(rows)) if len(rows) else np.empty(0)
        lower, upper = table_bounds(self.data, forecast, width)
        columns = {"row": rows + 1, "forecast": forecast, "lower": lower, "upper": upper}
        return pd.DataFrame(columns).assign(model=self.spec.name)

    def _reads(self, data: Panel | Table) -> bool:
        """Whether the fitted model can take `data` as it is."""
        own = self.data
        same_codes = own.categories.keys() == data.categories.keys() and all(
            data.categories[name][: len(labels)] == labels
            for name, labels in own.categories.items()
        )
        return same_codes and _layout(own) == _layout(data) and _covers(data, own)


def _layout(data: Panel | Table) -> list[object]:
    if isinstance(data, Table):
        return [list(data.known)]
    grid = [data.frequency, data.seasons, data.horizon, data.times[:, 0].tolist()]
    return [list(data.known), list(data.observed), data.series, *grid]


def _covers(data: Panel | Table, own: Panel | Table) -> bool:
    """A model must not forecast steps that it was fitted on."""
    return not (isinstance(data, Panel) and isinstance(own, Panel)) or data.end >= own.end
