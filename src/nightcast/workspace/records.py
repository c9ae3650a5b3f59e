"""A job's small JSON records, from which `status` and `leaderboard` answer at once."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import TypeAdapter
from typing_extensions import TypedDict

from nightcast.files import write_text
from nightcast.run_result import Alert, RunResult
from nightcast.workspace.paths import Workspace

Record = Literal[
    "leaderboard",
    "ranks",
    "logged",
    "status",
    "tuned",
    "notify",
    "pending",
    "unannounced",
    "schedule",
    "missed",
]


class _Leaderboard(TypedDict):
    night: str
    metric: str
    models: list[dict[str, Any]]


class _Status(TypedDict, total=False):
    alerts: list[Alert]


class _Tuned(TypedDict):
    entry: dict[str, Any]
    seen_until: str | None


class _Notify(TypedDict):
    urls: list[str]
    file: str


_SHAPES: dict[Record, Any] = {
    "leaderboard": _Leaderboard,
    "ranks": dict[str, dict[str, float | None]],
    "logged": dict[str, list[str]],
    "status": _Status,
    "tuned": dict[str, _Tuned],
    "notify": _Notify,
    "pending": dict[str, Any],
    "unannounced": dict[str, str | None],
    "schedule": dict[str, Any],
    "missed": dict[str, str | None],
}


class JobRecords:
    def __init__(self, workspace: Workspace, job: str) -> None:
        self.workspace, self.job = workspace, job

    @classmethod
    def all(cls, workspace: Workspace) -> list["JobRecords"]:
        return [cls(workspace, folder.name) for folder in workspace.state("").glob("*/")]

    @classmethod
    def of_file(cls, workspace: Workspace, file: str | Path) -> "JobRecords | None":
        """Those of the job that last ran from that job file, which need not be readable now."""
        every, path = cls.all(workspace), str(Path(file).resolve())
        return next((own for own in every if own.read("notify").get("file") == path), None)

    def path(self, record: Record) -> Path:
        return self.workspace.state(self.job) / f"{record}.json"

    def read(self, record: Record) -> dict[str, Any]:
        """Empty for a record that is absent. One that is damaged is set aside."""
        try:
            values: dict[str, Any] = json.loads(self.path(record).read_bytes())
            TypeAdapter(_SHAPES[record]).validate_python(values)
        except FileNotFoundError:
            return {}
        except ValueError:
            self.workspace.set_aside(self.path(record))
            return {}
        return values

    def update(self, record: Record, values: Mapping[str, Any]) -> None:
        write_text(self.path(record), as_json(self.read(record) | dict(values)))

    def last_result(self) -> RunResult:
        return RunResult.from_json(self.job, self.read("status"))

    def save_result(self, result: RunResult) -> None:
        write_text(self.path("status"), as_json(result.to_json()))

    def save_contact(self, urls: Sequence[str], file: str) -> None:
        """So that a failure can still be announced on the night the job file is broken."""
        if (contact := {"urls": list(urls), "file": file}) != self.read("notify"):
            write_text(self.path("notify"), as_json(contact), mode=0o600)


def as_json(values: Mapping[str, Any]) -> str:
    return json.dumps(values, indent=1)


def timestamp() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")
