"""Cross-validation or a holdout of a plain table. Identical rows stay on one side of a split."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nightcast.arrays import Flags, Floats, Ints
from nightcast.backtesting.calibration import table_distribution, table_offsets
from nightcast.backtesting.plan import BacktestPlan, Fold, FoldResult, first_error
from nightcast.backtesting.result import Method, ModelResult
from nightcast.config.backtest import Backtest
from nightcast.config.job import Job
from nightcast.config.model import ModelSpec
from nightcast.data.table import Table
from nightcast.errors import InputError
from nightcast.models.pipeline import TablePipeline

_BLOCKS = 30
_FEWEST_ROWS = 10
_HOLDOUT = 0.2


@dataclass(frozen=True, eq=False)
class Split:
    train: Ints
    test: Ints


class CrossValidationPlan(BacktestPlan):
    def __init__(self, job: Job, specs: tuple[ModelSpec, ...], table: Table) -> None:
        self.job, self.specs, self.table, self.data = job, specs, table, table
        seed = job.seed if job.backtest.seed is None else job.backtest.seed
        rows, copies = self._usable_rows(), self._copies()
        distinct, needed = len(np.unique(copies[rows])), max(_FEWEST_ROWS, job.backtest.folds)
        if distinct < needed:
            raise InputError(f"Too few rows: {distinct} distinct, where scoring needs {needed}.")
        self.splits, description = self._splits(rows, copies, seed), self._description()
        if any(spec.tuned for spec in specs):
            self.splits = self._unseen_by_tuning()
            description += ", on the rows that tuning did not see"
        blocks = np.random.default_rng(seed).permutation(copies.max() + 1)[copies] % _BLOCKS
        self.rows = pd.concat(
            (self._rows(number, split, blocks) for number, split in enumerate(self.splits, 1)),
            ignore_index=True,
        )
        self.method = Method(f"{description}: {len(self.rows):,} rows scored")

    def folds(self) -> list[Fold]:
        last = self.splits[-1]
        return [Fold(spec, split, split is last) for spec in self.specs for split in self.splits]

    def fit(self, fold: Fold) -> TablePipeline:
        spec, table = self._as_table(fold.spec, fold.split.train)
        return TablePipeline(spec, self.job.seed).fit(table)

    def predict(self, model: TablePipeline, fold: Fold) -> Floats:
        return model.predict(self._as_table(fold.spec, fold.split.test)[1], self.job.backtest.clip)

    def result(self, spec: ModelSpec, done: Sequence[FoldResult]) -> ModelResult:
        own = [fold for fold in done if fold.fold.spec.name == spec.name]
        if error := first_error(own):
            return ModelResult(spec, self.method, error=error)
        forecast = np.concatenate([fold.forecast for fold in own])
        errors, last = self.rows["actual"].to_numpy() - forecast, own[-1]
        offsets = out_of_sample_offsets(self.rows, forecast)
        distribution = table_distribution(forecast, offsets, self.table.target, self.job)
        calibration, split = table_offsets(errors), last.fold.split
        return self.scored(
            spec, own, distribution, calibration=calibration, model=last.model, split=split
        )

    def _usable_rows(self) -> Ints:
        return np.flatnonzero(~np.isnan(self.table.target))

    def _copies(self) -> Ints:
        """[row]: equal for identical rows, and numbered by first appearance."""
        frame = _as_frame(self.table)
        return np.asarray(frame.groupby(list(frame), dropna=False, sort=False).ngroup())

    def _splits(self, rows: Ints, copies: Ints, seed: int) -> list[Split]:
        return list(random_splits(rows, copies[rows], self.job.backtest, seed))

    def _description(self) -> str:
        settings = self.job.backtest
        seeded = "" if settings.seed is None else f" with seed {settings.seed}"
        if settings.protocol(timed=False) == "holdout":
            return f"Holdout of {settings.holdout or _HOLDOUT:.0%}{seeded}"
        folds = "5×2" if settings.method == "5x2" else f"{settings.folds}-fold"
        return f"{folds} cross-validation{seeded}"

    def _as_table(self, spec: ModelSpec, rows: Ints) -> tuple[ModelSpec, Table]:
        """The spec as a model of a table, and those rows of the table that it reads."""
        return spec, self.table.take(rows)

    def _labels(self, fold: int, rows: Ints) -> dict[str, object]:
        return {"series": self.job.data.target[0], "origin": fold, "time": rows + 1}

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
            "rms": train.std(),
            "block": blocks[split.test],
        }
        return pd.DataFrame(self._labels(fold, split.test) | scores)


def random_splits(rows: Ints, groups: Ints, settings: Backtest, seed: int) -> Iterator[Split]:
    """scikit-learn's splits of the distinct `groups`, one of which each of `rows` belongs to."""
    from sklearn.model_selection import KFold, RepeatedKFold, ShuffleSplit

    codes, distinct = pd.factorize(groups)
    share, protocol = settings.holdout or _HOLDOUT, settings.protocol(timed=False)
    if protocol == "holdout" and len(distinct) * (1 - share) < 2:
        raise InputError("`backtest.holdout` leaves under 2 rows to train on. Lower it.")
    splitter = {
        "holdout": ShuffleSplit(1, test_size=share, random_state=seed),
        "kfold": KFold(settings.folds, shuffle=True, random_state=seed),
        "5x2": RepeatedKFold(n_splits=2, n_repeats=5, random_state=seed),
    }[protocol]
    for train, _ in splitter.split(distinct):
        # In scikit-learn's order, on which a seeded model's fit depends.
        place = pd.Index(train).get_indexer(codes)
        yield Split(rows[np.argsort(place, kind="stable")][np.sort(place) >= 0], rows[place < 0])


def out_of_sample_offsets(rows: pd.DataFrame, forecast: Floats) -> Floats:
    """[row, level]: each half of the blocks takes its quantiles from the other's errors."""
    errors, half = rows["actual"].to_numpy() - forecast, rows["block"].to_numpy() % 2 == 0
    return np.where(half[:, None], *(table_offsets(errors[at]) for at in (~half, half)))


def tuning_rows(table: Table) -> Flags:
    """The rows that tuning may see, and that never rank a tuned model: about half.

    They are chosen by their content, so copies stay together and a row keeps its side when the
    table grows.
    """
    chosen: Flags = pd.util.hash_pandas_object(_as_frame(table), index=False).to_numpy() < 2**63
    return chosen


def _as_frame(table: Table) -> pd.DataFrame:
    return pd.DataFrame(dict(enumerate([table.target, *table.known.values()])))
