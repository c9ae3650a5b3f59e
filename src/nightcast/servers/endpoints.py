"""Where this process finds Prefect and MLflow: the user's own, `nightcast up`'s, or its own."""

import json
import os
import secrets
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import Timeout

from nightcast.files import replacing, write_text
from nightcast.workspace import Workspace


@dataclass(frozen=True)
class Dashboards:
    """The addresses that `nightcast up` serves. None stands for a server of the user's own."""

    prefect: str | None
    mlflow: str | None

    def announce(self, workspace: Workspace) -> None:
        write_text(workspace.private / "dashboards.json", json.dumps(vars(self)))

    @classmethod
    def running(cls, workspace: Workspace) -> "Dashboards | None":
        """The lock tells, and not the file, which outlives a kill and follows a copy."""
        file, lock = workspace.private / "dashboards.json", workspace.lock("serving")
        if not file.exists():
            return None
        if not lock.is_locked:  # By this very process.
            with suppress(Timeout), lock.acquire(timeout=0.01, poll_interval=0.005):
                return None
        return cls(**json.loads(file.read_bytes()))


def external_prefect() -> str | None:
    return os.environ.get("PREFECT_API_URL") or None


def prefect_ui(workspace: Workspace) -> str | None:
    if api := external_prefect():
        return os.environ.get("PREFECT_UI_URL") or api.rstrip("/").removesuffix("/api")
    return f"{up.prefect}/v2" if (up := Dashboards.running(workspace)) else None


def mlflow_ui(workspace: Workspace) -> str | None:
    if (uri := os.environ.get("MLFLOW_TRACKING_URI", "")).startswith("http"):
        scheme, _, rest = uri.rstrip("/").partition("://")
        return f"{scheme}://{rest.rpartition('@')[2]}"
    return up.mlflow if (up := Dashboards.running(workspace)) else None


def password_file(workspace: Workspace) -> Path:
    return workspace.private / "password"


def password(workspace: Workspace) -> str:
    """Prefect's `user:password`, made on first use and readable only by its owner."""
    file = password_file(workspace)
    with workspace.lock("password"):
        if not file.exists():
            with replacing(file) as temporary:
                temporary.touch(0o600)
                temporary.write_text(f"nightcast:{secrets.token_urlsafe(18)}\n")
        file.chmod(0o600)
    return file.read_text().strip()
