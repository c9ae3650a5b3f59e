"""Reading one panel on another's steps, and moving a panel's origin."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from nightcast.arrays import Floats, Ints, Times
from nightcast.data.grid import Grid
from nightcast.data.panel import Panel, one_row_if_equal, pick
from nightcast.data.timeline.window import Window


def values_at(panel: Panel, values: Floats, series: Sequence[str], times: Times) -> Floats:
    """One of `panel`'s arrays, for those series at [1 or series, step] times. NaN where absent."""
    rows = panel.rows_of(series)[:, None]
    columns = panel.columns_of(rows, times)
    present = (rows >= 0) & (columns >= 0) & (columns < values.shape[1])
    return np.where(present, pick(values, rows, np.minimum(columns, values.shape[1] - 1)), np.nan)


def recoded(
    codes: Floats, labels: Sequence[str], onto: Sequence[str]
) -> tuple[Floats, tuple[str, ...]]:
    """`codes` of `labels` as codes of `onto`, which gains the labels that it lacks."""
    merged = tuple(dict.fromkeys([*onto, *labels]))
    positions = np.append(pd.Index(merged).get_indexer(labels), np.nan)
    return positions[np.nan_to_num(codes, nan=-1).astype(int)], merged


def is_continuation(newer: Panel, panel: Panel) -> bool:
    """Whether `newer` has `panel`'s steps and columns, and no origin before `panel`'s."""
    grid, columns = panel.grid, newer.inputs
    rows = newer.rows_of(panel.series)
    origins = newer.origins[rows[rows >= 0]]
    return bool(
        replace(newer.grid, anchor=grid.anchor) == grid
        and newer.horizon == panel.horizon
        and (newer.delivery and newer.delivery.rules) == (panel.delivery and panel.delivery.rules)
        and all(
            name in columns and (name in newer.categories) == (name in panel.categories)
            for name in panel.inputs
        )
        and len(origins)
        and (grid.times(grid.floor(origins)) == origins).all()
        and (origins >= panel.origins[rows >= 0]).all()
    )


def continued(panel: Panel, newer: Panel) -> Panel:
    """`panel` with `newer`'s origin and values, for a model that was fitted on `panel`.

    The series, columns, codes and first step stay `panel`'s, and so does history from before
    `newer` starts. A series that `newer` lacks has ended.
    """
    grid, rows = panel.grid, newer.rows_of(panel.series)
    origins = newer.origins[rows] if len(newer.times) > 1 else newer.origins[:1]
    origins = np.where((rows >= 0) | (len(newer.times) == 1), origins, panel.origins)
    wider = extended_to(panel, grid, grid.floor(origins) - 1)[0]
    is_newer = (wider.times >= pick(newer.times, rows, np.array(0))[:, None]) & (rows >= 0)[:, None]
    columns, categories = newer.inputs, dict(panel.categories)

    def updated(old: Floats, new: Floats, name: str | None = None) -> Floats:
        width = old.shape[1]
        new = values_at(newer, new, panel.series, wider.times[:, :width])
        if name in categories:
            new, categories[name] = recoded(new, newer.categories[name], categories[name])
        values = np.where(is_newer[:, :width], new, old)
        return one_row_if_equal(values) if len(old) == 1 and width > wider.end else values

    return replace(
        wider,
        target=updated(wider.target, newer.target),
        known={n: updated(values, columns[n], n) for n, values in wider.known.items()},
        observed={n: updated(values, columns[n], n) for n, values in wider.observed.items()},
        categories=categories,
        attributes=panel.attributes
        or {name: tuple(np.array(own, object)[rows]) for name, own in newer.attributes.items()},
        delivery=newer.delivery,
        excluded=newer.excluded,
        archive=newer.archive + panel.archive,
        ended=newer.ended.intersection(panel.series) | (set(panel.series) - set(newer.series)),
    )


def with_series_from(panel: Panel, older: Panel, names: Sequence[str]) -> Panel:
    """`panel` with those series added, or with their missing values filled, from `older`."""
    series = tuple(sorted({*panel.series, *names}))
    rows, restored = panel.rows_of(series), np.isin(series, names)[:, None]
    times = panel.times
    if len(times) > 1:  # Each series has its own origin, and a restored one keeps its last.
        earlier = older.origins[older.rows_of(series)]
        origins = np.where(rows >= 0, panel.origins[rows], earlier)
        origins = np.where(restored[:, 0], np.maximum(origins, earlier), origins)
        lasts = panel.grid.floor(origins) - 1
        span = int(np.ptp(panel.grid.floor(panel.times[:, [0, panel.end]]), axis=1).max())
        times = Window.of(panel.grid, lasts - span + 1, lasts, panel.horizon).times
    columns, categories = older.inputs, dict(panel.categories)

    def filled(own: Floats, old: Floats | None, width: int, name: str | None = None) -> Floats:
        if len(own) == len(times) == 1 < len(panel.series):
            return own  # The same for every series, such as the weather.
        values = values_at(panel, own, series, times[:, :width])
        if old is None:
            return values
        old = values_at(older, old, series, times[:, :width])
        if name in categories:
            old, categories[name] = recoded(old, older.categories[name], categories[name])
        return np.where(restored & np.isnan(values), old, values)

    def all_filled(arrays: Mapping[str, Floats], width: int) -> dict[str, Floats]:
        return {name: filled(own, columns.get(name), width, name) for name, own in arrays.items()}

    def labels_of(name: str) -> tuple[str, ...]:
        labels = dict(zip(older.series, older.attributes.get(name, ()), strict=False))
        labels |= zip(panel.series, panel.attributes[name], strict=True)
        return tuple(labels.get(own, "") for own in series)

    end = times.shape[1] - panel.horizon
    return replace(
        panel,
        series=series,
        times=times,
        target=filled(panel.target, older.target, end),
        known=all_filled(panel.known, end + panel.horizon),
        observed=all_filled(panel.observed, end),
        categories=categories,
        ended=panel.ended.difference(names),
        archive=older.archive.of_series(names) + panel.archive,
        attributes={name: labels_of(name) for name in panel.attributes},
    )


def with_gap(panel: Panel, gap: np.timedelta64) -> Panel:
    """The panel with every series' origin that much later, and nothing known of the new steps."""
    grid = panel.grid
    return extended_to(panel, grid, grid.floor(panel.origins + gap) - 1)[0]


def extended_to(panel: Panel, grid: Grid, lasts: Ints) -> tuple[Panel, Window, Ints]:
    """The panel widened to those last steps, its window, and how far each series' end moved."""
    times = np.broadcast_to(panel.times, (len(panel.series), panel.times.shape[1]))
    window = Window.of(grid, grid.floor(times[:, 0]), lasts, panel.horizon)
    window.check_size(1 + len(panel.known) + len(panel.observed))
    moved = window.ends - np.searchsorted(window.steps, times[:, panel.end - 1], side="right")
    return _widened(panel, window, moved), window, moved


def _widened(panel: Panel, window: Window, moved: Ints) -> Panel:
    starts = moved.max() - moved

    def widen(values: Floats) -> Floats:
        height = len(panel.series) if starts.any() else len(values)
        wider = np.full((height, values.shape[1] + moved.max()), np.nan)
        for start in np.unique(starts):
            rows = starts[:height] == start
            wider[rows, start : start + values.shape[1]] = (
                values[rows] if len(values) > 1 else values
            )
        return wider

    return replace(
        panel,
        times=window.times,
        target=widen(panel.target),
        known={name: widen(values) for name, values in panel.known.items()},
        observed={name: widen(values) for name, values in panel.observed.items()},
    )
