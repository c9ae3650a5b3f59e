"""Telling the user that a run failed, wherever it did."""

from contextlib import suppress

from nightcast.config.variables import redact
from nightcast.operations.notify import notify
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
