"""Models that learn once, from a large job's sample, and then serve each of its partitions."""

from collections.abc import Iterable

from nightcast.config.job import Job
from nightcast.config.model import ModelSpec
from nightcast.data.panel import Panel
from nightcast.features.context import FeatureContext
from nightcast.models.catalog import is_shareable
from nightcast.models.pipeline import Pipeline
from nightcast.workers import map_partitions

SharedFits = dict[str, Pipeline]
"""By the key of the spec."""


def fit_shared(members: Iterable[ModelSpec], sample: Panel, job: Job) -> SharedFits:
    """Of the members that can be shared. `compute.series_per_group` asks that none is."""
    specs = {m.key: m for m in members if is_shareable(m) and not job.compute.series_per_group}
    fits = map_partitions(_fit, specs.values(), job.compute, "Shared models fitted", sample, job)
    return dict(zip(specs, fits, strict=True))


def _fit(sample: Panel, job: Job, spec: ModelSpec) -> Pipeline:
    context = FeatureContext.of(sample, job.data.country, job.data.direction)
    return Pipeline(spec, job.seed).fit(context)
