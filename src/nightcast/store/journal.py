"""Small JSON records of a job, so that `status` and `leaderboard` answer at once."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal

from nightcast.files import write_text
from nightcast.workspace import Workspace

Record = Literal["leaderboard", "ranks", "status", "tuned", "notify"]


class Journal:
    def __init__(self, workspace: Workspace, job: str) -> None:
        self.folder = workspace.state(job)

    def read(self, record: Record) -> dict[str, Any]:
        file = self.folder / f"{record}.json"
        return dict(json.loads(file.read_bytes())) if file.exists() else {}

    def update(self, record: Record, values: Mapping[str, Any]) -> None:
        text = json.dumps(self.read(record) | dict(values), indent=1)
        write_text(self.folder / f"{record}.json", text)

    def remember(self, urls: Sequence[str], file: str) -> None:
        """So that a failure can still be announced on the night the job file is broken."""
        if (contact := {"urls": list(urls), "file": file}) != self.read("notify"):
            self.update("notify", contact)
            (self.folder / "notify.json").chmod(0o600)


def timestamp() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")
