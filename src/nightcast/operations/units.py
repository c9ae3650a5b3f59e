"""Telling a change of units from a real shock.

A change of units rescales history, or rescales new values while their shape stays as expected.
A storm or a closure lowers demand unevenly, and passes.
"""

import warnings
from collections.abc import Iterator

import numpy as np

from nightcast.arrays import Floats
from nightcast.data.panel import Panel
from nightcast.data.table import Table
from nightcast.operations.alignment import last_actual, values_at

_RESTATED = 1.5
_JUMP = 5.0
_SAME_SHAPE = 0.7
_NEAR_A_POWER_OF_TEN = 0.13
_RANGES_AWAY = 2.0


def unit_jumps(new: Panel | Table, trusted: Panel | Table) -> list[str]:
    with warnings.catch_warnings(action="ignore"):  # An empty median is NaN, which passes.
        if isinstance(new, Panel) and isinstance(trusted, Panel):
            return [*_target_jump(new, trusted), *_column_jumps(new, trusted)]
        return list(_table_jumps(new, trusted))


def _target_jump(new: Panel, trusted: Panel) -> Iterator[str]:
    before = values_at(trusted, trusted.target, new.series, new.times[:, : new.end])
    if _differs(factor := _factor(new.target, before), _RESTATED):
        yield f"The target's units look changed: its past is {factor:.3g} times what it was."
        return
    arrived = np.flatnonzero(new.times[:, : new.end].max(axis=0) > last_actual(trusted))
    latest = arrived[-new.seasons[0] :]
    season = new.seasons[-1] if trusted.end > 2 * new.seasons[-1] else 1
    if not len(latest) or trusted.end <= len(latest):
        return
    first_back = (latest - arrived[0]) // season + 1
    earlier = latest - season * (first_back + np.arange(4)[:, None])
    usual = np.nanmedian(np.where(earlier >= 0, before[:, np.maximum(earlier, 0)], np.nan), axis=1)
    actual = new.target[:, latest]
    factor = _factor(actual, usual)
    rose = factor > _JUMP and _beyond_any_record(actual, before)
    fell = factor < 1 / _JUMP and _only_rescaled(actual, usual, factor)
    if rose or fell:
        yield f"The target's units look changed: new actuals are {factor:.3g} times the usual."


def _beyond_any_record(actual: Floats, history: Floats) -> bool:
    return _factor(np.nanmax(np.abs(actual), axis=1), np.nanmax(np.abs(history), axis=1)) > 1.5


def _only_rescaled(actual: Floats, usual: Floats, factor: float) -> bool:
    both = ~np.isnan(actual + usual)
    if both.sum() >= 12:
        return bool(np.corrcoef(actual[both], usual[both])[0, 1] > _SAME_SHAPE) and factor < 0.15
    # Too few values to show a shape, and too few to judge sparse counts at all.
    power = np.log10(factor)
    return abs(power - round(power)) < _NEAR_A_POWER_OF_TEN and bool((actual[both] != 0).all())


def _column_jumps(new: Panel, trusted: Panel) -> Iterator[str]:
    columns = {**trusted.known, **trusted.observed}
    for name, values in {**new.known, **new.observed}.items():
        if name in new.categories or name not in columns:
            continue
        times = new.times[:, : values.shape[1]]
        before = values_at(trusted, columns[name], new.series, times)
        low, lower, upper, high = np.nanquantile(columns[name], [0, 0.25, 0.75, 1])
        latest, reach = np.nanmedian(values[:, -new.horizon :]), _RANGES_AWAY * (high - low)
        if _differs(factor := _factor(values, before), _RESTATED):
            yield f"The units of {name!r} look changed: it is {factor:.3g} times what it was."
        elif upper > lower and (latest < low - reach or latest > high + reach):
            span = f"{latest:.4g}, and ran from {low:.4g} to {high:.4g}"
            yield f"The units of {name!r} look changed: it is now about {span}."


def _table_jumps(new: Panel | Table, trusted: Panel | Table) -> Iterator[str]:
    before = {"the target": trusted.target, **trusted.known}
    for name, values in {"the target": new.target, **new.known}.items():
        if name in before and name not in new.categories:
            factor = _factor(*(np.nanmedian(np.abs(v))[None] for v in (values, before[name])))
            if _differs(factor, _JUMP):
                yield f"The units of {name} look changed: it is {factor:.3g} times what it was."


def _factor(new: Floats, old: Floats) -> float:
    """The typical ratio where both are present and not zero."""
    ratios = np.abs(new / old)
    return float(np.median(ratios[np.isfinite(ratios) & (ratios > 0)]))


def _differs(factor: float, by: float) -> bool:
    return factor > by or factor < 1 / by
