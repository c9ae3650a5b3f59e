"""Who competes, checked before any work starts."""

from collections.abc import Sequence

from nightcast.backtesting.production import members_of
from nightcast.config.job import Job
from nightcast.config.model import ModelSpec
from nightcast.errors import InputError, suggest
from nightcast.features.holidays import country_calendar
from nightcast.models.catalog import default_specs, instantiate


def contestants(job: Job, only: Sequence[str] = ()) -> tuple[ModelSpec, ...]:
    """The job's entries, or those named in `only`, which may also name built-in models."""
    timed = bool(job.data.time)
    specs = job.models or default_specs(timed)
    if only:
        listed = {spec.name: spec for spec in specs}
        specs = tuple(listed.get(n) or ModelSpec(name=n, model=n) for n in dict.fromkeys(only))
    if job.data.country:
        country_calendar(job.data.country)
    for spec in specs:
        for checked in (spec, *members_of(spec)):
            instantiate(checked, job.seed, timed)
            _check_columns(checked, job)
            _check_parts(checked, job)
    return specs


def _check_columns(spec: ModelSpec, job: Job) -> None:
    columns = [*job.data.known, *job.data.observed, *job.data.categorical, *job.data.parts]
    for column in sorted(set(spec.features.columns or ()) - set(columns)):
        raise InputError(
            f"{spec.name!r} uses the column {column!r}, which is neither `known` nor "
            f"`observed`. {suggest(column, columns)}"
        )


def _check_parts(spec: ModelSpec, job: Job) -> None:
    if spec.parts and not (job.data.time and job.data.parts):
        raise InputError(
            f"{spec.name!r} has `parts: true`, which needs `data.time` and, under `data.parts`, "
            "the columns that sum to the target."
        )
    if spec.parts and spec.model == "ensemble":
        raise InputError(f"{spec.name!r} is an ensemble: set `parts: true` on its members.")
