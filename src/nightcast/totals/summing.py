"""The rows of `totals.csv`. Their quantiles come from joint paths, never from adding bounds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import sparse

from nightcast.arrays import Flags, Floats
from nightcast.config.job import Job
from nightcast.models.bounds import limits_of
from nightcast.partitioned_frame import PartitionedFrame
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

    @property
    def kinds(self) -> list[tuple[Sequence[Sequence[str]], bool, slice]]:
        """Of rows: their groupings, whether they are running sums, and their steps."""
        whole = [()] * self.whole_horizon, True, slice(-1, None)
        return [(self.per_step, False, slice(None)), (self.running, True, slice(None)), whole]

    @property
    def groupings(self) -> list[Sequence[str]]:
        return [by for groupings, *_ in self.kinds for by in groupings]


@dataclass(frozen=True, eq=False)
class _PartitionSums:
    groups: tuple[str, ...]
    paths: Floats
    """[group, step, draw]: the sums over the partition's series."""
    of_series: PartitionedFrame | None
    """The running sums of each."""


def sum_forecast(
    forecast: "Forecast", request: TotalsRequest, actual: Floats | None = None
) -> PartitionedFrame:
    """The groups' rows are all in the first partition.

    With `actual`, which follows the rows of a forecast in memory, the totals have that column too.
    """
    grid = ForecastGrid(forecast)
    draws = 2 * int(
        np.clip(request.sampled_values / grid.rows.size, _FEWEST_DRAWS, _MOST_DRAWS) / 2
    )
    names = pd.Index(grid.groups(request.groupings).names)
    sums, parts = np.zeros((len(names), grid.steps, draws)), []
    for part in forecast.map_partitions(_sum_partition, "Totals", request, draws, actual):
        sums[names.get_indexer(part.groups)] += part.paths
        parts += [part.of_series] if part.of_series else []
    frames = [
        grid.frame(groups, sums[names.get_indexer(groups.names)], running, actual, steps)
        for by, running, steps in request.kinds
        if (groups := grid.groups(by)).names
    ]
    if forecast.folder is None:
        frames, parts = frames + [part.to_frame() for part in parts], []
    if frames:
        rows = pd.concat(frames).drop_duplicates(["group", "start", "time"], ignore_index=True)
        parts.insert(0, PartitionedFrame.of(rows))
    return PartitionedFrame.concatenate(parts, forecast.folder)


def _sum_partition(
    request: TotalsRequest, draws: int, actual: Floats | None, forecast: "Forecast"
) -> _PartitionSums:
    grid = ForecastGrid(forecast.take(slice(None)))
    groups = grid.groups(request.groupings)
    members = groups.members.tocsc().astype(np.float32)
    sums, frames = np.zeros((len(groups.names), grid.steps * draws)), []
    for rows, paths in grid.paths(draws):
        sums += members[:, rows] @ paths.reshape(len(paths), -1)
        if request.each_series:
            alone = sparse.eye_array(len(paths), len(grid.series), k=rows.start, format="csr")
            frames.append(grid.frame(Groups(grid.series[rows], alone), paths, True, actual))
    of_series = None
    if frames:
        of_series = PartitionedFrame.of(pd.concat(frames, ignore_index=True), forecast.folder, True)
    return _PartitionSums(groups.names, sums.reshape(-1, grid.steps, draws), of_series)


class ForecastGrid:
    """A forecast's rows as [series, step]. A position without a row adds nothing."""

    def __init__(self, forecast: "Forecast") -> None:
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

    def groups(self, groupings: Sequence[Sequence[str]]) -> Groups:
        return Groups.of(self.attributes, len(self.series), groupings)

    def paths(self, draws: int) -> Iterator[tuple[slice, Floats]]:
        """[series, step, draw], some series at a time."""
        size = max(_VALUES_AT_ONCE // (self.steps * draws), 1)
        shape = self.series, self.steps, draws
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
        group, step = np.nonzero(at_step[:, steps])
        # A group's times are those of one of its series that has the step.
        latest = _group_max(members, rows)
        first = latest[np.arange(len(latest)), (latest >= 0).argmax(axis=1)][group]
        last, counts = latest[:, steps][group, step], counts[group, step]
        values = {"mean": summed(forecast.mean)[group, step]}
        alone, paths = forecast.take(last[counts == 1]).values, paths[group, step]
        if (is_many := members.sum(axis=1)[group] > 1).any():
            paths[is_many] = _centred(
                paths[is_many], values["mean"][is_many], counts[is_many], forecast.job
            )
        for name, level in forecast.job.forecast.levels.items():
            values[name] = paths[:, min(int(level * paths.shape[1]), paths.shape[1] - 1)].copy()
            values[name][counts == 1] = alone[name]
        values |= {} if actual is None else {"actual": summed(actual)[group, step]}
        divisor = counts if forecast.job.data.kind == "level" else 1
        columns = {
            "group": np.array(groups.names, object)[group],
            "origin": forecast.index["origin"].array[last],
            "start": self.times[first if running else last],
            "time": self.times[last],
        }
        return pd.DataFrame(columns | {name: own / divisor for name, own in values.items()})


def _centred(paths: Floats, means: Floats, counts: Floats, job: Job) -> Floats:
    """[sum, draw], shifted to those means, within the limits of sums of `counts` values.

    A series' quantiles imply a mean that may be some percent off the calibrated one. In its own
    spread that is little, but over many series the spread averages out and the difference does not.
    """
    shift = means - paths.mean(axis=1)
    shift = np.where((paths % 1 == 0).all(axis=1), np.rint(shift), shift)
    floor, ceiling = limits_of((paths[:, 0] < 0) | (means < 0), job.data.bounds)
    return np.asarray(np.clip(paths.T + shift, floor * counts, ceiling * counts).T)


def _group_max(members: sparse.csr_array, values: np.ndarray) -> np.ndarray:
    return np.asarray(np.maximum.reduceat(values[members.indices], members.indptr[:-1], axis=0))
