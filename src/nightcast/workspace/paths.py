"""Where nightcast keeps things: the current folder, or `NIGHTCAST_HOME`."""

import hashlib
import logging
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock, Timeout

from nightcast.errors import NightcastError
from nightcast.files import write_text

FORMAT = 2
"""Since 2, snapshots have blocks. Those of format 1 are read as they are."""
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def current(cls) -> "Workspace":
        workspace = cls(Path(os.environ.get("NIGHTCAST_HOME") or ".").expanduser().resolve())
        stamp = workspace.private / "format"
        found = stamp.read_bytes().strip() if stamp.exists() else b"%d" % FORMAT
        if not found.isdigit():
            workspace.set_aside(stamp)
        elif int(found) > FORMAT:
            raise NightcastError(
                f"The workspace {workspace.root} has format {int(found)}, and this nightcast reads "
                f"format {FORMAT}. Upgrade nightcast."
            )
        return workspace

    @property
    def mlruns(self) -> Path:
        return self.root / "mlruns"

    @property
    def private(self) -> Path:
        return self.root / ".nightcast"

    @property
    def cache(self) -> Path:
        """Whatever is here can be computed or downloaded again."""
        return self.private / "cache"

    def forecasts(self, job: str) -> Path:
        return self.root / "forecasts" / job

    def known_values(self, job: str) -> Path:
        """Each night's known values for its horizon. They cannot be read again from a source."""
        return self.forecasts(job) / "known"

    def reports(self, job: str) -> Path:
        return self.root / "reports" / job

    def state(self, job: str) -> Path:
        return self.private / "jobs" / job

    @property
    def id(self) -> str:
        """Tells this workspace's runs from other workspaces' on a shared server. A copy differs."""
        file = self.private / "id"
        with self.lock("id"):
            if not file.exists():
                write_text(file, f"{uuid.uuid4().hex}\n")
        return hashlib.sha256(file.read_bytes() + os.fsencode(self.root)).hexdigest()[:8]

    @property
    def damaged(self) -> Path:
        return self.private / "damaged"

    def set_aside(self, file: Path) -> Path:
        """Move a file that cannot be read to `damaged/<time>/`. The next night's alerts name it."""
        moved = self.damaged / f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}" / file.relative_to(self.root)
        moved.parent.mkdir(parents=True)
        shutil.move(file, moved)
        log.warning("%s is damaged, and was moved to %s", file, moved)
        return moved

    def mark_format(self) -> None:
        """Call it before storing a night, which an earlier release could not read."""
        if not (stamp := self.private / "format").exists() or stamp.read_text() != f"{FORMAT}\n":
            write_text(stamp, f"{FORMAT}\n")

    def lock(self, name: str) -> FileLock:
        """Re-entrant in a thread. The system releases it when its process dies."""
        if not (self.private / "format").exists():
            self.mark_format()
        return FileLock(self.private / "locks" / f"{name}.lock", is_singleton=True)

    @contextmanager
    def job_lock(self, job: str) -> Iterator[None]:
        """One run per job at a time: wait for any other to end."""
        lock = self.lock(f"job-{job}")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            log.info("Waiting for another run of %s to end", job)
            lock.acquire()
        try:
            yield
        finally:
            lock.release()
