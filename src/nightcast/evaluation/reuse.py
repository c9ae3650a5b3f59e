"""Earlier nights' backtest forecasts, kept so that a night scores only its new origins.

A file holds one recipe's forecasts under one version of the code. Each origin in it is keyed by a
digest of all the data that origin saw, so a corrected actual invalidates every later origin.
"""

import hashlib
import inspect
import pkgutil
import sys
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from nightcast.arrays import Floats
from nightcast.config.entry import Entry
from nightcast.config.job import Job
from nightcast.data.panel import Panel
from nightcast.evaluation.plan import Attempt, Piece, Plan
from nightcast.evaluation.rolling import Refit
from nightcast.files import replacing
from nightcast.models.catalog import MODELS
from nightcast.provenance import code_versions

_NO_TIME = dict.fromkeys(["fit_seconds", "predict_seconds", "cpu_seconds"], 0.0)


class Reuse:
    def __init__(self, plan: Plan, folder: Path) -> None:
        self.job, self.folder, self.pieces = plan.job, folder, plan.pieces()
        origins = {int(o) for p in self.pieces if isinstance(p.fold, Refit) for o in p.fold.origins}
        data = plan.data
        self.seen = digests(data, sorted(origins)) if isinstance(data, Panel) else {}

    def split(self) -> tuple[list[Attempt], list[Piece]]:
        """What is already known, and what is left to do."""
        done, pending = [], []
        for piece in self.pieces:
            if not isinstance(piece.fold, Refit):
                pending.append(piece)
                continue
            stored, origins = _read(self._file(piece)), piece.fold.origins
            found = np.array([self.seen[origin] in stored for origin in origins])
            if found.any():
                forecast = np.stack([stored[self.seen[o]][1] for o in origins[found]], axis=1)
                fold = replace(piece.fold, origins=origins[found])
                done.append(Attempt(Piece(piece.entry, fold), forecast, _NO_TIME))
            if not found.all():
                pending.append(replace(piece, fold=replace(piece.fold, origins=origins[~found])))
        return done, pending

    def keep(self, attempts: Sequence[Attempt]) -> None:
        """Add new forecasts, and forget origins that the backtest has moved past."""
        new: dict[Path, dict[str, tuple[int, Floats]]] = {}
        for attempt in attempts:
            if isinstance(attempt.piece.fold, Refit) and attempt.error is None:
                forecasts = new.setdefault(self._file(attempt.piece), {})
                for at, origin in enumerate(attempt.piece.fold.origins):
                    forecasts[self.seen[origin]] = origin, attempt.forecast[:, at]
        for file, forecasts in new.items():
            # Origins between tonight's are kept: a weekly horizon returns to them in a week.
            kept = {
                digest: (origin, forecast)
                for digest, (origin, forecast) in _read(file).items()
                if origin >= min(self.seen)
                and self.seen.get(origin, digest) == digest
                and forecast.shape == next(iter(forecasts.values()))[1].shape
            } | forecasts
            origins, arrays = zip(*kept.values(), strict=True)
            with replacing(file) as temporary:
                np.savez(temporary, digests=list(kept), origins=origins, forecasts=np.stack(arrays))

    def _file(self, piece: Piece) -> Path:
        key = repr([_recipe_key(self.job, piece.entry), piece.fold.group])
        return self.folder / f"{hashlib.sha256(key.encode()).hexdigest()[:24]}.npz"


def digests(panel: Panel, origins: Sequence[int]) -> dict[int, str]:
    """For each origin, ascending, a digest of `panel.until(origin)`."""
    past = [panel.target, *panel.observed.values()]
    ahead = [panel.times.view(np.int64), *panel.known.values()]
    arrays = [(array, 0) for array in past] + [(array, panel.horizon) for array in ahead]
    layout = [panel.series, panel.seasons, panel.horizon, panel.timezone, sorted(panel.categories)]
    label = repr([*layout, list(panel.known), list(panel.observed)]).encode()
    running, read, found = [hashlib.sha256() for _ in arrays], [0] * len(arrays), {}
    for origin in origins:
        for i, (array, lead) in enumerate(arrays):
            running[i].update(array[:, read[i] : origin + lead].T.tobytes())
            read[i] = origin + lead
        found[origin] = hashlib.sha256(label + b"".join(r.digest() for r in running)).hexdigest()
    return found


def _recipe_key(job: Job, entry: Entry) -> list[object]:
    refit_every, data = job.backtest.refit_every, job.data
    key = [entry.recipe, job.seed, refit_every, data.country, data.parts, code_versions()]
    if entry.model not in MODELS:
        source = inspect.getfile(pkgutil.resolve_name(entry.model))
        library = sys.modules[entry.model.partition(".")[0]]
        key += [getattr(library, "__version__", None), Path(source).read_bytes()]
    return key


def _read(file: Path) -> dict[str, tuple[int, Floats]]:
    try:
        with np.load(file) as stored:
            rows = zip(stored["digests"], stored["origins"], stored["forecasts"], strict=True)
            return {str(digest): (int(origin), forecast) for digest, origin, forecast in rows}
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        return {}
