"""The known values that each night had for its horizon, such as its weather forecast.

The source later holds what was recorded instead, and a backtest on that is flattered.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd

from nightcast.arrays import Floats
from nightcast.config.job import Job
from nightcast.data.align import recoded, values_at
from nightcast.data.archive import Archive
from nightcast.data.panel import Panel, one_row_if_equal
from nightcast.data.snapshot import load_snapshot, save_snapshot
from nightcast.data.table import Table
from nightcast.errors import DamagedFileError
from nightcast.workspace import Workspace

HorizonValues = Mapping[str, Floats]
"""Known columns over one origin's horizon, each [1 or series, step]."""


@dataclass(frozen=True)
class RememberedValues:
    """A folder with a snapshot of the horizon for each origin."""

    workspace: Workspace
    job: str

    @property
    def folder(self) -> Path:
        return self.workspace.known_values(self.job)

    def path(self, panel: Panel, origin: int) -> Path:
        return self.folder / f"{pd.Timestamp(panel.times[:, origin].max()):%Y%m%dT%H%M%S}.npz"

    def files_for(self, panel: Panel | Table) -> dict[Path, Callable[[Path], None]]:
        """What remembering its horizon writes. As in live scores, an origin's first run counts."""
        if isinstance(panel, Table) or not panel.known or self.path(panel, panel.end).exists():
            return {}
        known = {name: values[:, panel.end :] for name, values in panel.known.items()}
        times, target = panel.times[:, panel.end :], panel.target[:, :0]
        horizon = replace(panel, times=times, target=target, known=known, observed={})
        horizon = replace(horizon, attributes={}, excluded={}, archive=Archive())
        return {self.path(panel, panel.end): partial(save_snapshot, horizon)}

    def at(self, panel: Panel, origins: Iterable[int]) -> dict[int, HorizonValues]:
        """For each origin, the columns that its night, or the last before, had otherwise."""
        files, found = sorted(self.folder.glob("[0-9]*.npz")) if panel.known else [], {}
        for origin in origins if files else ():
            if count := bisect_right(files, self.path(panel, origin)):
                try:
                    night = cast(Panel, load_snapshot(files[count - 1])[0])
                except DamagedFileError:  # That origin is then scored, and counted, as recorded.
                    self.workspace.set_aside(files.pop(count - 1))
                    continue
                if values := _differing(night, panel, origin):
                    found[int(origin)] = values
        return found

    def restored(self, panel: Panel) -> Panel:
        """A panel as of an earlier time, with the horizon that was known then."""
        return with_horizon_values(panel, self.at(panel, [panel.end]).get(panel.end, {}))


def remembered_by(job: Job) -> RememberedValues:
    """Those of the current workspace."""
    return RememberedValues(Workspace.current(), job.name)


def with_horizon_values(panel: Panel, values: HorizonValues) -> Panel:
    known = dict(panel.known)
    for name in known.keys() & values.keys():
        parts = known[name][:, : panel.end], values[name]
        rows = max(map(len, parts))
        known[name] = np.hstack([np.broadcast_to(part, (rows, part.shape[1])) for part in parts])
    return replace(panel, known=known)


def _differing(night: Panel, panel: Panel, origin: int) -> HorizonValues:
    steps, found = slice(origin, origin + panel.horizon), {}
    for name, recorded in panel.known.items():
        labels = panel.categories.get(name)
        if name not in night.known or (labels is None) == (name in night.categories):
            continue
        values = values_at(night, night.known[name], panel.series, panel.times[:, steps])
        if labels is not None:
            values = recoded(values, night.categories[name], labels)[0]
            values[values >= len(labels)] = np.nan
        # Recorded values of the gap may have come as late as its actuals, after that night.
        was_blank = ~panel.delivered(np.array([origin])) & (
            night.times[0, 0] == panel.times[0, origin]
        )
        values = np.where(np.isnan(values) & ~was_blank, recorded[:, steps], values)
        if not np.allclose(values, recorded[:, steps], rtol=1e-9, atol=0, equal_nan=True):
            found[name] = one_row_if_equal(values)
    return found
