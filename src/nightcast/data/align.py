"""Moving a panel to other steps."""

from dataclasses import replace

import numpy as np

from nightcast.arrays import Floats, Ints
from nightcast.data.grid import Grid
from nightcast.data.panel import Panel
from nightcast.data.timeline.window import Window


def grid_of(panel: Panel) -> Grid:
    return Grid(panel.frequency, panel.times[0, -1], panel.timezone, panel.open_steps)


def with_gap(panel: Panel, gap: np.timedelta64) -> Panel:
    """The panel with every series' origin that much later, and nothing known of the new steps."""
    grid = grid_of(panel)
    times = np.broadcast_to(panel.times, (len(panel.series), panel.times.shape[1]))
    return extended_to(panel, grid, grid.floor(times[:, panel.end] + gap) - 1)[0]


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
