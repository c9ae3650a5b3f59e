"""Data that can be read, but whose scores would mean nothing."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from nightcast.arrays import Floats
from nightcast.config.data import Data
from nightcast.data.leaks import Leak, find_leaks
from nightcast.data.parsing.columns import Columns
from nightcast.data.parsing.numbers import is_wordy
from nightcast.errors import InputError

_MOST_TARGETS_SEARCHED = 5


def refuse_idle_target(columns: Columns, spec: Data) -> None:
    if not spec.measured:
        return
    targets = [columns.numbers(name) for name in spec.measured]
    low = np.fmin.reduce([np.fmin.reduce(values) for values in targets])
    subject = f"The target {', '.join(map(repr, spec.target))} in {columns.cells.title}"
    if np.isnan(low):
        raise InputError(f"{subject} is blank in every row. Check `data.target`.")
    is_summed = spec.aggregate == "sum" or spec.absent == "zero"
    if not any((values > low).any() for values in targets) and not (is_summed and low):
        raise InputError(f"{subject} is constant: always {low:g}. There is nothing to learn.")


def refuse_leaks(columns: Columns, spec: Data) -> None:
    features = [name for name in spec.known if name not in spec.allow_leaks]
    for leak in leaks_in(columns, spec, features):
        listed = ", ".join(repr(name) for name in leak.columns if name in features)
        remedy = "Move {} to `data.observed`" if spec.time else "Remove {} from `data.known`"
        raise InputError(
            f"A leak: {leak}, so scores would be too good to be true. {remedy.format(listed)}. "
            f"If that really is known beforehand, set `data.allow_leaks: [{listed}]`."
        )


def leaks_in(columns: Columns, spec: Data, features: Collection[str]) -> list[Leak]:
    if not features or not spec.measured:
        return []
    others = [
        n for n in columns.cells.names if n not in (*spec.target, *spec.time[:1], *spec.series)
    ]
    numbers = {
        name: values for name in others if (values := _as_numbers(columns, name)) is not None
    }
    series, _ = columns.series
    targets = [columns.numbers(name) for name in spec.target]
    total = [np.nansum(targets, axis=0)] if len(targets) > 1 else []
    searched = [*targets[:_MOST_TARGETS_SEARCHED], *total]
    return [leak for target in searched for leak in find_leaks(target, numbers, features, series)]


def _as_numbers(columns: Columns, name: str) -> Floats | None:
    if is_wordy(columns.cells[name]):
        return None
    column = columns[name]
    if column.labels is None:
        return (
            np.where(np.abs(column.values) < 1e39, column.values, np.nan)
            if column.fault
            else column.values
        )
    labels = pd.to_numeric(pd.Series(column.labels, dtype="str"), errors="coerce").to_numpy(float)
    if not np.isfinite(labels).all():
        return None
    return np.asarray(np.append(labels, np.nan)[column.positions])
