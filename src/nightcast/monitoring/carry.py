"""Forecasting tomorrow from the last trusted data, when tonight's was refused."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nightcast.data.align import with_gap
from nightcast.data.panel import Panel
from nightcast.data.table import Table
from nightcast.monitoring.alert import Alert
from nightcast.monitoring.alignment import has_newer_actuals, origin_time, values_at
from nightcast.monitoring.gate import SLACK


def carry_forward(
    trusted: Panel | Table,
    waited: np.timedelta64,
    refused: Panel | Table | None,
    why: Sequence[Alert],
) -> Panel | None:
    """`trusted` with a gap up to tonight's origin, and the horizon's known columns from `refused`.

    None where that cannot be had. The last forecast is then issued again.
    """
    if not isinstance(trusted, Panel):
        return None
    new = refused if isinstance(refused, Panel) else None
    gap = (waited + SLACK).astype("timedelta64[D]")
    if new and has_newer_actuals(new, trusted):
        gap = origin_time(new) - origin_time(trusted)
    step = np.diff(trusted.times[0]).mean()
    if not np.timedelta64(0) < gap <= step * max(2 * trusted.seasons[-1], trusted.horizon):
        return None
    carried, known = with_gap(trusted, gap), {}
    for name, values in carried.known.items():
        known[name] = values
        if new and _usable(name, new, trusted) and all(alert.column != name for alert in why):
            newer = values_at(new, new.known[name], carried.series, carried.times)
            known[name] = np.where(np.isnan(values), newer, values)
        if np.isnan(known[name][:, carried.end :]).all():
            return None
    return replace(carried, known=known)


def _usable(name: str, new: Panel, trusted: Panel) -> bool:
    return name in new.known and trusted.categories.get(name) == new.categories.get(name)
