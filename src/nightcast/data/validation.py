"""Refuse a blank or constant target, and features that leak the target."""

from collections.abc import Collection
from functools import partial

import numpy as np
import pandas as pd

from nightcast.arrays import Floats
from nightcast.config.data import Data
from nightcast.data.leaks import Leak, Pairs, find_leaks
from nightcast.data.panel import Panel, pick
from nightcast.data.parsing.columns import ColumnParser
from nightcast.data.parsing.numbers import is_free_text
from nightcast.errors import InputError
from nightcast.io.read_log import ReadLog

_MOST_TARGETS_SEARCHED = 5


def require_varying_target(columns: ColumnParser, settings: Data, log: ReadLog) -> None:
    if not settings.measured:
        return
    targets = [columns.numbers(name) for name in settings.measured]
    extremes = [f.reduce(values, initial=np.nan) for values in targets for f in (np.fmin, np.fmax)]
    decide = partial(_require_varying, settings, columns.raw.title)
    log.consensus.settle("varying target", extremes, decide)


def _require_varying(settings: Data, title: str, extremes: list[list[float]]) -> None:
    low, high = (f.reduce(extremes, axis=None) for f in (np.fmin, np.fmax))
    subject = f"The target {', '.join(map(repr, settings.target))} in {title}"
    if np.isnan(low):
        raise InputError(f"{subject} is blank in every row. Check `data.target`.")
    is_summed = settings.aggregate == "sum" or settings.absent == "zero"
    if high == low and not (is_summed and low):
        raise InputError(f"{subject} is constant: always {low:g}. There is nothing to learn.")


def refuse_leaks(columns: ColumnParser, settings: Data, log: ReadLog) -> None:
    features = [name for name in settings.known if name not in settings.allow_leaks]
    features = [name for name in features if name in columns.raw.names]
    for number, pairs in enumerate(_pairs_of_targets(columns, settings, features)):
        log.consensus.settle(f"leaks {number}", pairs, partial(_refuse, features, settings))


def refuse_joined_leaks(
    panel: Panel, joined: Collection[str], settings: Data, log: ReadLog
) -> None:
    """Columns that are joined on time meet the target only in the panel."""
    features = [n for n in panel.known if n in joined and n not in settings.allow_leaks]
    if not (features := [name for name in features if name not in panel.categories]):
        return
    series, steps = np.nonzero(~np.isnan(panel.target))
    numbers = {name: pick(panel.known[name], series, steps) for name in features}
    pairs = Pairs.of(panel.target[series, steps], numbers, series)
    log.consensus.settle(f"leaks of {features}", pairs, partial(_refuse, features, settings))


def _refuse(features: Collection[str], settings: Data, samples: list[Pairs]) -> None:
    for leak in find_leaks(Pairs.pooled(samples), features):
        raise _refusal(leak, features, settings)


def _refusal(leak: Leak, features: Collection[str], settings: Data) -> InputError:
    listed = ", ".join(repr(name) for name in leak.columns if name in features)
    remedy = "Move {} to `data.observed`" if settings.time else "Remove {} from `data.known`"
    return InputError(
        f"A leak: {leak}, so scores would be too good to be true. {remedy.format(listed)}. "
        f"If that really is known beforehand, set `data.allow_leaks: [{listed}]`."
    )


def leaks_in(columns: ColumnParser, settings: Data, features: Collection[str]) -> list[Leak]:
    samples = _pairs_of_targets(columns, settings, features)
    return [leak for pairs in samples for leak in find_leaks(pairs, features)]


def _pairs_of_targets(
    columns: ColumnParser, settings: Data, features: Collection[str]
) -> list[Pairs]:
    if not features or not settings.measured:
        return []
    others = [
        n
        for n in columns.raw.names
        if n not in (*settings.target, *settings.time[:1], *settings.series)
    ]
    numbers = {
        name: values for name in others if (values := _as_numbers(columns, name)) is not None
    }
    series, _ = columns.series
    targets = [columns.numbers(name) for name in settings.target]
    total = [np.nansum(targets, axis=0)] if len(targets) > 1 else []
    searched = [*targets[:_MOST_TARGETS_SEARCHED], *total]
    return [Pairs.of(target, numbers, series) for target in searched]


def _as_numbers(columns: ColumnParser, name: str) -> Floats | None:
    if is_free_text(columns.raw.typical(name)):
        return None
    column = columns[name]
    if column.labels is None:
        return (
            np.where(np.abs(column.values) < 1e39, column.values, np.nan)
            if column.error
            else column.values
        )
    labels = pd.to_numeric(pd.Series(column.labels, dtype="str"), errors="coerce").to_numpy(float)
    if not np.isfinite(labels).all():
        return None
    return np.asarray(np.append(labels, np.nan)[column.positions])
