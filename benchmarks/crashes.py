"""Cancel or kill runs at random moments, and check that each leaves one whole night.

python benchmarks/crashes.py [STOPS]
"""

import json
import os
import random
import re
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import pandas as pd
import psutil
from speed_meter import NIGHTCAST, measure, start

from nightcast.tracking.registry import Registry
from nightcast.workspace import Workspace

SIGNALS = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT)
OPEN_RUNS = {
    "mlruns/mlflow.db": "select count(*) from runs where status = 'RUNNING'",
    ".nightcast/prefect/prefect.db": "select count(*) from flow_run where end_time is null "
    "and state_type != 'CRASHED'",
}


def orphans(home: Path) -> list[psutil.Process]:
    return [
        process
        for process in psutil.process_iter(["environ"])
        if (process.info["environ"] or {}).get("NIGHTCAST_HOME") == str(home)
    ]


def open_runs(home: Path) -> int:
    total = 0
    for file, query in OPEN_RUNS.items():
        with closing(sqlite3.connect(home / file)) as database:
            total += database.execute(query).fetchone()[0]
    return total


def versions(home: Path) -> set[str]:
    """As the alias, the forecast, the report and the status have it, before any recovery."""
    return {
        str(Registry(Workspace(home), "bikes").champion_number()),
        str(pd.read_csv(home / "forecasts/bikes/latest.csv")["version"].iloc[-1]),
        re.findall(r">version (\d+)<", (home / "reports/bikes/latest.html").read_text())[0],
        json.loads((home / ".nightcast/jobs/bikes/status.json").read_text())["version"],
    }


def main(home: Path, stops: int) -> None:
    dates, chance = iter(pd.date_range("2011-06-01", periods=200)), random.Random(0)
    state = home / ".nightcast/jobs/bikes"

    def run() -> list[object]:
        return [*NIGHTCAST, "run", "bikes", "--models", "naive,linear", "--as-of", next(dates)]

    def start_until_registering() -> subprocess.Popen:
        """That is the first write that a stop has to undo, a second or two before the commit."""
        process, since = start(home, run()), time.time()
        while process.poll() is None:
            with suppress(FileNotFoundError):
                pending = state / "pending.json"
                if pending.stat().st_mtime > since and "registers" in pending.read_text():
                    break
            time.sleep(0.01)
        return process

    measure(home, *run())
    started, process, registering = time.time(), start_until_registering(), time.time()
    process.wait()
    early, to_commit = registering - started, (state / "status.json").stat().st_mtime - registering
    outcomes = Counter[str]()
    while outcomes.total() < stops:
        late, stop = chance.random() < 0.8, SIGNALS[outcomes.total() % len(SIGNALS)]
        moment = chance.uniform(0, 1.5 * to_commit if late else early)
        before, process = versions(home), start_until_registering() if late else start(home, run())
        time.sleep(moment)
        process.send_signal(stop)
        if process.wait() == 0:
            continue  # It had finished.
        left, found = psutil.wait_procs(orphans(home), timeout=30)[1], versions(home)
        outcome = "old night" if found == before else "new night"
        outcomes[outcome if len(found) == 1 and not left else "UNSOUND"] += 1
        when = f"{moment:.2f} s after {'registering' if late else 'the start'}"
        print(f"{stop.name} {when}: {outcome} {found}, {len(left)} orphans", flush=True)
    measure(home, *run())
    print(dict(outcomes), f"After one more night: {versions(home)}, {open_runs(home)} open runs")


if __name__ == "__main__":
    # A shell's background jobs ignore SIGINT, and the runs would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["NIGHTCAST_HOME"] = folder
        main(Path(folder), int(sys.argv[1]) if sys.argv[1:] else 30)
