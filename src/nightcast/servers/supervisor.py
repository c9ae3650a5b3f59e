"""`nightcast up`: both servers and the runner, restarted when they die and stopped together."""

import logging
import os
import re
import signal
import sqlite3
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from pathlib import Path

from filelock import Timeout

from nightcast.errors import NightcastError
from nightcast.servers.child import HOST, Child, free_port
from nightcast.servers.endpoints import (
    Dashboards,
    ensure_password,
    external_prefect,
    mlflow_ui,
    password,
)
from nightcast.servers.launchers import mlflow_server, prefect_database, prefect_server, starting
from nightcast.servers.missed_nights import announce_if_late
from nightcast.tracking.database import external_uri
from nightcast.tracking.sqlite_files import is_intact
from nightcast.workspace import Workspace
from nightcast.workspace.records import JobRecords

log = logging.getLogger(__name__)
_PAUSE_SECONDS = 2
_DATABASE_ERROR = re.compile(rb"malformed|not a database|no such table|unable to open database")
READY = "Serving deployments"
"""What the runner prints once it is up."""


def serve(
    workspace: Workspace,
    jobs: Sequence[Path],
    ports: tuple[int, int],
    late_after: timedelta,
    prepare: Callable[[], str],
    on_ready: Callable[[], None],
) -> None:
    """Returns only by a signal or an error.

    `prepare` must make MLflow's database exist, and return the path on which MLflow opens.
    """
    for stop in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(stop, lambda *_: sys.exit(0))
    with ExitStack() as stack:
        try:
            stack.enter_context(workspace.lock("up").acquire(blocking=False))
        except Timeout:
            raise NightcastError(
                f"`nightcast up` is already running in {workspace.root}."
            ) from None
        dashboards = Dashboards(
            None if external_prefect() else _address(ports[0], "prefect"),
            None if mlflow_ui(workspace) else _address(ports[1], "mlflow"),
        )
        login = password(workspace)
        prefect = prefect_server(workspace, ports[0]) if dashboards.prefect else None
        if prefect:
            stack.callback(prefect.stop)
        with starting(workspace, prefect) if prefect else ExitStack():
            landing = prepare()
            mlflow = mlflow_server(workspace, ports[1], landing) if dashboards.mlflow else None
            if mlflow:
                stack.callback(mlflow.stop)
                mlflow.start()
        dashboards.announce(workspace)
        stack.enter_context(workspace.lock("serving"))
        # After the lock, so that it stops first and its runs can still find the servers.
        stack.callback((runner := _runner(workspace, jobs, dashboards)).stop)
        runner.start()
        for child in filter(None, (mlflow, runner)):
            child.wait_until_ready()
        on_ready()
        while True:
            for records in JobRecords.all(workspace):
                with _logging_errors():
                    announce_if_late(records, late_after)
            time.sleep(_PAUSE_SECONDS)
            with _logging_errors():
                ensure_password(workspace, login)
                dashboards.announce(workspace)
            if prefect:
                with _logging_errors():
                    _keep_prefect_alive(workspace, prefect, runner)
            for child in filter(None, (mlflow, runner)):
                with _logging_errors():
                    _keep_alive(child)


@contextmanager
def _logging_errors() -> Iterator[None]:
    """The next round tries again."""
    try:
        yield
    except (NightcastError, OSError, sqlite3.Error) as error:
        log.warning("%s", error)


def _keep_alive(child: Child) -> None:
    child.trim_log()
    if not child.alive:
        log.warning("The %s process has stopped; restarting it (%s)", child.name, child.log)
        child.start()
        child.wait_until_ready()


def _keep_prefect_alive(workspace: Workspace, server: Child, runner: Child) -> None:
    """A server with a damaged database stays up but fails, so its log says when to check."""
    suspect = _DATABASE_ERROR.search(server.new_output()) or not server.alive
    server.trim_log()
    if suspect and not is_intact(prefect_database(workspace)):
        # The runner creates the deployments again when it restarts.
        runner.stop()
        server.stop()
    if not server.alive:
        log.warning("The prefect process has stopped; restarting it (%s)", server.log)
        with starting(workspace, server):
            pass


def _runner(workspace: Workspace, jobs: Sequence[Path], dashboards: Dashboards) -> Child:
    environment = {
        "PREFECT_HOME": str(workspace.private / "prefect-client"),
        "PREFECT_RUNNER_POLL_FREQUENCY": os.environ.get("PREFECT_RUNNER_POLL_FREQUENCY", "1"),
        # Four minutes in all, so that a run outlasts a restart of the server.
        "PREFECT_CLIENT_MAX_RETRIES": os.environ.get("PREFECT_CLIENT_MAX_RETRIES", "7"),
        "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "INFO",
    }
    if uri := external_uri():
        environment["MLFLOW_TRACKING_URI"] = uri
    if dashboards.prefect:
        environment["PREFECT_API_URL"] = f"{dashboards.prefect}/api"
        environment["PREFECT_API_AUTH_STRING"] = password(workspace)
    return Child(
        workspace, "runner", ["nightcast.flows.runner", *map(str, jobs)], environment, READY
    )


def _address(port: int, server: str) -> str:
    try:
        return f"http://{HOST}:{free_port(port)}"
    except OSError:
        raise NightcastError(
            f"Port {port} is already in use. Stop what uses it, or pass --{server}-port."
        ) from None
