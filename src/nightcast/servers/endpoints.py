"""Where this process finds Prefect and MLflow: the user's own, `nightcast up`'s, or its own."""

import json
import os
import re
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import Timeout

from nightcast.files import replacing, write_text
from nightcast.workspace import Workspace

_LOGIN = re.compile(r"[ -9;-~]+:[ -~]+")
_RESTORE_SECONDS = 10
MLFLOW_REDIRECT = "/mlflow"
"""On the workspace's own Prefect server, this leads to wherever MLflow is served at the time."""


@dataclass(frozen=True)
class Dashboards:
    """The addresses that `nightcast up` serves. None stands for a server of the user's own."""

    prefect: str | None
    mlflow: str | None

    def announce(self, workspace: Workspace) -> None:
        """Write `dashboards.json`, unless it already says this."""
        file = _dashboards_file(workspace)
        if (found := self._read(file)) == self:
            return
        if found is None and file.exists():
            workspace.set_aside(file)
        write_text(file, json.dumps(vars(self)))

    @classmethod
    def running(cls, workspace: Workspace) -> "Dashboards | None":
        """None also while the file is damaged, until `up` writes it again."""
        found = cls._read(_dashboards_file(workspace))
        return found if found and _is_serving(workspace) else None

    @classmethod
    def _read(cls, file: Path) -> "Dashboards | None":
        try:
            return cls(**json.loads(file.read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return None


def _dashboards_file(workspace: Workspace) -> Path:
    return workspace.private / "dashboards.json"


def _is_serving(workspace: Workspace) -> bool:
    """The lock tells, and not a file, which outlives a kill and follows a copy."""
    lock = workspace.lock("serving")
    if not lock.is_locked:  # By this very process.
        with suppress(Timeout), lock.acquire(timeout=0.01, poll_interval=0.005):
            return False
    return True


def external_prefect() -> str | None:
    return os.environ.get("PREFECT_API_URL") or None


def is_own_prefect(workspace: Workspace) -> bool:
    """Also in a run that `up` started, where `PREFECT_API_URL` names the workspace's own server."""
    up = Dashboards.running(workspace)
    return external_prefect() in (None, f"{up and up.prefect}/api")


def prefect_ui(workspace: Workspace) -> str | None:
    if (api := external_prefect()) and not is_own_prefect(workspace):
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
    """Both servers' `user:password`, made on first use and readable only by its owner."""
    file, deadline = password_file(workspace), time.monotonic() + _RESTORE_SECONDS
    # Running servers accept only the password they started with, which `up` writes back.
    while not _read_login(file) and _is_serving(workspace) and time.monotonic() < deadline:
        time.sleep(0.1)
    return ensure_password(workspace, f"nightcast:{secrets.token_urlsafe(18)}")


def ensure_password(workspace: Workspace, default: str) -> str:
    """The login in the password file, after `default` has replaced a missing or damaged one."""
    file = password_file(workspace)
    with workspace.lock("password"):
        if file.exists():
            file.chmod(0o600)
            if login := _read_login(file):
                return login
            workspace.set_aside(file)
        with replacing(file) as temporary:
            temporary.touch(0o600)
            temporary.write_text(f"{default}\n")
    return default


def _read_login(file: Path) -> str | None:
    with suppress(FileNotFoundError, UnicodeDecodeError):
        if _LOGIN.fullmatch(login := file.read_text(encoding="ascii").strip()):
            return login
    return None
