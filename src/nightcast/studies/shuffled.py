"""Timed data scored as if it were a table. The scores are optimistic."""

import numpy as np

from nightcast.arrays import Ints
from nightcast.config.job import Job
from nightcast.config.model import FeatureSet, ModelSpec
from nightcast.data.table import Table
from nightcast.errors import InputError
from nightcast.features.context import FeatureContext
from nightcast.models.catalog import settings_of
from nightcast.studies.flatten import flatten, index_of_actuals
from nightcast.studies.protocols import ProtocolPlan


class ShuffledPlan(ProtocolPlan):
    """Each actual is a row, with lags as they stood one step before it."""

    context: FeatureContext

    def __init__(self, job: Job, specs: tuple[ModelSpec, ...], context: FeatureContext) -> None:
        for spec in specs:
            if not reads_rows(spec):
                raise InputError(
                    f"{spec.name!r} forecasts from an origin, so `method: {job.backtest.method}` "
                    "cannot score it. Give it `backtest: {method: rolling}`."
                )
        self.context, self.index = context, index_of_actuals(context.panel)
        super().__init__(job, specs, flatten(context, self.index, FeatureSet()))
        self.data = context.panel

    def _as_table(self, spec: ModelSpec, rows: Ints) -> tuple[ModelSpec, Table]:
        features = settings_of(spec, timed=True)[1] or FeatureSet()
        features = features.model_copy(update={"relative": False, "defaults": False})
        on_all_columns = features.model_copy(update={"columns": None})
        table = flatten(self.context, index_of_actuals(self.context.panel, rows), features)
        return spec.model_copy(update={"features": on_all_columns}), table

    def _copies(self) -> Ints:
        return np.arange(len(self.table.target))

    def _labels(self, fold: int, rows: Ints) -> dict[str, object]:
        panel, series = self.context.panel, self.index.series[rows]
        time = panel.stamps(series, self.index.column[rows])
        return {"series": np.array(panel.series, object)[series], "origin": time, "time": time}

    def _optimism(self) -> str:
        return super()._optimism() or "shuffled"


def reads_rows(spec: ModelSpec) -> bool:
    """Whether the model can predict a row from that row's features alone."""
    is_regressor = settings_of(spec, timed=True)[1] is not None
    return (is_regressor or spec.model == "naive") and not spec.parts
