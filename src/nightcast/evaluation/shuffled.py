"""Timed data scored as if it were a table. The scores flatter."""

import numpy as np

from nightcast.arrays import Ints
from nightcast.config.entry import Entry, FeatureSet
from nightcast.config.job import Job
from nightcast.data.table import Table
from nightcast.errors import InputError
from nightcast.evaluation.splits import SplitPlan
from nightcast.features.basis import Basis
from nightcast.features.flatten import actual_cells, flatten
from nightcast.models.catalog import settings_of


class ShuffledPlan(SplitPlan):
    """Each actual is a row, with lags as they stood one step before it."""

    def __init__(self, job: Job, entries: tuple[Entry, ...], basis: Basis) -> None:
        for entry in entries:
            if not reads_rows(entry):
                raise InputError(
                    f"{entry.name!r} forecasts from an origin, so `method: {job.backtest.method}` "
                    "cannot score it. Give it `backtest: {method: rolling}`."
                )
        self.basis, self.cells = basis, actual_cells(basis.panel)
        super().__init__(job, entries, flatten(basis, self.cells, FeatureSet()))
        self.data = basis.panel

    def _as_table(self, entry: Entry, rows: Ints) -> tuple[Entry, Table]:
        features = settings_of(entry, timed=True)[1] or FeatureSet()
        features = features.model_copy(update={"relative": False, "defaults": False})
        on_all_columns = features.model_copy(update={"columns": None})
        table = flatten(self.basis, actual_cells(self.basis.panel, rows), features)
        return entry.model_copy(update={"features": on_all_columns}), table

    def _copies(self) -> Ints:
        return np.arange(len(self.table.target))

    def _where(self, fold: int, rows: Ints) -> dict[str, object]:
        panel, series = self.basis.panel, self.cells.series[rows]
        time = panel.stamps(series, self.cells.column[rows])
        return {"series": np.array(panel.series, object)[series], "origin": time, "time": time}

    def _flattery(self, copies: Ints) -> str:
        return super()._flattery(copies) or "shuffled"


def reads_rows(entry: Entry) -> bool:
    """Whether the entry can predict a row from that row's features alone."""
    is_regressor = settings_of(entry, timed=True)[1] is not None
    return (is_regressor or entry.model == "naive") and not entry.parts
