"""Telling a change of units across the feed from a real shock.

A change of units rescales history, or rescales all new values alike. A storm or a closure lowers
demand unevenly, and passes.
"""

import warnings
from collections.abc import Iterator
from itertools import compress

import numpy as np

from nightcast.arrays import Flags, Floats
from nightcast.data.align import values_at
from nightcast.data.panel import Panel
from nightcast.data.table import Table
from nightcast.numerals import number
from nightcast.run_result import Alert

RESCALED = 1.5
JUMP = 5.0
BEYOND_RECORD = 1.5
_TENFOLD_DROP = 0.15
_ALIKE = 0.5
"""The widest interquartile range of log ratios that still counts as one factor."""
_NEAR_A_POWER_OF_TEN = 0.13
_RANGES_AWAY = 2.0


def panel_unit_changes(new: Panel, good: Panel) -> list[Alert]:
    with warnings.catch_warnings(action="ignore"):  # An empty median is NaN, which passes.
        return [*_target_jump(new, good), *_column_jumps(new, good)]


def table_unit_changes(new: Table, good: Table) -> list[Alert]:
    with warnings.catch_warnings(action="ignore"):
        return list(_table_jumps(new, good))


def _target_jump(new: Panel, good: Panel) -> Iterator[Alert]:
    before = values_at(good, good.target, new.series, new.times[:, : new.end])
    arrived = np.flatnonzero(new.times[:, : new.end].max(axis=0) > good.last_actual)
    latest = arrived[-new.seasons[0] :]
    if not 0 < len(latest) < good.end:
        return
    season = new.seasons[-1] if good.end > 2 * new.seasons[-1] else 1
    earlier = latest - season * ((latest - arrived[0]) // season + 1 + np.arange(4)[:, None])
    usual = np.nanmedian(np.where(earlier >= 0, before[:, np.maximum(earlier, 0)], np.nan), axis=1)
    actual = new.target[:, latest]
    # The change may have come late in the day, so its last quarter is judged on its own too.
    tail = slice(-max(len(latest) // 4, 4), None)
    rose = [part for part in (slice(None), tail) if _rose(actual[:, part], usual[:, part], before)]
    if rose or _fell(actual, usual, before):
        part = rose[0] if rose else slice(None)
        factors = np.array([*map(median_ratio, actual[:, part], usual[:, part])])
        # A change in a few series is judged series by series.
        if differs(factors[~np.isnan(factors)], RESCALED).mean() > 0.5:
            factor = median_ratio(actual[:, part], usual[:, part])
            steps = np.zeros(new.target.shape, bool)
            steps[:, arrived] = differs(factors, RESCALED)[:, None]
            yield _changed_in(new, steps, None, f"new actuals are {number(factor)} times the usual")


def _rose(actual: Floats, usual: Floats, history: Floats) -> bool:
    if not median_ratio(actual, usual) > JUMP:
        return False
    record = np.nanquantile(
        np.abs(history), 0.99, axis=1
    )  # Not the maximum, which one outlier sets.
    return median_ratio(np.nanmax(np.abs(actual), axis=1), record) > BEYOND_RECORD


def _fell(actual: Floats, usual: Floats, history: Floats) -> bool:
    ratios, factor = _ratios(actual, usual), median_ratio(actual, usual)
    if factor < 1 / RESCALED and _has_fractions(actual) and not _has_fractions(history):
        return True  # A real drop leaves counts whole.
    if not factor < _TENFOLD_DROP:
        return False
    if len(ratios) >= 12:
        return bool(np.ptp(np.quantile(np.log(ratios), [0.25, 0.75])) < _ALIKE)
    # Too few values to show that they moved alike, and too few to judge sparse counts at all.
    power = np.log10(factor)
    return abs(power - round(power)) < _NEAR_A_POWER_OF_TEN and not (actual == 0).any()


def _has_fractions(values: Floats) -> bool:
    return bool((values % 1 > 0).any())


def _column_jumps(new: Panel, good: Panel) -> Iterator[Alert]:
    columns = good.inputs
    for name, values in new.inputs.items():
        if name in new.categories or name not in columns:
            continue
        before = values_at(good, columns[name], new.series, new.times[:, : values.shape[1]])
        low, lower, upper, high = np.nanquantile(columns[name], [0, 0.25, 0.75, 1])
        latest, reach = np.nanmedian(values[:, -new.horizon :]), _RANGES_AWAY * (high - low)
        if differs(factor := median_ratio(values, before), RESCALED):
            steps = differs(np.abs(values / before), RESCALED)
            yield _changed_in(new, steps, name, f"it is {number(factor)} times what it was")
        elif upper > lower and (latest < low - reach or latest > high + reach):
            steps = (values < low - reach) | (values > high + reach)
            evidence = "it is now about {}, and ran from {} to {}"
            sizes = (number(float(size)) for size in (latest, low, high))
            yield _changed_in(new, steps, name, evidence.format(*sizes))


def _table_jumps(new: Table, good: Table) -> Iterator[Alert]:
    shared = new.known.keys() & good.known.keys() - new.categories.keys()
    columns = [(name, new.known[name], good.known[name]) for name in sorted(shared)]
    for name, *pair in [(None, new.target, good.target), *columns]:
        factor = median_ratio(*(np.nanmedian(np.abs(values))[None] for values in pair))
        if differs(factor, JUMP):
            yield changed_units(name, f"it is {number(factor)} times what it was")


def _changed_in(panel: Panel, steps: Flags, column: str | None, evidence: str) -> Alert:
    series = compress(panel.series, np.broadcast_to(steps.any(axis=1), len(panel.series)))
    return changed_units(column, evidence, tuple(series), dates_of(panel, steps))


def dates_of(panel: Panel, steps: Flags) -> str:
    """From the first to the last of `steps`: [1 or series, column]."""
    times, steps = np.broadcast_arrays(panel.times[:, : steps.shape[1]], steps)
    ends = (times[steps].min(), times[steps].max()) if steps.any() else ()
    return " to ".join(dict.fromkeys(map(panel.format_time, ends)))


def changed_units(
    column: str | None, evidence: str, series: tuple[str, ...] = (), dates: str = ""
) -> Alert:
    subject = repr(column) if column else "the target"
    return Alert(
        "units", f"The units of {subject} look changed: {evidence}.", column, series, dates
    )


def _ratios(new: Floats, old: Floats) -> Floats:
    """Where both are present and not zero."""
    ratios = np.abs(new / old)
    return ratios[np.isfinite(ratios) & (ratios > 0)]


def median_ratio(new: Floats, old: Floats) -> float:
    return float(np.median(_ratios(new, old)))


def differs(factor: float | Floats, by: float) -> np.ndarray:
    return np.asarray(np.abs(np.log(factor)) > np.log(by))
