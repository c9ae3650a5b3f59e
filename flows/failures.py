"""Recording and announcing a run that failed, wherever it did."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from nightcast.config.variables import redact
from nightcast.errors import NightcastError
from nightcast.monitoring.notify import notify
from nightcast.run_result import Alert
from nightcast.workspace import Workspace
from nightcast.workspace.commit import INTERRUPTED, record_failure
from nightcast.workspace.records import JobRecords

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


def announce_failure(records: JobRecords, run_id: str | None, message: str) -> None:
    record_failure(records, run_id, message)
    urls = records.read("notify").get("urls", ())
    if lost := notify(urls, f"nightcast: {records.job} failed", message, failure=True):
        result, alerts = records.last_result(), (Alert("notification", text) for text in lost)
        with suppress(OSError):
            records.save_result(replace(result, alerts=(*result.alerts, *alerts)))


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
