"""Temporary folders in which a large job keeps what it does not hold in memory."""

import pickle
import shutil
import tempfile
import weakref
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar
from uuid import uuid4

if TYPE_CHECKING:
    from filelock import BaseFileLock

Value = TypeVar("Value")


@dataclass(frozen=True)
class ScratchFile(Generic[Value]):
    path: Path

    def load(self) -> Value:
        value: Value = pickle.loads(self.path.read_bytes())
        return value


@dataclass(frozen=True)
class ScratchFolder:
    path: Path

    @classmethod
    def create(cls, parent: Path | None) -> "ScratchFolder":
        """It is deleted with the object, but not with a copy, such as a worker's."""
        if parent:
            parent.mkdir(parents=True, exist_ok=True)
        folder = cls(Path(tempfile.mkdtemp(prefix="nightcast-", dir=parent)).resolve())
        held = ExitStack()
        held.callback(shutil.rmtree, folder.path, ignore_errors=True)
        held.enter_context(_lock(folder.path))
        weakref.finalize(folder, held.close)
        return folder

    def new_path(self) -> Path:
        """Never the same twice, so a task that is run again does not disturb its first run."""
        return self.path / uuid4().hex

    def save(self, value: Value) -> ScratchFile[Value]:
        with (path := self.new_path()).open("wb") as file:
            pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)
        return ScratchFile(path)


def delete_abandoned(parent: Path) -> None:
    """The folders that killed processes left. A result that is still in use keeps its own."""
    for folder in parent.glob("nightcast-*"):
        with suppress(OSError), _lock(folder):
            shutil.rmtree(folder, ignore_errors=True)


def _lock(folder: Path) -> "BaseFileLock":
    from filelock import FileLock

    return FileLock(folder / ".lock", blocking=False, thread_local=False)
