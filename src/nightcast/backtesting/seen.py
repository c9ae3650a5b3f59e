"""Digests of everything that a forecast depended on: its data, and its recipe."""

import hashlib
import inspect
import pkgutil
import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from nightcast.config.job import Job
from nightcast.config.model import ModelSpec
from nightcast.data.panel import Panel
from nightcast.models.catalog import MODELS
from nightcast.provenance import code_versions


def data_digests(panel: Panel, origins: Iterable[int]) -> dict[int, str]:
    """For each origin, a digest of `panel.known_at(origin)`, all in one pass over the data."""
    past = [panel.target, *panel.observed.values()]
    ahead = [panel.times.view(np.int64), *panel.known.values()]
    arrays = [(array, 0) for array in past] + [(array, panel.horizon) for array in ahead]
    layout = [panel.series, panel.seasons, panel.horizon, panel.timezone, sorted(panel.categories)]
    label = repr([*layout, list(panel.known), list(panel.observed)]).encode()
    running, read, found = [hashlib.sha256() for _ in arrays], [0] * len(arrays), {}
    for origin in sorted(set(origins)):
        for i, (array, lead) in enumerate(arrays):
            running[i].update(array[:, read[i] : origin + lead].T.tobytes())
            read[i] = origin + lead
        found[origin] = hashlib.sha256(label + b"".join(r.digest() for r in running)).hexdigest()
    return found


def recipe_digest(job: Job, spec: ModelSpec, group: slice) -> str:
    key = [spec.key, group, job.seed, job.backtest.refit_every, job.data.country]
    key += [job.data.parts, code_versions()]
    if spec.model not in MODELS:
        source = inspect.getfile(pkgutil.resolve_name(spec.model))
        library = sys.modules[spec.model.partition(".")[0]]
        key += [getattr(library, "__version__", None), Path(source).read_bytes()]
    return hashlib.sha256(repr(key).encode()).hexdigest()[:24]
