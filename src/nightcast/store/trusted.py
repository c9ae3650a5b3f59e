"""The last data that passed the gate, which the next night's is judged against."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from nightcast.config.job import Job
from nightcast.data.panel import Panel
from nightcast.data.summary import Summary
from nightcast.data.table import Table
from nightcast.store.manifest import public_document
from nightcast.store.snapshot import load_snapshot, save_snapshot
from nightcast.workspace import Workspace


@dataclass(frozen=True)
class Circumstances:
    summary: Summary
    seen: str
    """When the data was new, in UTC."""
    replayed: bool = False
    """Whether it was read with `--as-of`."""
    late: tuple[str, ...] = ()
    """Known columns that used to arrive for the horizon, and did not."""


@dataclass(frozen=True, eq=False)
class Trusted:
    data: Panel | Table
    circumstances: Circumstances

    @property
    def age(self) -> np.timedelta64:
        return np.datetime64("now") - np.datetime64(self.circumstances.seen)

    def save(self, job: Job) -> None:
        notes = TypeAdapter(Circumstances).dump_python(self.circumstances, mode="json")
        save_snapshot(self.data, _file(job), notes | {"meaning": _meaning(job)})

    @classmethod
    def load(cls, job: Job) -> "Trusted | None":
        """None also when the job now reads its data another way, which no comparison can judge."""
        if not _file(job).exists():
            return None
        data, notes = load_snapshot(_file(job))
        if notes.pop("meaning") != _meaning(job):
            return None
        return cls(data, TypeAdapter(Circumstances).validate_python(notes))


def _meaning(job: Job) -> dict[str, object]:
    reading = public_document(job)["data"]
    return {**reading, "source": None, "future": None, "horizon": job.forecast.horizon}


def _file(job: Job) -> Path:
    return Workspace.current().state(job.name) / "trusted.npz"
