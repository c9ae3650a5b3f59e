"""The two servers, with settings that are safe and lean."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from nightcast.servers.child import HOST, Child, free_port, own_origins
from nightcast.servers.endpoints import password
from nightcast.tracking import sqlite_files
from nightcast.tracking.database import tracking_uri
from nightcast.workspace import Workspace

_DATABASE_SETTINGS = ("PREFECT_SERVER_DATABASE_", "PREFECT_API_DATABASE_")


def prefect_database(workspace: Workspace) -> Path:
    return workspace.private / "prefect" / "prefect.db"


def prefect_server(workspace: Workspace, port: int, temporary: bool = False) -> Child:
    environment = {
        "PREFECT_HOME": str(prefect_database(workspace).parent),
        "PREFECT_SERVER_API_AUTH_STRING": password(workspace),
        "PREFECT_SERVER_CSRF_PROTECTION_ENABLED": "true",
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": ",".join(own_origins(port)),
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
        # So that an edited schedule gets its runs at once, and not a minute later.
        "PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS": "5",
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_ENABLED": str(not temporary),
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(workspace.cache / "prefect-ui"),
        "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "WARNING",
    }
    if temporary:
        # Events are most of what a run stores, and only a lasting server deletes the old ones.
        environment["PREFECT_SERVER_SERVICES_EVENT_PERSISTER_ENABLED"] = "false"
    if not any(f"{prefix}CONNECTION_URL" in os.environ for prefix in _DATABASE_SETTINGS):
        # Prefect's default is the same file, but it does not percent-encode the path.
        url = sqlite_files.sqlite_url(prefect_database(workspace), "sqlite+aiosqlite")
        environment["PREFECT_SERVER_DATABASE_CONNECTION_URL"] = url
    module = ["nightcast.servers.prefect_app", str(port), "temporary" if temporary else "lasting"]
    return Child(workspace, "prefect", module, environment, (port, "/api/health"))


def mlflow_server(workspace: Workspace, port: int, landing: str) -> Child:
    """Only for browsing: runs write to the database themselves. It opens on the path `landing`."""
    environment = {
        "NIGHTCAST_LOGIN": password(workspace),
        "MLFLOW_TRACKING_URI": tracking_uri(workspace),
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        # A connection for each request, so that it sees a database that was restored.
        "MLFLOW_SQLALCHEMYSTORE_POOLCLASS": "NullPool",
    }
    module = ["nightcast.servers.mlflow_app", str(port), landing]
    return Child(workspace, "mlflow", module, environment, (port, "/health"))


@contextmanager
def starting(workspace: Workspace, server: Child) -> Iterator[None]:
    """Start a Prefect server while the body runs, and wait for it after.

    Servers start one at a time, as each migrates the database. One whose first migration was
    interrupted cannot resume it, and nothing is in its database yet, so that begins again.
    A damaged database is set aside: it holds only the history of flow runs.
    """
    database = prefect_database(workspace)
    with workspace.lock("prefect"):
        unfinished = workspace.private / "prefect.unfinished"
        if unfinished.exists() or not sqlite_files.is_intact(database):
            if not unfinished.exists():
                sqlite_files.set_aside(workspace, database)
            unfinished.touch()
            shutil.rmtree(database.parent, ignore_errors=True)
        database.parent.mkdir(mode=0o700, exist_ok=True)
        server.start()
        yield
        server.wait_until_ready()
        unfinished.unlink(missing_ok=True)


@contextmanager
def temporary_prefect(
    workspace: Workspace, meanwhile: Callable[[Callable[[], bool]], None]
) -> Iterator[str]:
    """Yields the API's address. `meanwhile` runs during start-up, and is told when that is over."""
    port = free_port()
    server = prefect_server(workspace, port, temporary=True)
    with ExitStack() as stack:
        stack.callback(server.stop)
        with starting(workspace, server):
            meanwhile(server.answers)
        yield f"http://{HOST}:{port}/api"
