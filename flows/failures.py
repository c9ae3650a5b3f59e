"""Telling the user that a run failed, wherever it did."""

from contextlib import suppress
from pathlib import Path

from nightcast.config.job import Job
from nightcast.config.load import JobLike, load_job
from nightcast.config.variables import redact
from nightcast.errors import InputError
from nightcast.monitoring.notify import notify
from nightcast.store.journal import Journal, timestamp
from nightcast.workspace import Workspace

TAG = "job:"
"""A flow run's tag names its job, which is all that is known of it once its job file is broken."""


def announce_failure(job: str, message: str) -> None:
    journal, message = Journal(Workspace.current(), job), redact(message)
    urls = journal.read("notify").get("urls", ())
    notify(urls, f"nightcast: {job} failed", message, failure=True)
    with suppress(OSError):  # A full disk may be the failure.
        journal.update("status", {"last_run": timestamp(), "failure": message})


def load_announcing(job: JobLike) -> Job:
    """`load_job`, but a file that has run before announces that it is now broken."""
    workspace = Workspace.current()
    file = str(Path(job).resolve()) if isinstance(job, str | Path) else ""
    try:
        loaded = load_job(job)
    except InputError as error:
        for folder in workspace.state("").glob("*/") if file else ():
            if Journal(workspace, folder.name).read("notify").get("file") == file:
                announce_failure(folder.name, str(error))
        raise
    Journal(workspace, loaded.name).remember(loaded.notify, file)
    return loaded
