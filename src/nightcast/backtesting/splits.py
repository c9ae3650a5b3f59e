"""Holdout, cross-validation and in-sample scoring of a plain table."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import pandas as pd

from nightcast.arrays import Floats, Ints
from nightcast.backtesting.intervals import conformal_quantile
from nightcast.backtesting.leaderboard import Method, Result
from nightcast.backtesting.partitions import Split, copies_of, describe, partition
from nightcast.backtesting.plan import Attempt, Piece, Plan, first_error
from nightcast.backtesting.tuning_rows import tuning_rows
from nightcast.config.job import Job
from nightcast.config.model import ModelSpec
from nightcast.data.panel import Panel
from nightcast.data.table import Table
from nightcast.errors import InputError
from nightcast.features.design import table_design
from nightcast.models.catalog import build_table_model, settings_of
from nightcast.models.regression import TableRegression

_BLOCKS = 30


class SplitPlan(Plan):
    def __init__(self, job: Job, specs: tuple[ModelSpec, ...], table: Table) -> None:
        self.job, self.specs, self.table, self.data = job, specs, table, table
        settings = job.backtest
        seed = job.seed if settings.seed is None else settings.seed
        usable, copies = np.flatnonzero(~np.isnan(table.target)), self._copies()
        notes = [describe(settings)]
        if settings.complete_rows:
            usable = np.setdiff1d(usable, self._incomplete())
            notes.append("complete rows only")
        self.splits = partition(usable, copies, settings, seed)
        if any(spec.tuned for spec in specs):
            self.splits = self._unseen_by_tuning()
            notes.append("on the rows that tuning did not see")
        if settings.copies == "once":
            notes.append("identical rows counted once")
        if not settings.clip:
            notes.append("not clipped at zero")
        blocks = np.random.default_rng(seed).permutation(copies.max() + 1)[copies] % _BLOCKS
        self.rows = pd.concat(
            (self._rows(fold, split, blocks) for fold, split in enumerate(self.splits, 1)),
            ignore_index=True,
        )
        description = f"{', '.join(notes)}: {len(self.rows):,} rows scored"
        self.method = Method(description, self._flattery(copies))

    def pieces(self) -> list[Piece]:
        last = self.splits[-1]
        return [Piece(spec, split, split is last) for spec in self.specs for split in self.splits]

    def fit(self, piece: Piece) -> TableRegression:
        spec, table = self._as_table(piece.spec, piece.fold.train)
        return cast(TableRegression, build_table_model(spec, self.job.seed).fit(table))

    def predict(self, model: TableRegression, piece: Piece) -> Floats:
        table = self._as_table(piece.spec, piece.fold.test)[1]
        return model.predict(table, clip=self.job.backtest.clip)

    def result(self, spec: ModelSpec, attempts: Sequence[Attempt]) -> Result:
        own = [attempt for attempt in attempts if attempt.piece.spec.name == spec.name]
        if error := first_error(own):
            return Result(spec, self.method, error=error)
        forecast = np.concatenate([attempt.forecast for attempt in own])
        coverage, last = self.job.forecast.interval, own[-1]
        bounds = table_bounds(self.table, forecast, crossed_widths(self.rows, forecast, coverage))
        learned = conformal_quantile(np.abs(forecast - self.rows["actual"].to_numpy()), coverage)
        return self.scored(
            spec, own, forecast, bounds, learned=learned, model=last.model, fold=last.piece.fold
        )

    def _as_table(self, spec: ModelSpec, rows: Ints) -> tuple[ModelSpec, Table]:
        """The entry as a model of a table, and those rows of the table that it reads."""
        return spec, self.table.take(rows)

    def _copies(self) -> Ints:
        return copies_of(self.table)

    def _where(self, fold: int, rows: Ints) -> dict[str, object]:
        return {"series": self.job.data.target[0], "origin": fold, "time": rows + 1}

    def _flattery(self, copies: Ints) -> str | None:
        if self.job.backtest.method == "in_sample":
            return "in-sample"
        leaks = any(np.isin(copies[s.test], copies[s.train]).any() for s in self.splits)
        return "copies leak" if leaks else None

    def _incomplete(self) -> Ints:
        """The rows that lack a feature of any entry."""
        every, lacking = np.arange(len(self.table.target)), []
        for spec, table in (self._as_table(spec, every) for spec in self.specs):
            design = table_design(table, settings_of(spec, timed=False)[1] or spec.features)
            lacking.append(np.isnan(design.values).any(axis=1))
        return every[np.any(lacking, axis=0)]

    def _unseen_by_tuning(self) -> list[Split]:
        seen = tuning_rows(self.table)
        splits = [Split(split.train, split.test[~seen[split.test]]) for split in self.splits]
        if not any(len(split.test) for split in splits):
            raise InputError("Tuning saw every row that would be scored. Bring more rows.")
        return [split for split in splits if len(split.test)]

    def _rows(self, fold: int, split: Split, blocks: Ints) -> pd.DataFrame:
        train = self.table.target[split.train]
        scores = {
            "step": 1,
            "actual": self.table.target[split.test],
            "naive": train.mean(),
            "scale": np.abs(train - train.mean()).mean(),
            "block": blocks[split.test],
        }
        return pd.DataFrame(self._where(fold, split.test) | scores)


def crossed_widths(rows: pd.DataFrame, forecast: Floats, coverage: float) -> Floats:
    """[row]: each half of the blocks takes its width from the other, so coverage is earned."""
    errors = np.abs(forecast - rows["actual"].to_numpy())
    half = rows["block"].to_numpy() % 2 == 0
    return np.where(half, *(conformal_quantile(errors[at], coverage) for at in (~half, half)))


def table_bounds(
    table: Table | Panel, forecast: Floats, width: float | Floats
) -> tuple[Floats, Floats]:
    floor = -np.inf if np.nanmin(table.target) < 0 else 0.0
    return np.maximum(forecast - width, np.minimum(floor, forecast)), forecast + width
