"""The two servers, with settings that are safe and lean."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from nightcast.servers.child import HOST, Child, free_port
from nightcast.servers.endpoints import password
from nightcast.tracking.database import artifact_root, tracking_uri
from nightcast.workspace import Workspace


def prefect_server(workspace: Workspace, port: int, temporary: bool = False) -> Child:
    environment = {
        "PREFECT_HOME": str(workspace.private / "prefect"),
        "PREFECT_SERVER_API_AUTH_STRING": password(workspace),
        "PREFECT_SERVER_CSRF_PROTECTION_ENABLED": "true",
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": f"http://{HOST}:{port},http://localhost:{port}",
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_ENABLED": str(not temporary),
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(workspace.cache / "prefect-ui"),
        "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "WARNING",
    }
    module = ["nightcast.servers.prefect_app", str(port), "temporary" if temporary else "lasting"]
    return Child(workspace, "prefect", module, environment, (port, "/api/health"))


def mlflow_server(workspace: Workspace, port: int) -> Child:
    """Only for browsing: runs write to the database themselves."""
    module = ["mlflow", "server", "--host", HOST, "--port", str(port), "--workers", "1"]
    module += ["--no-serve-artifacts", "--default-artifact-root", artifact_root(workspace)]
    environment = {
        "MLFLOW_BACKEND_STORE_URI": tracking_uri(workspace),
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    return Child(workspace, "mlflow", module, environment, (port, "/health"))


@contextmanager
def starting(workspace: Workspace, server: Child) -> Iterator[None]:
    """Start a Prefect server while the body runs, and wait for it after.

    Servers start one at a time, as each migrates the database. One whose first migration was
    interrupted cannot resume it, and nothing is in its database yet, so that begins again.
    """
    home = workspace.private / "prefect"
    with workspace.lock("prefect"):
        unfinished = workspace.private / "prefect.unfinished"
        if unfinished.exists() or not (home / "prefect.db").exists():
            unfinished.touch()
            shutil.rmtree(home, ignore_errors=True)
        home.mkdir(mode=0o700, exist_ok=True)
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
