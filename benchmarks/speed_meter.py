"""Wall time, CPU time and peak memory of a process and all that it starts."""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import httpx
import pandas as pd
import psutil

from nightcast.servers.child import Child, free_port
from nightcast.servers.endpoints import password
from nightcast.tracking.database import tracking_uri
from nightcast.workspace import Workspace

NIGHTCAST = [str(Path(sys.executable).with_name("nightcast"))]


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float = float("nan")
    megabytes: float = float("nan")
    output: str = ""
    own: float = float("nan")
    """The peak megabytes of the first process alone."""


def measure(home: Path, *command: object, status: int = 0) -> Cost:
    home.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile("w+") as output:
        started, peak, own = time.perf_counter(), 0.0, 0.0
        process = start(home, command, output)
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            peak = max(peak, resident_megabytes(process.pid))
            own = max(own, _own_peak_megabytes(process.pid))
            time.sleep(min(0.01 + (time.perf_counter() - started) / 50, 0.25))
        wall, process.returncode = (
            time.perf_counter() - started,
            os.waitstatus_to_exitcode(ended[1]),
        )
        output.seek(0)
        if process.returncode != status:
            raise SystemExit(f"{command} failed:\n{output.read()}")
        return Cost(wall, ended[2].ru_utime + ended[2].ru_stime, peak, output.read(), own)


def start(home: Path, command: object, output: object = subprocess.DEVNULL) -> subprocess.Popen:
    environment = os.environ | {"NIGHTCAST_HOME": str(home)}
    arguments = list(map(str, command))
    return subprocess.Popen(arguments, cwd=home, env=environment, stdout=output, stderr=output)


def resident_megabytes(pid: int) -> float:
    """Summed over the processes, so pages they share count more than once."""
    total = 0
    with suppress(psutil.Error):
        for process in (root := psutil.Process(pid), *root.children(recursive=True)):
            total += process.memory_info().rss
    return total / 1e6


def _own_peak_megabytes(pid: int) -> float:
    """Linux keeps the peak, so none is missed between two looks."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) * 1024 / 1e6 if found else 0.0


@contextmanager
def up(home: Path, job: Path) -> Iterator[tuple[subprocess.Popen, str]]:
    """Yields `nightcast up` and the address of its Prefect API."""
    port, log = free_port(), home / "up.log"
    with log.open("w") as output:
        ports = ["--prefect-port", port, "--mlflow-port", free_port()]
        process = start(home, [*NIGHTCAST, "up", job, *ports], output)
    try:
        while "Running until" not in log.read_text():
            if process.poll() is not None:
                raise SystemExit(log.read_text())
            time.sleep(0.2)
        yield process, f"http://127.0.0.1:{port}/api"
    finally:
        process.terminate()
        process.wait()


def dashboard_run(workspace: Workspace, api: str, deployment: str) -> tuple[float, float]:
    """The dashboard's own request, and the seconds until its run is running and has completed."""
    with httpx.Client(base_url=api, auth=tuple(password(workspace).split(":"))) as client:
        token = client.get("/csrf-token?client=benchmark").json()["token"]
        client.headers.update({"Prefect-Csrf-Token": token, "Prefect-Csrf-Client": "benchmark"})
        found = client.get(f"/deployments/name/{deployment}").json()["id"]
        clicked = datetime.now(UTC)
        run = client.post(f"/deployments/{found}/create_flow_run", json={}).json()
        while not run["end_time"]:
            time.sleep(1)
            run = client.get(f"/flow_runs/{run['id']}").json()
    if run["state_type"] != "COMPLETED":
        raise SystemExit(f"{deployment} did not complete: {run['state']['message']}")
    running, ended = (datetime.fromisoformat(run[key]) for key in ("start_time", "end_time"))
    return (running - clicked).total_seconds(), (ended - clicked).total_seconds()


def request_seconds(workspace: Workspace, job: str, rows: pd.DataFrame, count: int) -> float:
    """The median of that many requests to the served champion."""
    port = free_port()
    serve = ["mlflow", "models", "serve", "-m", f"models:/{job}@champion", "--env-manager", "local"]
    path = f"{Path(sys.executable).parent}:/usr/bin:/bin"
    environment = {"MLFLOW_TRACKING_URI": tracking_uri(workspace), "PATH": path}
    server = Child(workspace, "model", [*serve, "-p", str(port)], environment, (port, "/ping"))
    body, seconds = (
        f'{{"dataframe_records": {rows.to_json(orient="records", date_format="iso")}}}',
        [],
    )
    server.start()
    try:
        server.wait_until_ready()
        with httpx.Client(headers={"Content-Type": "application/json"}, timeout=600) as client:
            for _ in range(count):
                answer = client.post(f"http://127.0.0.1:{port}/invocations", content=body)
                seconds.append(answer.raise_for_status().elapsed.total_seconds())
    finally:
        server.stop()
    return statistics.median(seconds)
