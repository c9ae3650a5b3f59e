"""Known columns whose values for the horizon have not arrived."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from nightcast.arrays import Flags, Floats, Ints
from nightcast.data.panel import Panel, one_row_if_equal

_SERIES_NAMED = 5
_MOST_PATTERNS = 4


def missing_known(panel: Panel, usually_blank: Collection[str] | None = None) -> dict[str, Flags]:
    """For each known column that lacks values in the horizon, where: [series, step].

    In a column that is usually blank, such as the name of an event, a blank means "none".
    `usually_blank` names those, where the panel has too little of the history to tell.
    """
    missing = {}
    for name, values in panel.known.items():
        blank = np.isnan(values[:, panel.end :]) & panel.active[:, None] & panel.due
        if blank.any() and not _means_none(name, panel, usually_blank):
            missing[name] = blank
    return missing


def missing_patterns(panel: Panel) -> dict[tuple[str, ...], Flags]:
    """The horizon's [series, step] positions, by the known columns that they lack.

    Each set of columns needs a fit of its own, so the rarest sets are merged into one.
    """
    missing = missing_known(panel)
    if not missing:
        return {(): np.ones((len(panel.series), panel.horizon), bool)}
    blanks = np.stack(list(missing.values()), axis=-1)
    found, counts = np.unique(
        blanks[panel.active].reshape(-1, len(missing)), axis=0, return_counts=True
    )
    found = found[np.lexsort([-counts, found.any(axis=1)])]
    patterns: dict[tuple[str, ...], Flags] = {}
    for place, lacks in enumerate(found):
        merged = lacks if place < _MOST_PATTERNS else found[_MOST_PATTERNS:].any(axis=0)
        columns = tuple(compress(missing, np.asarray(merged)))
        patterns[columns] = patterns.get(columns, False) | (blanks == lacks).all(axis=-1)
    return patterns


def absent_columns(
    panel: Panel, has_horizon_rows: bool, usually_blank: Collection[str] | None = None
) -> tuple[str, ...]:
    """The known columns without a single value for the horizon."""
    return tuple(
        name
        for name, values in panel.known.items()
        if (np.isnan(values[:, panel.end :]) | ~panel.active[:, None] | ~panel.due).all()
        and not (has_horizon_rows and _means_none(name, panel, usually_blank))
    )


def as_observed(panel: Panel, names: Collection[str]) -> Panel:
    """The panel with those known columns cut at the origin, so that only their past is used."""
    past = {
        name: np.array(np.broadcast_to(values[:, : panel.end], panel.target.shape))
        for name, values in panel.known.items()
        if name in names
    }
    known = {name: values for name, values in panel.known.items() if name not in past}
    return replace(panel, known=known, observed={**panel.observed, **past})


def as_known(panel: Panel, names: Sequence[str]) -> Panel:
    """Undoes `as_observed`. `names` are all the known columns, in order."""

    def with_blank_horizon(past: Floats) -> Floats:
        return one_row_if_equal(np.pad(past, ((0, 0), (0, panel.horizon)), constant_values=np.nan))

    known = {
        name: panel.known[name] if name in panel.known else with_blank_horizon(panel.observed[name])
        for name in names
    }
    observed = {name: values for name, values in panel.observed.items() if name not in known}
    return replace(panel, known=known, observed=observed)


def describe_missing(panel: Panel, usually_blank: Collection[str] | None = None) -> list[str]:
    """A sentence for each set of columns that lack the same steps, naming series and times."""
    columns: dict[str, list[str]] = {}
    for name, blank in missing_known(panel, usually_blank).items():
        columns.setdefault(_where(panel, blank), []).append(repr(name))
    return [
        f"No value of {', '.join(names)} for {where}. Those steps are forecast without it."
        for where, names in columns.items()
    ]


def _where(panel: Panel, blank: Flags) -> str:
    rows, places = np.flatnonzero(blank.any(axis=1)), []
    for row in rows[:_SERIES_NAMED]:
        steps = panel.end + np.flatnonzero(blank[row])
        first, last = (panel.time_text(row, step) for step in steps[[0, -1]])
        span = first if first == last else f"{len(steps):,} steps from {first} to {last}"
        places.append(f"{panel.series[row]!r}, {span}" if len(panel.series) > 1 else span)
    more = len(rows) - len(places)
    return "; ".join(places) + (f"; and {more:,} more series" if more else "")


def _means_none(name: str, panel: Panel, usually_blank: Collection[str] | None) -> bool:
    if usually_blank is None:
        return is_usually_blank(panel.known[name], panel)
    return name in usually_blank


def is_usually_blank(values: Floats, panel: Panel) -> bool:
    return are_mostly_blank([count_blanks(values, panel)], panel)


def count_blanks(values: Floats, panel: Panel) -> Ints:
    """[3, step of the history]: the column's values, the actuals, and those without a value."""
    actuals, blank = ~np.isnan(panel.target), np.isnan(values[:, : panel.end])
    return np.array(
        [cells.sum(axis=0, dtype=np.int32) for cells in (~blank, actuals, blank & actuals)]
    )


def are_mostly_blank(partitions: Sequence[Ints], panel: Panel) -> bool:
    """An archive of forecasts may start late, so with issue times it counts from its start."""
    counts = np.zeros((3, end := max(own.shape[1] for own in partitions)), int)
    for own in partitions:
        counts[:, end - own.shape[1] :] += own
    start = int((counts[0] > 0).argmax())
    _, actuals, blanks = counts[:, start if panel.delivery and start < end - panel.horizon else 0 :]
    return bool(blanks.sum() > actuals.sum() / 2)
