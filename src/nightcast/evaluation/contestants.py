"""Who competes, checked before any work starts."""

from collections.abc import Sequence

from nightcast.config.entry import Entry
from nightcast.config.job import Job
from nightcast.errors import InputError, suggest
from nightcast.evaluation.production import members_of
from nightcast.features.holidays import country_calendar
from nightcast.models.catalog import default_entries, instantiate


def contestants(job: Job, only: Sequence[str] = ()) -> tuple[Entry, ...]:
    """The job's entries, or those named in `only`, which may also name built-in models."""
    timed = bool(job.data.time)
    entries = job.models or default_entries(timed)
    if only:
        listed = {entry.name: entry for entry in entries}
        entries = tuple(listed.get(n) or Entry(name=n, model=n) for n in dict.fromkeys(only))
    if job.data.country:
        country_calendar(job.data.country)
    for entry in entries:
        for checked in (entry, *members_of(entry)):
            instantiate(checked, job.seed, timed)
            _check_columns(checked, job)
            _check_parts(checked, job)
    return entries


def _check_columns(entry: Entry, job: Job) -> None:
    columns = [*job.data.known, *job.data.observed, *job.data.categorical, *job.data.parts]
    for column in sorted(set(entry.features.columns or ()) - set(columns)):
        raise InputError(
            f"{entry.name!r} uses the column {column!r}, which is neither `known` nor "
            f"`observed`. {suggest(column, columns)}"
        )


def _check_parts(entry: Entry, job: Job) -> None:
    if entry.parts and not (job.data.time and job.data.parts):
        raise InputError(
            f"{entry.name!r} has `parts: true`, which needs `data.time` and, under `data.parts`, "
            "the columns that sum to the target."
        )
    if entry.parts and entry.model == "ensemble":
        raise InputError(f"{entry.name!r} is an ensemble: set `parts: true` on its members.")
