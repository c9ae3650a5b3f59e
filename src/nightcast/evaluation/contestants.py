"""Who competes, checked before any work starts."""

from collections.abc import Sequence

from nightcast.config.entry import Entry
from nightcast.config.job import Job
from nightcast.errors import InputError, suggest
from nightcast.models.catalog import default_entries, instantiate


def contestants(job: Job, only: Sequence[str] = ()) -> tuple[Entry, ...]:
    """The job's entries, or those named in `only`, which may also name built-in models."""
    timed = bool(job.data.time)
    entries = job.models or default_entries(timed)
    if only:
        listed = {entry.name: entry for entry in entries}
        entries = tuple(listed.get(n) or Entry(name=n, model=n) for n in dict.fromkeys(only))
    columns = [*job.data.known, *job.data.observed, *job.data.categorical, *job.data.parts]
    for entry in entries:
        instantiate(entry, job.seed, timed)
        for column in set(entry.features.columns or ()) - set(columns):
            raise InputError(
                f"{entry.name!r} uses the column {column!r}, which is neither `known` nor "
                f"`observed`. {suggest(column, columns)}"
            )
    return entries
