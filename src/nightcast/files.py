"""Writing files so that a reader, or a crash, never meets half of one."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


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


def write_csv(frame: "pd.DataFrame", path: Path) -> None:
    with replacing(path) as temporary:
        print_csv(frame, temporary)


def print_csv(frame: "pd.DataFrame", to: Path | IO[str]) -> None:
    """Times are ISO 8601, and text that a spreadsheet would run as a formula stays text."""
    frame = with_iso_times(frame).rename(columns=as_text)
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        frame[name] = frame[name].astype("category").map(as_text, na_action="ignore")
    frame.to_csv(to, index=False, lineterminator="\n")


def with_iso_times(frame: "pd.DataFrame") -> "pd.DataFrame":
    import numpy as np

    frame = frame.copy(deep=False)
    for name in frame.select_dtypes(["datetime", "datetimetz"]):
        codes, times = frame[name].factorize()
        texts = np.array([time.isoformat() for time in times.to_pydatetime()] + [""], object)
        frame[name] = texts[codes]
    return frame


def as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
