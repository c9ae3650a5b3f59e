"""The models of a backtest, checked before any is fitted."""

from collections.abc import Sequence

from nightcast.config.job import Job
from nightcast.config.model import ModelSpec
from nightcast.data.panel import Panel
from nightcast.data.table import Table
from nightcast.errors import InputError, suggest
from nightcast.features.holidays import country_calendar
from nightcast.models.catalog import default_specs, instantiate
from nightcast.models.ensemble import members_of
from nightcast.models.members import POSSIBLE_MEMBERS, default_members


def candidates(
    job: Job, only: Sequence[str] = (), data: Panel | Table | None = None
) -> tuple[ModelSpec, ...]:
    """The job's models, or those named in `only`, which may also name built-in models.

    With `data`, the default models leave out those that cannot help on it.
    """
    timed = bool(job.data.time)
    specs = job.models or default_specs(timed)
    if not job.models and isinstance(data, Panel):
        unsuited = set(POSSIBLE_MEMBERS).difference(default_members(data, data.counts))
        specs = tuple(spec for spec in specs if spec.model not in unsuited)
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
    _check_exports(specs)
    return specs


def can_run(spec: ModelSpec, job: Job) -> bool:
    """A model from an earlier night may name a library or a column that is gone."""
    try:
        candidates(job.model_copy(update={"models": (spec,)}))
    except InputError:
        return False
    return True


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


def _check_exports(specs: tuple[ModelSpec, ...]) -> None:
    taken = dict.fromkeys(["latest.csv", "as-of.csv", "totals.csv"], "the published forecast")
    for spec in specs:
        if spec.export:
            owner = taken.setdefault(spec.export.file.lower(), repr(spec.name))
            if owner != repr(spec.name):
                raise InputError(
                    f"{spec.name!r} exports to {spec.export.file}, which is the file of {owner}. "
                    "Choose another name."
                )
