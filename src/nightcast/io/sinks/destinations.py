"""Write to every destination, and try again those that are down."""

import logging
from pathlib import Path
from time import sleep

from nightcast.config.job import Job
from nightcast.config.publish import Destination
from nightcast.config.variables import redact
from nightcast.errors import InputError, NightcastError, SourceUnavailableError
from nightcast.io.sinks.backlog import Backlog
from nightcast.io.sinks.files import output_paths, write_files
from nightcast.io.sinks.tables import database_url, write_tables
from nightcast.partitioned_frame import PartitionedFrame

log = logging.getLogger(__name__)
RETRY_SECONDS = (2.0, 10.0, 30.0)


def write_destinations(
    job: Job,
    forecast: PartitionedFrame,
    totals: PartitionedFrame | None,
    unsent: Path | None = None,
) -> list[str]:
    """Returns a sentence for each one that was not written. One that fails delays no other.

    With the folder `unsent`, a table that misses a night gets it with the next that it receives.
    """
    failures, waiting = {}, dict(enumerate(job.publish, start=1))
    backlogs = {
        number: Backlog.of(unsent, job, number)
        for number, destination in waiting.items()
        if unsent and destination.url and "origin" in forecast.first
    }
    for backlog in backlogs.values():
        backlog.add(forecast, totals)  # First, as the process may be killed while it writes.
    for delay in (*RETRY_SECONDS, None):
        for number, destination in list(waiting.items()):
            name = _name(number, destination)
            try:
                if number not in backlogs:
                    _write(destination, job, forecast, totals)
                elif refused := _catch_up(destination, job, forecast, totals, backlogs[number]):
                    failures[number] = f"{name} has tonight's rows, but lacks {'; '.join(refused)}"
                log.info("%s is written.", name)
            except SourceUnavailableError as error:
                if delay is not None:
                    log.warning("%s", redact(f"{name} will be tried again. {error}"))
                    continue
                tries = len(RETRY_SECONDS) + 1
                failures[number] = f"{name} was not written in {tries} tries. {error}"
            except Exception as error:  # The other destinations and the alert must still follow.
                kind = "" if isinstance(error, NightcastError) else f"{type(error).__name__}: "
                failures[number] = f"{name} was not written. {kind}{error}"
            del waiting[number]
        if not waiting:
            break
        sleep(delay or 0)
    return [redact(failures[number]) for number in sorted(failures)]


def check_destinations(job: Job) -> None:
    """Raises `InputError` for what can be found wrong without writing or connecting."""
    for number, destination in enumerate(job.publish, start=1):
        try:
            if destination.path:
                output_paths(destination.path, job)
            else:
                database_url(destination, job)
        except InputError as error:
            raise InputError(f"{_name(number, destination)} is wrong. {error}") from None


def _name(number: int, destination: Destination) -> str:
    """Without its URL, which may be a secret."""
    what = destination.path or f"the table {destination.table!r}"
    return f"Destination {number} in `publish`, {what},"


def _catch_up(
    destination: Destination,
    job: Job,
    forecast: PartitionedFrame,
    totals: PartitionedFrame | None,
    backlog: Backlog,
) -> list[str]:
    """Write the earlier nights, and then this one. Describes the earlier ones that are given up."""
    refused = []
    for night in backlog.before(forecast):
        try:
            write_tables(destination, job, *backlog.read(night))
            backlog.clear(night)
        except SourceUnavailableError:
            raise
        except Exception as error:  # One refused or damaged night must not block all later ones.
            refused.append(f"those from {night.name}, which are in `history/`: {error}")
    write_tables(destination, job, forecast, totals)
    backlog.clear()
    return refused


def _write(
    destination: Destination, job: Job, forecast: PartitionedFrame, totals: PartitionedFrame | None
) -> None:
    if destination.path:
        write_files(destination.path, job, forecast, totals)
    else:
        write_tables(destination, job, forecast, totals)
