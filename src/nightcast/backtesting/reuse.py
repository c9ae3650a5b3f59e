"""Earlier nights' backtests, kept so that a night scores only its new origins.

A file holds one recipe's forecasts and its latest fit, under one version of the code. Each is tied
to a digest of all the data it saw, so a corrected actual invalidates whatever came after it.
"""

import pickle
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nightcast.arrays import Floats, Ints
from nightcast.backtesting.plan import Attempt, Piece, Plan
from nightcast.backtesting.rolling import RollingPlan
from nightcast.backtesting.seen import data_digests, recipe_digest
from nightcast.files import replacing


@dataclass(frozen=True, eq=False)
class _Fit:
    model: Any
    origin: int
    digest: str
    expires: int
    """The first origin it may not forecast: `refit_every` on from the last it was made for."""


@dataclass(eq=False)
class _Kept:
    forecasts: dict[tuple[int, str], Floats] = field(default_factory=dict)
    """[series, step], by origin and the digest of what it saw."""
    timings: dict[int, dict[str, float]] = field(default_factory=dict)
    """Each origin's share of what it cost when it was computed."""
    fit: _Fit | None = None


class Reuse:
    """`pending` is what is left to do of a plan. Only a rolling backtest has anything to reuse."""

    def __init__(self, plan: Plan, folder: Path, fresh: bool = False) -> None:
        self.plan, self.folder, self.pending = plan, folder, plan.pieces()
        self.reused: list[Attempt] = []
        if not isinstance(plan, RollingPlan):
            return
        self.origins, self.horizon = plan.origins, plan.context.panel.horizon
        self.files = {self._file(piece): piece for piece in self.pending}
        self.kept = {file: _Kept() if fresh else _read(file) for file in self.files}
        fitted = [kept.fit.origin for kept in self.kept.values() if kept.fit]
        self.seen = data_digests(plan.context.panel, [*map(int, self.origins.columns), *fitted])
        for kept in self.kept.values():
            if kept.fit and kept.fit.digest != self.seen[kept.fit.origin]:
                kept.fit = None
        self.pending = [rest for piece in self.pending if (rest := self._rest_of(piece))]

    def finish(self, attempts: Sequence[Attempt]) -> list[Attempt]:
        """Keep the attempts of `pending` for later nights, and return those of the whole plan."""
        if not isinstance(self.plan, RollingPlan):
            return list(attempts)
        new = [attempt for attempt in attempts if attempt.error is None]
        for file in {self._keep(attempt) for attempt in new}:
            self._write(file)
        # The latest fit goes with all origins that it has not seen, for the report to probe.
        latest = [
            replace(self._recall(self.files[file], unseen), timings={}, model=kept.fit.model)
            for file, kept in self.kept.items()
            if kept.fit and len(unseen := self._known(kept, self.origins.columns, kept.fit.origin))
        ]
        return [*self.reused, *(replace(attempt, model=None) for attempt in attempts), *latest]

    def _rest_of(self, piece: Piece) -> Piece | None:
        kept = self.kept[self._file(piece)]
        if len(known := self._known(kept, piece.fold.origins)):
            self.reused.append(self._recall(piece, known))
        if not len(rest := np.setdiff1d(piece.fold.origins, known)):
            return None
        serves = kept.fit and kept.fit.origin <= rest[0] and rest[-1] < kept.fit.expires
        fitted = kept.fit.model if kept.fit and serves else None
        return replace(piece, fold=replace(piece.fold, origins=rest), fitted=fitted)

    def _known(self, kept: _Kept, origins: Ints, since: int = 0) -> Ints:
        return origins[[o >= since and (o, self.seen[o]) in kept.forecasts for o in origins]]

    def _recall(self, piece: Piece, origins: Ints) -> Attempt:
        kept = self.kept[self._file(piece)]
        forecast = np.stack([kept.forecasts[o, self.seen[o]] for o in origins], axis=1)
        fold = replace(piece.fold, origins=origins)
        timings = pd.DataFrame([kept.timings[o] for o in origins]).sum().to_dict()
        return Attempt(Piece(piece.spec, fold), forecast, timings)

    def _keep(self, attempt: Attempt) -> Path:
        file, origins = self._file(attempt.piece), attempt.piece.fold.origins.tolist()
        kept = self.kept[file]
        for at, origin in enumerate(origins):
            kept.forecasts[origin, self.seen[origin]] = attempt.forecast[:, at]
            kept.timings[origin] = {k: v / len(origins) for k, v in attempt.timings.items()}
        if attempt.model is not None and attempt.piece.fitted is None:
            expires = origins[-1] + self.origins.refit_every * self.horizon
            kept.fit = _Fit(attempt.model, origins[0], self.seen[origins[0]], expires)
        return file

    def _write(self, file: Path) -> None:
        """Origins between tonight's stay, as a weekly horizon returns to them in a week."""
        kept = self.kept[file]
        kept.forecasts = {
            (origin, digest): forecast
            for (origin, digest), forecast in kept.forecasts.items()
            if origin >= self.origins.columns[0] and self.seen.get(origin, digest) == digest
        }
        kept.timings = {origin: kept.timings[origin] for origin, _ in kept.forecasts}
        # A model that cannot be pickled is only computed again.
        with (
            suppress(pickle.PicklingError, TypeError, AttributeError),
            replacing(file) as temporary,
        ):
            temporary.write_bytes(pickle.dumps(kept))

    def _file(self, piece: Piece) -> Path:
        return self.folder / f"{recipe_digest(self.plan.job, piece.spec, piece.fold.group)}.pickle"


def _read(file: Path) -> _Kept:
    try:
        kept: _Kept = pickle.loads(file.read_bytes())
    except Exception:  # Absent or damaged: either way it is computed again.
        return _Kept()
    return kept
