"""Kill runs at random moments, and check what each leaves behind.

python benchmarks/crashes.py [KILLS]
"""

import os
import random
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import pandas as pd
import psutil
from speed_meter import NIGHTCAST, measure, start

import nightcast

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


def main(home: Path, kills: int) -> None:
    dates, chance = iter(pd.date_range("2011-09-01", periods=120)), random.Random(0)

    def run() -> list[object]:
        return [*NIGHTCAST, "run", "bikes", "--models", "naive,linear", "--as-of", next(dates)]

    measure(home, *run())
    seconds, sound = measure(home, *run()).wall, []
    while len(sound) < kills:
        # Later moments are likelier, as that is when a run writes.
        process, moment = start(home, run()), chance.triangular(0, seconds, 0.85 * seconds)
        time.sleep(moment)
        process.kill()
        if process.wait() == 0:
            continue  # It had finished.
        left = psutil.wait_procs(orphans(home), timeout=30)[1]
        whole = len(pd.read_csv(home / "forecasts/bikes/latest.csv").dropna()) == 24
        loads = len(nightcast.predict("bikes", pd.DataFrame())) == 24
        opened = open_runs(home)
        seconds = measure(home, *run()).wall
        sound.append(whole and loads and not left and not open_runs(home))
        print(f"{moment:4.1f} s {whole=} {loads=} orphans={len(left)}", end=" ")
        print(f"open={opened}, then {open_runs(home)}", flush=True)
    print(f"{sum(sound)} of {kills} kills left everything sound")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["NIGHTCAST_HOME"] = folder
        main(Path(folder), int(sys.argv[1]) if sys.argv[1:] else 20)
