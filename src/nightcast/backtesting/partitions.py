"""Which rows train and which are scored, when rows are treated as exchangeable."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nightcast.arrays import Ints
from nightcast.config.backtest import Backtest
from nightcast.data.table import Table
from nightcast.errors import InputError

_FEWEST_ROWS = 10
_HOLDOUT = 0.2
_REPEATS = 5


@dataclass(frozen=True, eq=False)
class Split:
    train: Ints
    test: Ints


def copies_of(table: Table) -> Ints:
    """[row]: equal for identical rows, and numbered by first appearance."""
    frame = pd.DataFrame(dict(enumerate([table.target, *table.known.values()])))
    return np.asarray(frame.groupby(list(frame), dropna=False, sort=False).ngroup())


def partition(rows: Ints, copies: Ints, settings: Backtest, seed: int) -> list[Split]:
    """Splits of `rows`; `copies` covers the whole table.

    A holdout is the one that scikit-learn's `train_test_split` makes of the distinct rows.
    """
    distinct, needed = len(np.unique(copies[rows])), max(_FEWEST_ROWS, settings.folds)
    if distinct < needed:
        raise InputError(f"Too few rows: {distinct} distinct, where scoring needs {needed}.")
    units = np.arange(len(copies)) if settings.copies == "apart" else copies
    if settings.method == "in_sample":
        splits = [Split(rows, rows)]
    elif settings.stacked:
        splits = [s for part in _shuffles(rows, copies) for s in _halves_in_order(part, units)]
    else:
        splits = list(_at_random(rows, pd.factorize(units[rows])[0], settings, seed))
    if settings.copies == "once":
        return [Split(_firsts(s.train, copies), _firsts(s.test, copies)) for s in splits]
    return splits


def describe(settings: Backtest) -> str:
    seeded = "" if settings.seed is None else f" with seed {settings.seed}"
    return {
        "in_sample": "Scored on the training rows",
        "kfold": f"{settings.folds}-fold cross-validation{seeded}",
        "5x2": f"5×2 cross-validation{seeded}" + " on the source's own shuffles" * settings.stacked,
        "holdout": f"Holdout of {settings.holdout or _HOLDOUT:.0%}{seeded}",
    }[settings.protocol(timed=False)]


def _at_random(rows: Ints, units: Ints, settings: Backtest, seed: int) -> Iterator[Split]:
    random, count = np.random.RandomState(seed), int(units.max()) + 1
    protocol = settings.protocol(timed=False)
    for _ in range(_REPEATS if protocol == "5x2" else 1):
        place = np.argsort(random.permutation(count))[units]
        if protocol == "holdout":
            size = math.ceil((settings.holdout or _HOLDOUT) * count)
            if count - size < 2:
                raise InputError("`backtest.holdout` leaves under 2 rows to train on. Lower it.")
            tests = [place < size]
        else:
            folds = 2 if protocol == "5x2" else settings.folds
            tests = [place % folds == fold for fold in range(folds)]
        for test in tests:
            yield Split(rows[~test][np.argsort(place[~test], kind="stable")], rows[test])


def _shuffles(rows: Ints, copies: Ints) -> list[Ints]:
    parts = np.array_split(rows, _REPEATS)
    if not all(np.array_equal(np.sort(copies[parts[0]]), np.sort(copies[p])) for p in parts):
        raise InputError(
            "`backtest.stacked` needs five shuffles of the same rows, one after another, and the "
            "fifths of this data differ. Remove that key to have the rows shuffled for you."
        )
    return parts


def _halves_in_order(rows: Ints, units: Ints) -> tuple[Split, Split]:
    first = np.isin(units[rows], units[rows[: len(rows) // 2]])
    return Split(rows[first], rows[~first]), Split(rows[~first], rows[first])


def _firsts(rows: Ints, copies: Ints) -> Ints:
    return np.asarray(rows[~pd.Index(copies[rows]).duplicated()])
