"""The one step in which a run's results become visible: all of them, or none.

Each new file is first written beside its destination. Then the alias moves, which is the commit
point, and the files are renamed. `pending.json` says how far a run got, so that `recover` can
finish or undo what a dead one left.
"""

import os
import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from filelock import Timeout

from nightcast.errors import NightcastError
from nightcast.tracking.registry import Registry
from nightcast.workspace.records import JobRecords, timestamp

Writer = Callable[[Path], object]
INTERRUPTED = "The run was interrupted before it published."
_STAGED = ".staged"


def begin(records: JobRecords, run_id: str | None) -> None:
    """Call it with the job's lock held, after `recover`. A run without a flow has no `run_id`."""
    records.workspace.mark_format()
    _delete_leftovers(records)
    records.update("pending", {"run_id": run_id})


def commit(
    records: JobRecords,
    files: Mapping[Path, Writer],
    version: str | None,
    hold: bool = False,
    before: Callable[[], None] = lambda: None,
) -> None:
    """Replace `files` and make `version` the champion. After an error, call `recover`.

    `before` is called at the last moment at which an exception leaves everything as it was.
    """
    for path, write in files.items():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.is_dir():
                raise IsADirectoryError(0, "It is a folder")
            write(path.with_name(f".{path.name}{_STAGED}"))
        except OSError as error:
            raise NightcastError(f"{path} cannot be written: {error.strerror}.") from None
    registry, staged = Registry(records.workspace, records.job), _staged_files(records)
    move_alias = registry.alias_mover(version)
    before()
    with _signals_deferred():
        records.update("pending", {"is_staged": True, "version": version, "hold": hold})
        move_alias()
        _finish(records, staged, hold)


def recover(records: JobRecords, failure: str | None = INTERRUPTED) -> bool:
    """Finish or undo the run that is pending. Call it with the job's lock held.

    Returns whether one was undone, in which case `failure` is recorded as its result.
    """
    if not records.path("pending").exists():
        return False
    pending, registry = records.read("pending"), Registry(records.workspace, records.job)
    if pending.get("is_staged") and pending["version"] in (None, registry.champion_number()):
        with _signals_deferred():
            _finish(records, _staged_files(records), pending["hold"])
        return False
    _delete_leftovers(records)
    if pending.get("registers"):
        registry.delete_unpromoted(pending["run_id"])
    records.path("pending").unlink(missing_ok=True)
    if failure:
        record_failure(records, pending.get("run_id"), failure)
    return True


def recover_if_idle(records: JobRecords) -> bool:
    """`recover` for a command that only reads. It leaves a run that is under way alone."""
    if records.path("pending").exists():
        with (
            suppress(Timeout),
            records.workspace.lock(f"job-{records.job}").acquire(blocking=False),
        ):
            return recover(records)
    return False


def record_failure(records: JobRecords, run_id: str | None, message: str) -> None:
    failed = replace(records.last_result(), run_id=run_id, last_run=timestamp(), failure=message)
    with suppress(OSError):  # A full disk may be the failure.
        records.save_result(failed)


def _finish(records: JobRecords, staged: list[Path], hold: bool) -> None:
    for file in staged:
        file.replace(file.with_name(file.name[1:].removesuffix(_STAGED)))
    for folder in {file.parent for file in staged}:
        descriptor = os.open(folder, os.O_RDONLY)
        os.fsync(descriptor)
        os.close(descriptor)
    if hold:
        Registry(records.workspace, records.job).hold()
    records.path("pending").unlink()


def _delete_leftovers(records: JobRecords) -> None:
    partial = (file for folder in _folders(records) for file in folder.glob(".*.partial.*"))
    for file in {*_staged_files(records), *partial}:
        file.unlink()


def _staged_files(records: JobRecords) -> list[Path]:
    return [file for folder in _folders(records) for file in sorted(folder.glob(f".*{_STAGED}"))]


def _folders(records: JobRecords) -> list[Path]:
    workspace, job = records.workspace, records.job
    forecasts = workspace.forecasts(job)
    return [
        forecasts / "history",
        workspace.known_values(job),
        forecasts,
        workspace.reports(job),
        workspace.state(job),
    ]


@contextmanager
def _signals_deferred() -> Iterator[None]:
    """A cancel or Ctrl-C takes effect after the body. Only the main thread handles signals."""
    is_main = threading.current_thread() is threading.main_thread()
    stops, received = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) if is_main else (), []
    handlers = {
        stop: signal.signal(stop, lambda number, _: received.append(number)) for stop in stops
    }
    try:
        yield
    finally:
        for stop, handler in handlers.items():
            signal.signal(stop, handler)
        if received:
            signal.raise_signal(received[0])
