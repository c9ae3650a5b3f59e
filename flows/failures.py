"""Recording and announcing a run that failed, wherever it did."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from filelock import Timeout

from nightcast.config.variables import redact
from nightcast.errors import NightcastError
from nightcast.workspace import Workspace
from nightcast.workspace.commit import INTERRUPTED, record_failure, recover
from nightcast.workspace.notifications import send
from nightcast.workspace.records import JobRecords

STOPPED_LATE = (
    "The run was stopped after it had published. If the job has `publish` destinations, run it "
    "again, as they may not have been written."
)
_NEARLY_FULL = 20_000_000
_ANNOUNCED = "announced"


@contextmanager
def announcing_failure(records: JobRecords, run_id: str | None = None) -> Iterator[None]:
    """A failure in the body is announced once, unless the run has recorded its own result."""
    before = records.read("status")
    try:
        yield
    except BaseException as error:
        is_pause = type(error).__name__ == "Pause"  # Prefect's, which is not imported yet.
        if not (is_pause or getattr(error, _ANNOUNCED, False) or records.read("status") != before):
            setattr(error, _ANNOUNCED, True)
            announce_failure(records, run_id, describe_failure(error))
        raise


@contextmanager
def announcing_result(records: JobRecords, run_id: str | None) -> Iterator[None]:
    """However the body ends, its result is announced once. Call it with the job's lock held.

    The record `unannounced` stays after a kill, for `announce_if_ended` or the next run to find.
    """
    _announce_unannounced(records)
    try:
        with announcing_failure(records, run_id):
            before = records.last_result().last_run
            records.update("unannounced", {"run_id": run_id, "before": before})
            yield
    finally:
        _announce_unannounced(records)


def announce_if_ended(records: JobRecords, message: str = INTERRUPTED) -> None:
    """For a run whose process was killed. A run that holds the job's lock does this itself."""
    with suppress(Timeout), records.workspace.lock(f"job-{records.job}").acquire(blocking=False):
        recover(records, message)
        _announce_unannounced(records)


def announce_failure(records: JobRecords, run_id: str | None, message: str) -> None:
    record_failure(records, run_id, message)
    send(records, replace(records.last_result(), run_id=run_id, failure=message), message)


def _announce_unannounced(records: JobRecords) -> None:
    if not (run := records.read("unannounced")):
        return
    result = records.last_result()
    if result.run_id == run["run_id"] and result.last_run != run["before"]:
        send(records, result, result.failure or "\n".join([*map(str, result.alerts), STOPPED_LATE]))
    records.path("unannounced").unlink(missing_ok=True)


def describe_failure(error: BaseException) -> str:
    """One line. Libraries report a full disk in many ways, so the disk itself is asked."""
    if not isinstance(error, Exception):
        return INTERRUPTED
    text = str(error)
    if not isinstance(error, NightcastError | OSError):
        first_line = text.strip().partition("\n")[0]
        text = f"{type(error).__name__}: {first_line}"
    with suppress(OSError, NightcastError):
        workspace = Workspace.current()
        free = shutil.disk_usage(workspace.root).free
        if free < _NEARLY_FULL and getattr(error, "exit_status", 1) == 1:
            text = (
                f"The disk of {workspace.root} is out of space ({free / 1e6:.1f} MB free). {text}"
            )
    return redact(text)
