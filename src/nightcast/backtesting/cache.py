"""Earlier nights' backtests, kept so that a night computes only its new origins.

A file holds one model's forecasts and its latest fit, under one version of the code. Each is tied
to a digest of all the data it saw, so a corrected actual invalidates whatever came after it.
"""

import hashlib
import pickle
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nightcast.arrays import Floats, Ints
from nightcast.backtesting.plan import BacktestPlan, Fold, FoldResult
from nightcast.backtesting.rolling import RollingPlan
from nightcast.data.panel import Panel
from nightcast.files import replacing
from nightcast.models.provenance import code_versions


@dataclass(frozen=True, eq=False)
class _CachedFit:
    model: Any
    origin: int
    digest: str
    expires: int
    """The first origin it may not forecast: `refit_every` on from the last it was made for."""


@dataclass(eq=False)
class _CacheFile:
    forecasts: dict[tuple[int, str], Floats] = field(default_factory=dict)
    """[series, step], by origin and the digest of what it saw."""
    timings: dict[int, dict[str, float]] = field(default_factory=dict)
    """Each origin's share of what it cost when it was computed."""
    fit: _CachedFit | None = None


class BacktestCache:
    """`pending` is what is left to compute of a plan. Only a rolling backtest is cached."""

    def __init__(self, plan: BacktestPlan, folder: Path, fresh: bool = False) -> None:
        self.plan, self.folder, self.pending = plan, folder, plan.folds()
        self.reused: list[FoldResult] = []
        if not isinstance(plan, RollingPlan):
            return
        self.origins = plan.origins
        self.folds = {self._path(fold): fold for fold in self.pending}
        self.files = {path: _CacheFile() if fresh else _read(path) for path in self.folds}
        fitted = [file.fit.origin for file in self.files.values() if file.fit]
        self.digests = _data_digests(plan.context.panel, [*map(int, self.origins.columns), *fitted])
        for origin, values in plan.remembered.items():
            seen = b"".join(own.tobytes() for own in values.values())
            self.digests[origin] += hashlib.sha256(repr(list(values)).encode() + seen).hexdigest()
        for file in self.files.values():
            if file.fit and file.fit.digest != self.digests[file.fit.origin]:
                file.fit = None
        self.pending = [rest for fold in self.pending if (rest := self._uncached_part(fold))]

    def complete(self, done: Sequence[FoldResult]) -> list[FoldResult]:
        """Store the results of `pending`, and return those of the whole plan."""
        if not isinstance(self.plan, RollingPlan):
            return list(done)
        for path in {self._add(fold) for fold in done if fold.error is None}:
            self._write(path)
        # The latest fit goes with all origins that it has not seen, for the report's importances.
        latest = [
            replace(self._lookup(self.folds[path], unseen), timings={}, model=file.fit.model)
            for path, file in self.files.items()
            if file.fit and len(unseen := self._cached(file, self.origins.columns, file.fit.origin))
        ]
        return [*self.reused, *(replace(fold, model=None) for fold in done), *latest]

    def _uncached_part(self, fold: Fold) -> Fold | None:
        file = self.files[self._path(fold)]
        if len(cached := self._cached(file, fold.split.origins)):
            self.reused.append(self._lookup(fold, cached))
        if not len(rest := np.setdiff1d(fold.split.origins, cached)):
            return None
        is_current = file.fit and file.fit.origin <= rest[0] and rest[-1] < file.fit.expires
        fitted = file.fit.model if file.fit and is_current else None
        return replace(fold, split=replace(fold.split, origins=rest), fitted=fitted)

    def _cached(self, file: _CacheFile, origins: Ints, since: int = 0) -> Ints:
        return origins[[o >= since and (o, self.digests[o]) in file.forecasts for o in origins]]

    def _lookup(self, fold: Fold, origins: Ints) -> FoldResult:
        file = self.files[self._path(fold)]
        forecast = np.stack([file.forecasts[o, self.digests[o]] for o in origins], axis=1)
        timings = pd.DataFrame([file.timings[o] for o in origins]).sum().to_dict()
        return FoldResult(Fold(fold.spec, replace(fold.split, origins=origins)), forecast, timings)

    def _add(self, done: FoldResult) -> Path:
        path, origins = self._path(done.fold), done.fold.split.origins.tolist()
        file = self.files[path]
        for at, origin in enumerate(origins):
            file.forecasts[origin, self.digests[origin]] = done.forecast[:, at]
            file.timings[origin] = {k: v / len(origins) for k, v in done.timings.items()}
        if done.model is not None and done.fold.fitted is None:
            expires = origins[-1] + self.origins.refit_every * self.origins.spacing
            file.fit = _CachedFit(done.model, origins[0], self.digests[origins[0]], expires)
        return path

    def _write(self, path: Path) -> None:
        """Origins between tonight's stay, as a weekly horizon returns to them in a week."""
        file = self.files[path]
        file.forecasts = {
            (origin, digest): forecast
            for (origin, digest), forecast in file.forecasts.items()
            if origin >= self.origins.columns[0] and self.digests.get(origin, digest) == digest
        }
        file.timings = {origin: file.timings[origin] for origin, _ in file.forecasts}
        # A model that cannot be pickled is only computed again.
        with (
            suppress(pickle.PicklingError, TypeError, AttributeError),
            replacing(path) as temporary,
        ):
            temporary.write_bytes(pickle.dumps(file))

    def _path(self, fold: Fold) -> Path:
        job = self.plan.job
        key = [fold.spec.key, fold.split.group, job.seed, job.backtest.refit_every]
        key += [job.data.country, job.data.parts, job.data.direction, code_versions(fold.spec)]
        return self.folder / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:24]}.pickle"


def _read(path: Path) -> _CacheFile:
    try:
        file: _CacheFile = pickle.loads(path.read_bytes())
    except Exception:  # Absent or damaged: either way it is computed again.
        return _CacheFile()
    return file


def _data_digests(panel: Panel, origins: Iterable[int]) -> dict[int, str]:
    """For each origin, a digest of `panel.known_at(origin)`, all in one pass over the data."""
    past = [panel.target, *panel.observed.values()]
    ahead = [panel.times.view(np.int64), *panel.known.values()]
    arrays = [(array, 0) for array in past] + [(array, panel.horizon) for array in ahead]
    layout = [panel.series, panel.seasons, panel.horizon, panel.timezone, sorted(panel.categories)]
    label = repr([*layout, list(panel.known), list(panel.observed), panel.attributes]).encode()
    running, read, found = [hashlib.sha256() for _ in arrays], [0] * len(arrays), {}
    for origin in sorted(set(origins)):
        for i, (array, lead) in enumerate(arrays):
            running[i].update(array[:, read[i] : origin + lead].T.tobytes())
            read[i] = origin + lead
        found[origin] = hashlib.sha256(label + b"".join(r.digest() for r in running)).hexdigest()
    return found
