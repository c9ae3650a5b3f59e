"""Holdout and cross-validation of a plain table."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nightcast.arrays import Floats, Ints
from nightcast.config.entry import Entry
from nightcast.config.job import Job
from nightcast.data.table import Table
from nightcast.errors import InputError
from nightcast.evaluation.intervals import conformal_quantile
from nightcast.evaluation.leaderboard import Method, Result
from nightcast.evaluation.plan import Attempt, Piece, Plan, first_error
from nightcast.models.catalog import build_table_model
from nightcast.models.contract import TableModel

_FEWEST_ROWS = 10
_BLOCKS = 30


@dataclass(frozen=True, eq=False)
class Split:
    train: Ints
    test: Ints


class SplitPlan(Plan):
    def __init__(self, job: Job, entries: tuple[Entry, ...], table: Table) -> None:
        self.job, self.entries, self.table = job, entries, table
        labelled = np.flatnonzero(~np.isnan(table.target))
        frame = pd.DataFrame(np.column_stack([table.target, *table.known.values()])[labelled])
        copies = frame.groupby(list(frame), dropna=False).ngroup().to_numpy()
        distinct, settings = copies.max() + 1, job.backtest
        if distinct < max(_FEWEST_ROWS, settings.folds):
            raise InputError(f"Too few rows: {distinct} distinct, where scoring needs 10.")
        place = np.random.default_rng(job.seed).permutation(distinct)[copies]
        if settings.holdout:
            tests = [place < np.ceil(settings.holdout * distinct)]
            self.method = Method(f"Holdout of {settings.holdout:.0%}")
        else:
            tests = [place % settings.folds == fold for fold in range(settings.folds)]
            self.method = Method(f"{settings.folds}-fold cross-validation")
        self.splits = [Split(labelled[~test], labelled[test]) for test in tests]
        frames = []
        for number, split in enumerate(self.splits):
            train = table.target[split.train]
            frames.append(
                pd.DataFrame(
                    {
                        "series": job.data.target[0],
                        "origin": number + 1,
                        "time": split.test + 1,
                        "step": 1,
                        "actual": table.target[split.test],
                        "naive": train.mean(),
                        "scale": np.abs(train - train.mean()).mean(),
                        "block": place[tests[number]] % _BLOCKS,
                    }
                )
            )
        self.rows = pd.concat(frames, ignore_index=True)

    def pieces(self) -> list[Piece]:
        last = self.splits[-1]
        return [
            Piece(entry, split, split is last) for entry in self.entries for split in self.splits
        ]

    def fit(self, piece: Piece) -> TableModel:
        return build_table_model(piece.entry, self.job.seed).fit(self.table.take(piece.fold.train))

    def predict(self, model: TableModel, piece: Piece) -> Floats:
        return model.predict(self.table.take(piece.fold.test))

    def result(self, entry: Entry, attempts: Sequence[Attempt]) -> Result:
        own = [attempt for attempt in attempts if attempt.piece.entry.name == entry.name]
        if error := first_error(own):
            return Result(entry, self.method, error=error)
        forecast = np.concatenate([attempt.forecast for attempt in own])
        errors = np.abs(forecast - self.rows["actual"].to_numpy())
        coverage, half = self.job.forecast.interval, self.rows["block"].to_numpy() % 2 == 0
        # Each half of the rows takes its width from the other, so coverage is out of sample.
        widths = [conformal_quantile(errors[rows], coverage) for rows in (~half, half)]
        bounds = table_bounds(self.table, forecast, np.where(half, *widths))
        learned, last = conformal_quantile(errors, coverage), own[-1]
        return self.scored(
            entry, own, forecast, bounds, learned=learned, model=last.model, fold=last.piece.fold
        )


def table_bounds(table: Table, forecast: Floats, width: float | Floats) -> tuple[Floats, Floats]:
    floor = -np.inf if np.nanmin(table.target) < 0 else 0.0
    return np.maximum(forecast - width, floor), forecast + width
