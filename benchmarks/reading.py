"""Time and peak memory of reading and checking a large CSV, beside `pandas.read_csv`.

    python benchmarks/reading.py --rows 10000000

Each reader runs in its own process. Figures are medians. Times leave out imports; memory is the
process's peak resident size, imports included.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

READERS = ("pandas", "pandas, parsing times", "nightcast")


def write_sample(path: Path, rows: int, series: int) -> None:
    random, steps = np.random.default_rng(0), rows // series
    step = np.timedelta64(1, "h" if series > 1 else "m")
    times = np.datetime64("2005-01-01", "s") + np.arange(steps) * step
    table = {
        "time": np.tile(times, series),
        "station": pa.array([f"station {n}" for n in range(series)]).take(
            np.arange(series).repeat(steps)
        ),
        "demand": random.poisson(120, steps * series),
        "temperature": random.normal(12, 8, steps * series).round(1),
        "weather": pa.array(["clear", "mist", "rain"]).take(random.integers(0, 3, steps * series)),
    }
    pyarrow.csv.write_csv(pa.table(table), path, pyarrow.csv.WriteOptions(quoting_style="none"))


def measure(reader: str, path: str) -> None:
    if reader == "nightcast":
        import clevercsv  # noqa: F401  The reader imports it late.

        from nightcast.config.load import load_job
        from nightcast.data.load import load

        roles = {"time": "time", "series": "station", "known": ["temperature", "weather"]}
        job = load_job({"name": "reading", "data": {"source": path, "target": "demand", **roles}})
    start = np.array([time.perf_counter(), time.process_time()])
    if reader == "nightcast":
        load(job)
    else:
        pd.read_csv(path, parse_dates=None if reader == "pandas" else ["time"])
    seconds = np.array([time.perf_counter(), time.process_time()]) - start
    unit = 2**20 if sys.platform == "darwin" else 2**10
    print(json.dumps([*seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit]))


def in_own_process(call: str) -> str:
    command = [sys.executable, "-c", f"from reading import *; {call}"]
    return subprocess.check_output(command, cwd=Path(__file__).parent, text=True)


@click.command()
@click.option("--rows", default=10_000_000, show_default=True)
@click.option("--series", default=1000, show_default=True)
@click.option("--repeats", default=3, show_default=True)
def main(rows: int, series: int, repeats: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "demand.csv"))
        # A child starts with its parent's peak memory, so the parent must stay small.
        in_own_process(f"write_sample(Path({path!r}), {rows}, {series})")
        print(f"{rows:,} rows, {series:,} series, {Path(path).stat().st_size / 2**20:,.0f} MiB")
        results = [
            [json.loads(in_own_process(f"measure({name!r}, {path!r})")) for name in READERS]
            for _ in range(repeats)
        ]
    table = pd.DataFrame(np.median(results, axis=0), READERS, ["wall s", "CPU s", "peak MiB"])
    table.loc["ratio of the last two"] = table.iloc[-1] / table.iloc[-2]
    print(table.round(2))


if __name__ == "__main__":
    main()
