"""Backtest with the known values that each night had, and say how recorded ones flatter."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from nightcast.arrays import Flags, Floats, Ints
from nightcast.backtesting.result import BacktestResult
from nightcast.data.known import missing_patterns
from nightcast.data.panel import Panel
from nightcast.data.remembered import HorizonValues, with_horizon_values
from nightcast.features.context import FeatureContext
from nightcast.numerals import number
from nightcast.workers import one_thread_each

Predict = Callable[[FeatureContext, Ints], Floats]
_ORIGINS_COMPARED = 14


def predict_as_issued(
    predict: Predict,
    context: FeatureContext,
    origins: Ints,
    remembered: Mapping[int, HorizonValues],
    group: slice = slice(None),
) -> Floats:
    """[series, origin, step]. A night had recorded values behind it and its own ahead."""
    is_recorded = ~np.isin(origins, list(remembered))
    parts = []
    if len(recorded := origins[is_recorded]):
        parts.append(predict(context.take(group).known_at(recorded[-1]), recorded))
    for origin in origins[~is_recorded]:
        past = context.known_at(origin)
        past = replace(past, panel=with_horizon_values(past.panel, remembered[origin]))
        parts.append(predict(past.take(group), np.array([origin])))
    order = np.argsort(np.concatenate([recorded, origins[~is_recorded]]))
    return np.concatenate(parts, axis=1)[:, order]


def steps_without_values(panel: Panel, origins: Ints) -> dict[tuple[str, ...], Flags]:
    """[series, origin, step], by the known columns that no issue had for them."""
    found: dict[tuple[str, ...], Flags] = {}
    # At its own issue time, none of an origin's steps is over.
    delivery = panel.delivery and replace(panel.delivery, now=str(panel.times[0, 0]))
    for at, origin in enumerate(origins):
        past = replace(panel.known_at(origin), delivery=delivery)
        for columns, steps in missing_patterns(past).items():
            if columns:
                shape = len(panel.series), len(origins), panel.horizon
                found.setdefault(columns, np.zeros(shape, bool))[:, at] = steps
    return found


def with_flattery(
    board: BacktestResult, context: FeatureContext, remembered: Mapping[int, HorizonValues]
) -> BacktestResult:
    """The best model gets a warning that compares its last fit's error on both kinds of values."""
    best, panel = board.results[0], context.panel
    if not remembered or best.model is None:
        return board
    origins = np.intersect1d(best.split.origins, list(remembered))[-_ORIGINS_COMPARED:]
    actual = np.where(panel.delivered(origins), panel.target[:, panel.steps(origins)], np.nan)
    if np.isnan(actual).all():
        return board
    with one_thread_each():
        both = [
            predict_as_issued(best.model.predict, context, origins, v) for v in (remembered, {})
        ]
    issued, recorded = (float(np.nanmean(np.abs(forecast - actual))) for forecast in both)
    names = ", ".join(sorted({repr(name) for values in remembered.values() for name in values}))
    change = recorded / max(issued, 1e-300) - 1
    warning = (
        f"{len(remembered)} origins use {names} as known on their night, not as recorded later. "
        f"On the last {len(origins)}, MAE is {number(issued)}. Recorded values give "
        f"{number(recorded)}, which is {abs(change):.0%} {'lower' if change <= 0 else 'higher'}."
    )
    findings = replace(best.findings, warnings=(*best.findings.warnings, warning))
    return replace(board, results=(replace(best, findings=findings), *board.results[1:]))
