"""Writing files so that a reader, or a crash, never meets half of one."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

    from nightcast.partitioned_frame import PartitionedFrame


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path beside `path`, and rename it once it is safely on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex[:8]}.partial.{path.name}")
    try:
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str, mode: int = 0o666) -> None:
    with replacing(path) as temporary:
        temporary.touch(mode)
        temporary.write_text(text, encoding="utf-8")


def link_or_copy(source: Path, path: Path) -> None:
    """Two names for one file take the space once. Not every file system has hard links."""
    with replacing(path) as temporary:
        try:
            temporary.hardlink_to(source)
        except OSError:
            shutil.copyfile(source, temporary)


def write_csv(frame: "pd.DataFrame | PartitionedFrame", path: Path) -> None:
    with replacing(path) as temporary:
        print_csv(frame, temporary)


def print_csv(frame: "pd.DataFrame | PartitionedFrame", to: Path | IO[str]) -> None:
    # Imported here, so that `status` starts without pandas.
    from nightcast.partitioned_frame import PartitionedFrame

    table = frame if isinstance(frame, PartitionedFrame) else PartitionedFrame.of(frame)
    opened = to.open("w", encoding="utf-8", newline="") if isinstance(to, Path) else nullcontext(to)
    with opened as file:
        file.writelines(table.csv_text())
