"""The actuals that are learned from: all but outliers and the zeros before a launch."""

from collections.abc import Iterator
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from nightcast.arrays import Ints
from nightcast.features.context import FeatureContext
from nightcast.features.launches import launch_columns
from nightcast.features.level_shifts import find_level_shifts
from nightcast.features.outliers import find_outliers, find_outliers_since

_NAMED = 5
_whole = WeakKeyDictionary[FeatureContext, FeatureContext | None]()
"""Each context cleaned at its own end, which several steps ask for. None if unchanged."""


def cleaned(context: FeatureContext, origin: int) -> FeatureContext:
    """`context` with those values missing.

    The steps before `origin` are judged together, and each later one on its arrival. So no
    forecast from `origin` on depends on a later actual.
    """
    panel, past = context.panel, context.target
    if origin == panel.end:
        return cleaned_past(context, origin)
    launches = launch_columns(past, np.array([origin]))[:, 0]
    outliers = find_outliers(panel, past, origin), find_outliers_since(panel, past, origin)
    return _without(context, launches, *np.concatenate(outliers, axis=1))


def cleaned_past(context: FeatureContext, origin: int) -> FeatureContext:
    """`cleaned(context.known_at(origin), origin)`, from running arrays that all origins share."""
    past = context.known_at(origin)
    if past not in _whole:
        launches = launch_columns(context.target, np.array([origin]))[:, 0]
        clean = _without(past, launches, *find_outliers(context.panel, context.target, origin))
        _whole[past] = None if clean is past else clean
    return _whole[past] or past


def _without(context: FeatureContext, launches: Ints, rows: Ints, columns: Ints) -> FeatureContext:
    panel, past = context.panel, context.target
    if not len(changed := np.union1d(rows, np.flatnonzero(launches))):
        return context
    values = np.where(np.arange(panel.end) < launches[changed, None], np.nan, past.values[changed])
    values[np.searchsorted(changed, rows), columns] = np.nan
    past = past.with_rows(changed, values)
    return replace(context, panel=replace(panel, target=past.values), target=past)


def describe_shocks(context: FeatureContext) -> Iterator[str]:
    """One counted sentence for each kind that the data has, with the latest few."""
    panel, past = context.panel, context.target
    launches = launch_columns(past, np.array([panel.end]))[:, 0]
    shifts = find_level_shifts(cleaned_past(context, panel.end), panel.end)
    kinds = {
        "Outliers, left out of the fit": zip(*find_outliers(panel, past, panel.end), strict=True),
        "Series that start at their launch, after zeros": (
            (r, c) for r, c in enumerate(launches) if c
        ),
        "Recent shifts of level": ((shift.row, shift.start) for shift in shifts),
    }
    for kind, found in kinds.items():
        if cells := sorted(found, key=lambda cell: -cell[1]):
            shown = [
                f"{panel.series[row]!r} on {panel.time_text(row, column)} "
                f"({panel.target[row, column]:,.10g})"
                for row, column in cells[:_NAMED]
            ]
            yield f"{kind}: {len(cells):,}. {', '.join(shown)}{', ...' * (len(cells) > _NAMED)}."
