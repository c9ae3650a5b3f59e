"""A large job's `Distribution`, in the files that its partitions wrote."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from nightcast.arrays import Floats, Ints
from nightcast.models.distribution import LEVELS, Distribution
from nightcast.scratch import ScratchFolder

_COLUMNS = len(LEVELS) + 4


@dataclass(frozen=True, eq=False)
class StoredDistribution:
    """Only the means are in memory. A file is never changed, so copies can share it."""

    folder: ScratchFolder
    files: list[Path]
    places: Ints
    """[row, 2]: its file, and its row there."""
    mean: Floats
    """Where it differs from the file's, the quantiles are moved with it when they are read."""

    @classmethod
    def blank(cls, rows: int, folder: ScratchFolder) -> "StoredDistribution":
        return cls(folder, [], np.full((rows, 2), -1, np.int32), np.full(rows, np.nan))

    @classmethod
    def of(cls, found: Distribution, folder: ScratchFolder) -> "StoredDistribution":
        columns = found.knots, found.floor, found.ceiling, found.is_count, found.mean
        np.save(path := folder.new_path().with_suffix(".npy"), np.column_stack(columns))
        places = np.column_stack(np.broadcast_arrays(0, np.arange(len(found)))).astype(np.int32)
        mean = np.where(np.isnan(found.knots).any(axis=1), np.nan, found.mean)
        return cls(folder, [path], places, mean)

    def __len__(self) -> int:
        return len(self.mean)

    @property
    def is_complete(self) -> bool:
        return not np.isnan(self.mean).any()

    def put(self, rows: Ints, part: "Distribution | StoredDistribution") -> None:
        part = part if isinstance(part, StoredDistribution) else self.of(part, self.folder)
        self.places[rows], self.mean[rows] = part.places, part.mean
        self.places[rows, 0] += len(self.files)
        self.files.extend(part.files)

    def copy(self) -> "StoredDistribution":
        return replace(self, files=[*self.files], places=self.places.copy(), mean=self.mean.copy())

    def with_mean(self, mean: Floats) -> "StoredDistribution":
        return replace(self, mean=mean)

    def part(self, rows: slice) -> "StoredDistribution":
        """Still in the files."""
        return replace(self, places=self.places[rows], mean=self.mean[rows])

    def take(self, rows: Any) -> Distribution:
        """Into memory."""
        files, places = self.places[rows].T
        values = np.full((len(places), _COLUMNS), np.nan)
        order = np.argsort(files, kind="stable")
        for own in np.split(order, np.flatnonzero(np.diff(files[order])) + 1):
            if len(own) and (file := files[own[0]]) >= 0:
                values[own] = np.load(self.files[file], mmap_mode="r")[places[own]]
        floor, ceiling, is_count, mean = values[:, len(LEVELS) :].T.copy()
        found = Distribution(values[:, : len(LEVELS)].copy(), floor, ceiling, is_count > 0, mean)
        return found.with_mean(self.mean[rows])
