"""Reading one night's panel on another night's grid."""

from collections.abc import Sequence

import numpy as np

from nightcast.arrays import Floats, Times
from nightcast.data.panel import Panel, pick


def values_at(panel: Panel, values: Floats, series: Sequence[str], times: Times) -> Floats:
    """One of `panel`'s arrays, for those series at [1 or series, step] times. NaN where absent."""
    found = np.full((len(series), times.shape[1]), np.nan)
    rows = {name: row for row, name in enumerate(panel.series)}
    shared = _columns(panel.times[0], times[0], values)
    for at, name in enumerate(series):
        if (row := rows.get(name)) is not None:
            own, wanted = (
                panel.times[min(row, len(panel.times) - 1)],
                times[min(at, len(times) - 1)],
            )
            aligned = len(panel.times) == len(times) == 1
            columns, present = shared if aligned else _columns(own, wanted, values)
            found[at, present] = pick(values, np.array(row), columns[present])
    return found


def last_actual(panel: Panel) -> np.datetime64:
    present = ~np.isnan(panel.target)
    columns = panel.end - 1 - present[:, ::-1].argmax(axis=1)
    latest: np.datetime64 = pick(panel.times, np.arange(len(columns)), columns)[
        present.any(axis=1)
    ].max()
    return latest


def origin_time(panel: Panel) -> np.datetime64:
    origin: np.datetime64 = panel.times[:, panel.end].max()
    return origin


def _columns(own: Times, wanted: Times, values: Floats) -> tuple[np.ndarray, np.ndarray]:
    columns = np.minimum(np.searchsorted(own, wanted), values.shape[1] - 1)
    return columns, own[columns] == wanted
