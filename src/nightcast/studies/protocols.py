"""Ways in which published studies score a table: in sample, 5×2, or with its copies apart."""

from dataclasses import replace

import numpy as np
import pandas as pd

from nightcast.arrays import Ints
from nightcast.backtesting.cross_validation import CrossValidationPlan, Split
from nightcast.config.job import Job
from nightcast.config.model import ModelSpec
from nightcast.data.table import Table
from nightcast.errors import InputError
from nightcast.features.design import table_design
from nightcast.models.catalog import settings_of

_SHUFFLES = 5


class ProtocolPlan(CrossValidationPlan):
    def __init__(self, job: Job, specs: tuple[ModelSpec, ...], table: Table) -> None:
        super().__init__(job, specs, table)
        self.method = replace(self.method, optimistic=self._optimism())

    def _usable_rows(self) -> Ints:
        rows = super()._usable_rows()
        if not self.job.backtest.complete_rows:
            return rows
        incomplete = [
            np.isnan(table_design(table, settings_of(spec, False)[1] or spec.features).values)
            for spec, table in (self._as_table(spec, rows) for spec in self.specs)
        ]
        return np.asarray(rows[~np.hstack(incomplete).any(axis=1)])

    def _splits(self, rows: Ints, copies: Ints, seed: int) -> list[Split]:
        settings = self.job.backtest
        groups = np.arange(len(copies)) if settings.copies == "apart" else copies
        if settings.method == "in_sample":
            splits = [Split(rows, rows)]
        elif settings.stacked:
            splits = [half for part in _shuffles(rows, copies) for half in _halves(part, groups)]
        else:
            splits = super()._splits(rows, groups, seed)
        if settings.copies == "once":
            return [Split(_firsts(s.train, copies), _firsts(s.test, copies)) for s in splits]
        return splits

    def _description(self) -> str:
        settings = self.job.backtest
        in_sample = settings.method == "in_sample"
        remarks = {
            " on the source's own shuffles": settings.stacked,
            ", complete rows only": settings.complete_rows,
            ", identical rows counted once": settings.copies == "once",
            ", not clipped at zero": not settings.clip,
        }
        method = "Scored on the training rows" if in_sample else super()._description()
        return method + "".join(remark for remark, applies in remarks.items() if applies)

    def _optimism(self) -> str | None:
        if self.job.backtest.method == "in_sample":
            return "in-sample"
        copies = self._copies()
        leaks = any(np.isin(copies[s.test], copies[s.train]).any() for s in self.splits)
        return "copies leak" if leaks else None


def _shuffles(rows: Ints, copies: Ints) -> list[Ints]:
    parts = np.array_split(rows, _SHUFFLES)
    if not all(np.array_equal(np.sort(copies[parts[0]]), np.sort(copies[p])) for p in parts):
        raise InputError(
            "`backtest.stacked` needs five shuffles of the same rows, one after another, and the "
            "fifths of this data differ. Remove that key to have the rows shuffled for you."
        )
    return parts


def _halves(rows: Ints, groups: Ints) -> tuple[Split, Split]:
    first = np.isin(groups[rows], groups[rows[: len(rows) // 2]])
    return Split(rows[first], rows[~first]), Split(rows[~first], rows[first])


def _firsts(rows: Ints, copies: Ints) -> Ints:
    return np.asarray(rows[~pd.Index(copies[rows]).duplicated()])
