"""A child process that cannot outlive this one."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException

from nightcast.errors import NightcastError
from nightcast.workspace import Workspace

HOST = "127.0.0.1"
_START_SECONDS = 300
_LARGEST_LOG = 5_000_000


class Child:
    def __init__(
        self,
        workspace: Workspace,
        name: str,
        module: Sequence[str],
        environment: Mapping[str, str],
        health: tuple[int, str] | str,
    ) -> None:
        """`module` follows `python -m`. Once it is up, it answers on the port and path of `health`,
        or has printed that text.
        """
        self.name, self.module, self.health = name, module, health
        self.environment = {**os.environ, "NIGHTCAST_HOME": str(workspace.root), **environment}
        self.log = workspace.private / "logs" / f"{name}.log"
        self.process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        self.stop()
        self.log.parent.mkdir(parents=True, exist_ok=True)
        self.trim_log()
        python = [sys.executable, "-m"]
        with self.log.open("ab") as log:
            self.log_start = self.log_read = log.tell()
            self.process = subprocess.Popen(
                [*python, "nightcast.servers.guard", *python, *self.module],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env=self.environment,
                cwd=self.log.parent,
                start_new_session=True,
            )

    @property
    def alive(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def answers(self) -> bool:
        if isinstance(self.health, str):
            return self.health.encode() in self.log.read_bytes()[self.log_start :]
        port, path = self.health
        try:
            with closing(HTTPConnection(HOST, port, timeout=10)) as connection:
                connection.request("GET", path)
                return connection.getresponse().status == 200
        except (OSError, HTTPException):
            return False

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not self.answers():
            if not self.alive or time.monotonic() > deadline:
                last = self.log.read_text(errors="replace").strip().rpartition("\n")[2]
                raise NightcastError(f"The {self.name} process did not start: {last} ({self.log})")
            time.sleep(0.05)

    def new_output(self) -> bytes:
        """What it has printed since the last call."""
        with self.log.open("ab+") as log:
            log.seek(min(self.log_read, log.tell()))
            output, self.log_read = log.read(), log.tell()
        return output

    def trim_log(self) -> None:
        if self.log.exists() and self.log.stat().st_size > _LARGEST_LOG:
            self.log.write_bytes(self.log.read_bytes()[-_LARGEST_LOG // 10 :])

    def stop(self) -> None:
        if self.process is None:
            return
        assert self.process.stdin
        self.process.stdin.close()
        self.process.wait()
        with suppress(ProcessLookupError, PermissionError):  # In case the guard itself was killed.
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process = None


def own_origins(port: int) -> list[str]:
    return [f"http://{host}:{port}" for host in (HOST, "localhost")]


def free_port(wanted: int = 0) -> int:
    """`wanted`, or any free port for 0. Raises `OSError` if it is taken."""
    with socket.create_server((HOST, wanted)) as probe:
        return int(probe.getsockname()[1])
