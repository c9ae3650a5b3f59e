"""Map each series' times to a panel's columns, and write rows into the panel."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from nightcast.arrays import Flags, Floats, Ints, Times
from nightcast.data.grid import Grid
from nightcast.data.panel import Panel, one_row_if_equal
from nightcast.data.timeline.rows import Rows
from nightcast.io import limits

_BLOCK_ROWS = 2**16
"""Rows handled at once, so that intermediate arrays stay in the processor's cache."""


@dataclass(frozen=True, eq=False)
class Window:
    steps: Times
    """The open steps, reaching beyond the panel on both sides."""
    ends: Ints
    """[series]: the position in `steps` of the first step to forecast."""
    end: int
    """The panel's column for that step."""
    horizon: int

    @classmethod
    def of(cls, grid: Grid, firsts: Ints, lasts: Ints, horizon: int, fewest: int = 0) -> "Window":
        """From each series' first and last step number, with room for an `end` of `fewest`."""
        longest = int((lasts - firsts).max())
        spare = (
            horizon
            + (longest if np.ptp(lasts) else 0)
            + (fewest if grid.open_steps else max(fewest - longest, 0))
        )
        numbers = grid.around(int(firsts.min()), int(lasts.max()), spare + 1)
        ends = np.searchsorted(numbers, lasts, side="right")
        return cls(
            grid.times(numbers), ends, int((ends - np.searchsorted(numbers, firsts)).max()), horizon
        )

    @property
    def width(self) -> int:
        return self.end + self.horizon

    @property
    def times(self) -> Times:
        ends = self.ends if np.ptp(self.ends) else self.ends[:1]
        return np.stack([self.steps[end - self.end : end + self.horizon] for end in ends])

    def check_size(self, columns: int) -> None:
        check_grid_size(len(self.ends), self.width, columns)

    def columns(self, series: Ints, times: Times) -> Ints:
        """Each row's column in the panel; -1 for a closed step or one outside the panel."""
        columns, offsets = np.empty(len(times), np.int32), self.ends - self.end
        steps = self.steps.view(np.int64)
        is_even = not np.ptp(np.diff(steps))
        for start in range(0, len(times), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            own = times[block].view(np.int64)
            found = (
                (own - steps[0]) // (steps[1] - steps[0]) if is_even else steps.searchsorted(own)
            )
            is_step = steps.take(found, mode="clip") == own
            found -= offsets[series[block]]
            columns[block] = np.where(is_step & (found >= 0) & (found < self.width), found, -1)
        return columns


def check_grid_size(series: int, steps: int, columns: int) -> None:
    subject = f"A grid of {series:,} series by {steps:,} steps by {columns} columns"
    limits.CELLS.enforce(series * steps * columns, subject)


def blank_panel(
    window: Window, grid: Grid, series: tuple[str, ...], known: list[str], observed: list[str]
) -> Panel:
    window.check_size(1 + len(known) + len(observed))

    def blank(width: int) -> Floats:
        return np.broadcast_to(np.nan, (len(series), width))

    return Panel(
        series=series,
        times=window.times,
        target=blank(window.end),
        frequency=grid.frequency,
        seasons=grid.seasons,
        known={name: blank(window.width) for name in known},
        observed={name: blank(window.end) for name in observed},
        timezone=grid.zone,
        open_steps=grid.open_steps,
    )


def write_rows(panel: Panel, rows: Rows, columns: Ints) -> Panel:
    """A copy with the rows' values written in. A blank erases nothing; new labels get new codes."""
    categories = dict(panel.categories)

    @cache
    def flat_positions(width: int) -> tuple[Ints, Flags]:
        positions = rows.series * width
        positions += columns
        return positions, (columns >= 0) & (columns < width)

    def written(old: Floats, values: Floats) -> Floats:
        new = np.array(np.broadcast_to(old, (len(panel.series), old.shape[1])), order="C")
        positions, inside = flat_positions(old.shape[1])
        present = inside & ~np.isnan(values)
        chosen = slice(None) if present.all() else present
        new.ravel()[positions[chosen]] = values[chosen]
        return new

    def updated(name: str, old: Floats) -> Floats:
        if (column := rows.inputs.get(name)) is None:
            return old
        if column.labels is None:
            return written(old, column.values)
        by_time = columns * len(panel.series)
        by_time += rows.series
        by_time[~flat_positions(old.shape[1])[1]] = -1
        coded = column.recoded(categories.get(name, ()), by_time)
        categories[name] = coded.labels or ()
        return written(old, coded.values)

    return replace(
        panel,
        target=written(panel.target, rows.target),
        known={name: one_row_if_equal(updated(name, old)) for name, old in panel.known.items()},
        observed={name: updated(name, old) for name, old in panel.observed.items()},
        categories=categories,
    )


def with_zeros(
    panel: Panel, rows: Rows, columns: Ints, start: Ints, until: np.datetime64 | None
) -> tuple[Panel, int]:
    """Zero in the target and its parts at each step without a row, from each series' `start`.

    Steps after `until` are those of a late feed, and stay missing.
    """
    absent = np.isnan(panel.target) & (np.arange(panel.end) >= start[:, None])
    if until is not None:
        absent &= panel.times[:, : panel.end] <= until
    inside = (columns >= 0) & (columns < panel.end)
    absent[rows.series[inside], columns[inside]] = False
    parts = {name: np.where(absent, 0.0, panel.observed[name]) for name in panel.parts}
    filled = replace(
        panel, target=np.where(absent, 0.0, panel.target), observed={**panel.observed, **parts}
    )
    return filled, int(absent.sum())
