"""Some series of a large panel, with their archived steps back in memory."""

from dataclasses import replace

import numpy as np

from nightcast.arrays import Floats, Ints, Times
from nightcast.data.align import recoded
from nightcast.data.archive import TARGET, Archive
from nightcast.data.panel import Panel, one_row_if_equal
from nightcast.data.partitioning import partition, sample
from nightcast.data.timeline.window import Window
from nightcast.io import limits


def partitions_of(panel: Panel) -> list[Ints]:
    """The rows of each. Series that share an archive file stay together, so it is read once."""
    files, lengths = panel.archive.find(panel.series)["file"].to_numpy(), panel.lengths
    archived = [np.flatnonzero(files == file) for file in np.unique(files[files >= 0])]
    rest = np.flatnonzero((files < 0) & (lengths > 0))
    return [*archived, *(rest[rows] for rows in partition(lengths[rest]))]


def sample_of(panel: Panel, size: int | None = None) -> Panel:
    rows, steps = sample(panel.series, panel.lengths, size)
    return with_history(panel.take(rows), steps)


def reaching_back(panel: Panel, steps: int) -> Panel:
    """All series, with at least that many steps of history where the archive has them."""
    return with_history(panel, steps) if panel.archive and steps > panel.end else panel


def with_history(panel: Panel, steps: int | None = None) -> Panel:
    """With that many steps before the origin and no archive. Default: those of its longest series.

    Memory grows with series times steps, so `take` a partition first.
    """
    steps = steps or max(int(panel.lengths.max()), 1)
    cells = len(panel.series) * steps * (1 + len(panel.inputs))
    limits.CELLS.enforce(cells, f"The whole history of {len(panel.series):,} series")
    times, shift = _times(panel, steps), steps - panel.end
    whole = replace(panel, times=times, target=np.empty((len(panel.series), steps)))

    def moved(values: Floats) -> Floats:
        found = np.full((len(panel.series), values.shape[1] + shift), np.nan)
        found[:, max(shift, 0) :] = values[:, max(-shift, 0) :]
        return found

    columns = {name: moved(v) for name, v in {TARGET: panel.target, **panel.inputs}.items()}
    places, categories = panel.archive.find(panel.series), dict(panel.categories)
    stops = whole.columns_of(np.arange(len(places)), places["stop"].to_numpy().view(times.dtype))
    for number in np.unique(places["file"][(places["file"] >= 0) & (stops > 0)]):
        file, is_own = panel.archive.files[number], (places["file"] == number).to_numpy()
        for name, older in file.read(columns):
            for stop in np.unique(stops[is_own & (stops > 0)]):
                rows = np.flatnonzero(is_own & (stops == stop))
                values = older[places["row"].to_numpy()[rows], -stop:]
                if name in categories:
                    labels = file.categories.get(name, ())
                    values, categories[name] = recoded(values, labels, categories[name])
                columns[name][rows, stop - values.shape[1] : stop] = values
    return replace(
        whole,
        target=columns[TARGET],
        known={name: one_row_if_equal(columns[name]) for name in panel.known},
        observed={name: columns[name] for name in panel.observed},
        categories=categories,
        archive=Archive(),
    )


def _times(panel: Panel, steps: int) -> Times:
    lasts = panel.grid.floor(panel.times[:, panel.end - 1])
    numbers = panel.grid.around(int(lasts.min()), int(lasts.max()), steps + panel.horizon)
    ends = np.searchsorted(numbers, lasts, side="right")
    return Window(panel.grid.times(numbers), ends, steps, panel.horizon).times
