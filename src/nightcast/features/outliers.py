"""One-off values far beyond all others of their series, such as a typing error."""

import numpy as np

from nightcast.arrays import Flags, Floats, Ints
from nightcast.data.panel import Panel, pick
from nightcast.features.history import History, peak_rank

_FEWEST_ACTUALS = 20
_LEAST_RATIO = 2.0
_MANY_ZEROS, _INTERMITTENT_RATIO = 0.3, 3.0
_YEAR_DAYS, _SAME_DATE_DAYS = 365.25, 10
_DAY = np.timedelta64(1, "D")


def find_outliers(panel: Panel, past: History, origin: int) -> tuple[Ints, Ints]:
    """The rows and columns of the outliers before `origin`, as judged there."""
    fence = _fence(past, np.array([origin]))
    suspects = np.flatnonzero(past.largest[:, origin] > fence[:, 0])
    rows, columns = np.nonzero(np.abs(past.values[suspects, :origin]) > fence[suspects])
    return _unexplained(panel, past, suspects[rows], columns, np.full(len(rows), origin))


def find_outliers_since(panel: Panel, past: History, first: int) -> tuple[Ints, Ints]:
    """Those from column `first` on, each as judged on its arrival."""
    fence = _fence(past, np.arange(first, panel.end) + 1)
    rows, columns = np.nonzero(np.abs(past.values[:, first:]) > fence)
    return _unexplained(panel, past, rows, columns + first, columns + first + 1)


def _fence(past: History, origins: Ints) -> Floats:
    """[series, origin]: the size above which a value stands out. It is wider for a long tail."""
    count, usual = past.counts[:, origins], past.usual_peak[:, origins]
    mean = (past.magnitudes[:, origins] - past.largest[:, origins]) / np.maximum(count - 1, 1)
    ratio = np.maximum(1.7 * np.sqrt(usual / np.maximum(mean, 1e-300)), _LEAST_RATIO)
    ratio *= np.where(past.zeros[:, origins] > _MANY_ZEROS * count, _INTERMITTENT_RATIO, 1)
    return np.where((count >= _FEWEST_ACTUALS) & (usual > 0), ratio * usual, np.inf)


def _unexplained(
    panel: Panel, past: History, rows: Ints, columns: Ints, origins: Ints
) -> tuple[Ints, Ints]:
    explained = [
        _is_yearly(panel, past, *cell) or _has_rare_input(panel, *cell)
        for cell in zip(rows, columns, origins, strict=True)
    ]
    kept: Flags = ~np.array(explained, bool)
    return rows[kept], columns[kept]


def _is_yearly(panel: Panel, past: History, row: int, column: int, origin: int) -> bool:
    """Whether another year has a like value near that date, or may still turn out to."""
    sizes = np.abs(past.values[row, :origin])
    times = pick(panel.times, np.array(row), np.arange(origin))
    days = np.abs(times - times[column]) / _DAY
    years = np.round(days / _YEAR_DAYS)
    others = sizes[(years > 0) & (np.abs(days - years * _YEAR_DAYS) <= _SAME_DATE_DAYS)]
    if np.isnan(others).all():
        # Steps longer than a day take next year's season from this one value.
        return bool(np.ptp(times[-2:]) > 3 * _DAY and days[-1] > _YEAR_DAYS / 2)
    return bool(np.nanmax(others) > (sizes[column] + past.usual_peak[row, origin]) / 2.5)


def _has_rare_input(panel: Panel, row: int, column: int, origin: int) -> bool:
    """Whether a known column stands out at that step too, as the flag of a rare event does."""
    for name, known in panel.known.items():
        values = known[row if len(known) > 1 else 0, :origin]
        if name in panel.categories:
            values = 1.0 * (values == values[column])
        ranked = np.sort(values[~np.isnan(values)])
        if len(ranked) >= _FEWEST_ACTUALS:
            rank = int(peak_rank(np.array(len(ranked))))
            low, high = ranked[rank - 1], ranked[-rank]
            if abs(values[column] - (low + high) / 2) > high - low:
                return True
    return False
