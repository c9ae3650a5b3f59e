"""A made-up hourly feed, and the means to run the real command on it."""

import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import numpy as np
import pandas as pd
import psutil
import yaml
from click.testing import CliRunner

from nightcast.cli.main import cli
from nightcast.config.load import load_job
from nightcast.data.load import load
from nightcast.tracking.registry import Registry
from nightcast.workspace import Workspace
from nightcast.workspace.records import JobRecords

START = pd.Timestamp("2024-03-04")
COMMAND = [sys.executable, "-m", "nightcast"]


def day(number):
    return START + pd.Timedelta(days=number)


def rides(days):
    """`days` of actuals, then a day with only its temperature. A longer feed starts the same."""
    times = pd.date_range(START, periods=24 * 400, freq="h")
    random = np.random.default_rng(0)
    temp = 15 + np.repeat(random.normal(0, 4, 400), 24) + random.normal(0, 1, len(times))
    mean = (1.2 + np.sin(times.hour / 24 * 2 * np.pi)) * (20 + 5 * temp)
    frame = pd.DataFrame(
        {"time": times, "temp": temp.round(1), "rides": random.poisson(mean) * 1.0}
    )
    frame.loc[24 * days :, "rides"] = np.nan
    return frame[: 24 * (days + 1)]


def document(**settings):
    data = {"source": "rides.csv", "time": "time", "target": "rides", "known": ["temp"]}
    return {
        "name": "rides",
        "models": ["naive", "linear"],
        "backtest": {"origins": 10, "refit_every": 10},
        **settings,
        "data": data | settings.get("data", {}),
    }


def panel(frame):
    return load(load_job(document()), frame, forecasting=True).data


def write_job(folder, frame=None, **settings):
    folder.mkdir(parents=True, exist_ok=True)
    (rides(40) if frame is None else frame).to_csv(folder / "rides.csv", index=False)
    (folder / "job.yaml").write_text(yaml.safe_dump(document(**settings)))
    return folder / "job.yaml"


def command(home, *arguments, status=0, **environment):
    environment = os.environ | {"NIGHTCAST_HOME": str(home)} | environment
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        env=environment,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def invoke(*arguments):
    """A command in this process. Returns what it printed."""
    return CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False).stdout


def visible_versions(home, job="rides"):
    """The champion's version, as each thing that a run publishes has it."""
    report = (home / f"reports/{job}/latest.html").read_text()
    return {
        "alias": Registry(Workspace(home), job).champion_number(),
        "forecast": str(pd.read_csv(home / f"forecasts/{job}/latest.csv")["version"][0]),
        "report": re.search(r">version (\d+)<", report)[1],
        "status": JobRecords(Workspace(home), job).last_result().version,
    }


def start(home, *arguments):
    """The command in the background, with its output in `<home>.log`."""
    environment = os.environ | {"NIGHTCAST_HOME": str(home)}
    with home.with_suffix(".log").open("w") as log:
        return subprocess.Popen(
            [*COMMAND, *map(str, arguments)], env=environment, stdout=log, stderr=log
        )


def processes_of(home):
    found = []
    for process in psutil.process_iter(["environ", "cmdline", "status"]):
        ours = (process.info["environ"] or {}).get("NIGHTCAST_HOME") == str(home)
        if ours and process.pid != os.getpid() and process.info["status"] != "zombie":
            found.append(process)
    return found


def eventually(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.2)
    return found


@contextmanager
def web_server(answer=lambda: (200, b"")):
    """Yields a loopback address, and the list of bodies posted to it."""
    posted = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body, *headers = answer()
            self.send_response(status)
            for name, value in headers[0].items() if headers else ():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        def do_POST(self):
            posted.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
            self.do_GET()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}", posted
        server.shutdown()
