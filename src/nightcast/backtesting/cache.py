"""Earlier nights' backtests, kept so that a night computes only its new origins.

A file holds one model's forecasts and its latest fit, under one version of the code. Each is tied
to a digest of all the data it saw, so a corrected actual invalidates whatever came after it.
When an export drops its oldest rows, the forecasts stand and the fit does not.
"""

import hashlib
import pickle
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
import pandas as pd
import pyarrow as pa

from nightcast.arrays import Floats, Ints
from nightcast.backtesting.digests import DataDigests
from nightcast.backtesting.plan import BacktestPlan, Fold, FoldResult
from nightcast.backtesting.rolling import RollingPlan
from nightcast.files import replacing
from nightcast.models.provenance import code_versions

_HASHES = "hashes.pickle"
_UNUSED_SECONDS = 30 * 86_400
_Key = tuple[np.datetime64, str]
"""An origin's time, and the digest of what it saw."""


@dataclass(frozen=True, eq=False)
class _CachedFit:
    model: Any
    origin: int
    digest: str
    expires: int
    """The first origin it may not forecast: `refit_every` on from the last it was made for."""


@dataclass(eq=False)
class _CacheFile:
    forecasts: dict[_Key, Floats] = field(default_factory=dict)
    """[series, step]."""
    timings: dict[_Key, dict[str, float]] = field(default_factory=dict)
    """Each origin's share of what it cost when it was computed."""
    fit: _CachedFit | None = None
    elsewhere: dict[_Key, str] = field(default_factory=dict)
    """The files that hold the forecasts of other nights' origins, which lie between tonight's."""


class BacktestCache:
    """`pending` is what is left to compute of a plan. Only a rolling backtest is cached."""

    def __init__(self, plan: BacktestPlan, folder: Path, fresh: bool = False) -> None:
        self.plan, self.folder, self.pending = plan, folder, plan.folds()
        self.reused: list[FoldResult] = []
        if not isinstance(plan, RollingPlan):
            return
        self.origins = plan.origins
        self.folds = {self._path(fold): fold for fold in self.pending}
        self.files: dict[Path, _CacheFile] = {
            path: (not fresh and _read(path)) or _CacheFile() for path in self.folds
        }
        panel = plan.context.panel
        self.data = DataDigests(panel, _read(folder / _HASHES))
        self.keys = {
            origin: (
                panel.times[:, origin].max(),
                self.data.of_forecast(origin, plan.remembered.get(origin, {})),
            )
            for origin in self.origins.columns.tolist()
        }
        for file in self.files.values():
            for name in {file.elsewhere.get(key) for key in self.keys.values()} - {None}:
                found = _read(folder / str(name)) or {}
                file.forecasts |= {k: v for k, v in found.items() if k in file.elsewhere}
            if file.fit and file.fit.digest != self.data.of_fit(file.fit.origin):
                file.fit = None
        self.pending = [rest for fold in self.pending if (rest := self._uncached_part(fold))]

    def complete(self, done: Sequence[FoldResult]) -> list[FoldResult]:
        """Store the results of `pending`, and return those of the whole plan."""
        if not isinstance(self.plan, RollingPlan):
            return list(done)
        for path in {self._add(fold) for fold in done if fold.error is None}:
            self._save(path)
        _write(self.folder / _HASHES, self.data.hashes)
        self._delete_unused()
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
        return origins[[o >= since and self.keys[o] in file.forecasts for o in origins]]

    def _lookup(self, fold: Fold, origins: Ints) -> FoldResult:
        file = self.files[self._path(fold)]
        forecast = np.stack([file.forecasts[self.keys[o]] for o in origins], axis=1)
        timings = pd.DataFrame([file.timings[self.keys[o]] for o in origins]).sum().to_dict()
        return FoldResult(Fold(fold.spec, replace(fold.split, origins=origins)), forecast, timings)

    def _add(self, done: FoldResult) -> Path:
        path, origins = self._path(done.fold), done.fold.split.origins.tolist()
        file = self.files[path]
        for at, origin in enumerate(origins):
            file.forecasts[self.keys[origin]] = done.forecast[:, at]
            file.timings[self.keys[origin]] = {k: v / len(origins) for k, v in done.timings.items()}
        if done.model is not None and done.fold.fitted is None:
            expires = origins[-1] + self.origins.refit_every * self.origins.spacing
            file.fit = _CachedFit(done.model, origins[0], self.data.of_fit(origins[0]), expires)
        return path

    def _save(self, path: Path) -> None:
        """Origins between tonight's stay, as a weekly horizon returns to them in a week.

        They go to a file of their own, so that no night reads those of all the others.
        """
        file, digests = self.files[path], dict(self.keys.values())
        first, name = min(digests), f"{path.stem}-{uuid4().hex[:8]}.pickle"
        others = {key for key in file.timings if key[0] > first and key[0] not in digests}
        if moved := {key: own for key, own in file.forecasts.items() if key in others}:
            _write(self.folder / name, moved)
        elsewhere = {k: own for k, own in file.elsewhere.items() if k in others}
        elsewhere |= dict.fromkeys(moved, name)
        forecasts = {k: file.forecasts[k] for k in self.keys.values() if k in file.forecasts}
        timings = {key: file.timings[key] for key in (*forecasts, *elsewhere)}
        _write(path, _CacheFile(forecasts, timings, file.fit, elsewhere))
        for old in self.folder.glob(f"{path.stem}-*"):
            if old.name not in elsewhere.values():
                old.unlink()

    def _delete_unused(self) -> None:
        """The files of models, settings and versions of the code that no night has had for long."""
        used, limit = {path.stem for path in self.files}, time.time() - _UNUSED_SECONDS
        for file in self.folder.glob("*.pickle"):
            if file.stem.partition("-")[0] not in used and file.stat().st_mtime < limit:
                file.unlink()

    def _path(self, fold: Fold) -> Path:
        job = self.plan.job
        key = [fold.spec.key, fold.split.group, job.seed, job.backtest.refit_every]
        key += [job.data.country, job.data.parts, job.data.direction, job.data.exclude]
        key += [code_versions(fold.spec)]
        return self.folder / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:24]}.pickle"


def _read(path: Path) -> Any:
    try:
        with pa.input_stream(str(path), "zstd") as stream:
            return pickle.loads(stream.read())
    except Exception:  # Absent or damaged: either way it is computed again.
        return None


def _write(path: Path, content: object) -> None:
    """A model that cannot be pickled is only computed again."""
    with (
        suppress(pickle.PicklingError, TypeError, AttributeError),
        replacing(path) as temporary,
        pa.output_stream(str(temporary), "zstd") as stream,
    ):
        pickle.dump(content, stream)
