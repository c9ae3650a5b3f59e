"""The rows of `totals.csv`. Their quantiles come from joint paths, never from adding bounds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import sparse

from nightcast.arrays import Flags, Floats
from nightcast.config.job import Job
from nightcast.totals.groups import Groups

if TYPE_CHECKING:
    from nightcast.forecast import Forecast

_FEWEST_DRAWS, _MOST_DRAWS = 200, 2_000
_VALUES_IN_ALL, _VALUES_AT_ONCE = 4_000_000, 500_000


@dataclass(frozen=True)
class TotalsRequest:
    per_step: Sequence[Sequence[str]] = ()
    """Groupings to sum at each step."""
    running: Sequence[Sequence[str]] = ()
    """Groupings to sum from the first step to each step."""
    each_series: bool = False
    """Running sums of every series too."""
    whole_horizon: bool = False
    """The total of all series and steps too."""
    sampled_values: int = _VALUES_IN_ALL
    """Rows times sample paths, within the limits on paths."""

    @classmethod
    def of(
        cls, job: Job, by: str | Sequence[str] | None, cumulative: bool | None
    ) -> "TotalsRequest":
        """As `Forecast.totals` takes them."""
        if by is not None:
            groupings = [[by] if isinstance(by, str) else by]
            return cls(running=groupings) if cumulative else cls(per_step=groupings)
        own, runs = (
            job.forecast.totals,
            job.forecast.cumulative if cumulative is None else cumulative,
        )
        return cls(() if cumulative else own, own if runs else (), runs, whole_horizon=True)


def sum_forecast(
    forecast: "Forecast", request: TotalsRequest, actual: Floats | None = None
) -> pd.DataFrame:
    """With `actual`, which follows the forecast's rows, the totals have that column too."""
    grid = ForecastGrid(forecast, request.sampled_values)
    wanted = [
        (request.per_step, False, slice(None)),
        (request.running, True, slice(None)),
        ([()] * request.whole_horizon, True, slice(-1, None)),
    ]
    groups = [Groups.of(grid.attributes, len(grid.series), by) for by, *_ in wanted]
    members = sparse.vstack([own.members for own in groups], "csc").astype(np.float32)
    sums, frames = np.zeros((members.shape[0], grid.steps * grid.draws)), []
    for rows, paths in grid.paths():
        sums += members[:, rows] @ paths.reshape(len(paths), -1)
        if request.each_series:
            alone = sparse.eye_array(len(paths), len(grid.series), k=rows.start, format="csr")
            frames.append(grid.frame(Groups(grid.series[rows], alone), paths, True, actual))
    parts = np.split(sums, np.cumsum([len(own.names) for own in groups])[:-1])
    frames[:0] = [
        grid.frame(own, part.reshape(-1, grid.steps, grid.draws), running, actual, steps)
        for own, part, (_, running, steps) in zip(groups, parts, wanted, strict=True)
        if own.names
    ]
    totals = pd.concat(frames, ignore_index=True)
    return totals.drop_duplicates(["group", "start", "time"], ignore_index=True)


class ForecastGrid:
    """A forecast's rows as [series, step]. A position without a row adds nothing."""

    def __init__(self, forecast: "Forecast", sampled_values: int = _VALUES_IN_ALL) -> None:
        self.forecast, index = forecast, forecast.index
        row, series = pd.factorize(index["series"])
        self.series, self.times = tuple(series), pd.DatetimeIndex(index["time"])
        # Series with their own ends are summed by step ahead, and others by time.
        by_time = index["origin"].nunique() == 1
        step = pd.factorize(self.times, sort=True)[0] if by_time else index.groupby(row).cumcount()
        self.rows = np.full((len(series), step.max() + 1), -1)
        self.rows[row, step] = np.arange(len(index))
        self.present: Flags = self.rows >= 0
        self.steps = self.rows.shape[1]
        self.attributes = {
            n: own.reindex(series).fillna("").tolist() for n, own in forecast.attributes.items()
        }
        self.draws = 2 * int(
            np.clip(sampled_values / self.rows.size, _FEWEST_DRAWS, _MOST_DRAWS) / 2
        )

    def paths(self) -> Iterator[tuple[slice, Floats]]:
        """[series, step, draw], some series at a time."""
        size = max(_VALUES_AT_ONCE // (self.steps * self.draws), 1)
        shape = len(self.series), self.steps, self.draws
        for rows, scores in self.forecast.dependence.scores(self.attributes, *shape, size):
            own = self.forecast.distribution.take(self.rows[rows].ravel())
            paths = own.at_scores(scores.reshape(len(own), -1)).reshape(scores.shape)
            yield rows, paths * self.present[rows, :, None]

    def frame(
        self,
        groups: Groups,
        paths: Floats,
        running: bool,
        actual: Floats | None,
        steps: slice = slice(None),
    ) -> pd.DataFrame:
        """`paths` are each group's sums: [group, step, draw]."""
        forecast, used = self.forecast, np.unique(groups.members.indices)
        members, rows, present = groups.members[:, used], self.rows[used], self.present[used]

        def summed(values: Floats) -> Floats:
            sums = members @ np.where(present, values[rows], 0)
            return np.asarray(np.cumsum(sums, axis=1) if running else sums)[:, steps]

        at_step = members @ present.astype(float)
        counts = (np.cumsum(at_step, axis=1) if running else at_step)[:, steps]
        paths = np.sort((np.cumsum(paths, axis=1) if running else paths)[:, steps], axis=2)
        values = {"mean": summed(forecast.mean)}
        for name, level in forecast.job.forecast.levels.items():
            sampled = paths[:, :, min(int(level * self.draws), self.draws - 1)]
            values[name] = np.where(counts == 1, summed(forecast.values[name]), sampled)
        values |= {} if actual is None else {"actual": summed(actual)}
        divisor = np.maximum(counts, 1) if forecast.job.data.kind == "level" else 1
        group, step = np.nonzero(at_step[:, steps])
        # A group's times are those of one of its series that has the step.
        latest = _group_max(members, rows)
        first = latest[np.arange(len(latest)), (latest >= 0).argmax(axis=1)][group]
        last = latest[:, steps][group, step]
        columns = {
            "group": np.array(groups.names, object)[group],
            "origin": forecast.index["origin"].array[last],
            "start": self.times[first if running else last],
            "time": self.times[last],
        }
        return pd.DataFrame(columns | {n: (v / divisor)[group, step] for n, v in values.items()})


def _group_max(members: sparse.csr_array, values: np.ndarray) -> np.ndarray:
    return np.asarray(np.maximum.reduceat(values[members.indices], members.indptr[:-1], axis=0))
