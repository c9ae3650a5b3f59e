"""`data.exclude`: steps that are not true demand become missing."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from nightcast.arrays import Flags
from nightcast.config.data import Data
from nightcast.config.feeds import Exclusion
from nightcast.data.grid import local
from nightcast.data.panel import Panel, pick
from nightcast.errors import InputError, suggest
from nightcast.io.read_log import Counted, ReadLog


def with_flags_observed(settings: Data) -> Data:
    """The flag columns are read, aggregated and joined like any observed column."""
    flags = [name for name in settings.flags if name not in settings.inputs]
    return settings.model_copy(update={"observed": (*settings.observed, *flags)})


def without_excluded(panel: Panel, settings: Data, log: ReadLog) -> Panel:
    """Blanks the target and its parts, and drops the columns that were read only as flags."""
    if not settings.exclude:
        return panel
    excluded = np.zeros(panel.target.shape, bool)
    for number, exclusion in enumerate(settings.exclude, 1):
        steps = _steps(panel, exclusion) & ~np.isnan(panel.target)
        what = f"Actuals left out by entry {number} of `data.exclude`"
        log.count(what, steps.sum(), "They are neither learned from nor scored.")
        unmatched = "Entries of `data.exclude` that match no actual"
        log.note(unmatched, steps.any(), partial(_count_unmatched, number), str(number))
        excluded |= steps
    target = np.where(excluded, np.nan, panel.target)
    is_emptied = np.isnan(target).all(axis=1)
    log.consensus.settle("actuals not excluded", not is_emptied.all(), _require_actuals)
    emptied = np.flatnonzero(is_emptied)
    log.name("Series with every actual excluded, not forecast", [panel.series[r] for r in emptied])
    observed = {
        name: np.where(excluded, np.nan, values) if name in panel.parts else values
        for name, values in panel.observed.items()
        if name in settings.inputs
    }
    rows = np.flatnonzero(excluded.any(axis=1))
    lasts = pick(panel.times, rows, panel.end - 1 - excluded[rows, ::-1].argmax(axis=1))
    counts = {
        panel.series[row]: (int(excluded[row].sum()), str(last))
        for row, last in zip(rows, lasts, strict=True)
    }
    return replace(panel, target=target, observed=observed, excluded={**panel.excluded, **counts})


def _count_unmatched(number: int, matched: list[np.bool_]) -> Counted:
    return int(not any(matched)), f"{number}."


def _require_actuals(have_actuals: list[bool]) -> None:
    if not any(have_actuals):
        raise InputError("`data.exclude` leaves out every actual. Check its periods and flags.")


def require_series(settings: Data, names: tuple[str, ...], log: ReadLog) -> None:
    if wanted := {name for entry in settings.exclude for name in entry.series}:
        found = {*names[:100], *wanted.intersection(names)}
        log.consensus.settle("excluded series", found, partial(_require_among, wanted))


def _require_among(wanted: set[str], found: list[set[str]]) -> None:
    names = sorted(set().union(*found))
    for name in sorted(wanted.difference(names)):
        raise InputError(
            f"`data.exclude` names the series {name!r}, which the data lacks. "
            + suggest(name, names[:100])
        )


def _steps(panel: Panel, exclusion: Exclusion) -> Flags:
    """[series, end]. A step that overlaps the period is in it."""
    grid = panel.grid
    numbers = grid.floor(panel.times[:, : panel.end].ravel())
    within = np.ones(len(numbers), bool)
    if exclusion.first:
        start = pd.Period(exclusion.first).start_time.to_datetime64()
        within &= local(grid.period_start(numbers + 1), grid.zone) > start
    if exclusion.last:
        stop = (pd.Period(exclusion.last) + 1).start_time.to_datetime64()
        within &= local(grid.period_start(numbers), grid.zone) < stop
    steps = np.broadcast_to(within.reshape(-1, panel.end), panel.target.shape)
    if exclusion.series:
        steps = steps & np.isin(panel.series, exclusion.series)[:, None]
    if (flag := exclusion.where) is None:
        return steps
    if labels := panel.categories.get(flag):
        raise InputError(
            f"The flag column {flag!r} of `data.exclude` holds categories, such as {labels[0]!r}. "
            "It needs 1 and 0, yes and no, or true and false, and may not be `categorical`."
        )
    return np.asarray(steps & (np.abs(panel.inputs[flag][:, : panel.end]) > 0))
