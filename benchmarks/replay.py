"""Sixty of Washington's nights, storm included, replayed with `--as-of`.

python benchmarks/replay.py DATA
"""

import os
import re
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

import pandas as pd
from speed_inputs import washington

import nightcast
from nightcast.config.load import load_job
from nightcast.servers.endpoints import password
from nightcast.servers.launchers import temporary_prefect
from nightcast.workspace import Workspace

NIGHTS = pd.date_range("2012-09-15", "2012-11-13")
STORM_WEEK = pd.date_range("2012-10-29", periods=7)


def stored_bytes(home: Path) -> pd.Series:
    """By file name, without its numbers. A file with several hard links counts once."""
    files = {file.stat().st_ino: file for file in sorted(home.rglob("*")) if file.is_file()}
    names = [re.sub(r"[\da-fT-]{8,}", "*", file.name) for file in files.values()]
    return pd.Series([file.stat().st_size for file in files.values()], names).groupby(level=0).sum()


def replay(job: Path, home: Path) -> None:
    table = pd.read_csv(home / "data.csv", parse_dates=["timestamp"])
    published, champions, alerted, stored = [], [], [], []
    for date in NIGHTS:
        night = nightcast.run(job, as_of=date)
        published.append(night.forecast.assign(model=night.champion))
        champions.append(night.champion)
        alerted += [date] * bool(night.alerts)
        print(f"{date:%F}", night.reason, *(a.message for a in night.alerts), file=sys.stderr)
        stored.append(stored_bytes(home))

    after = NIGHTS[-1] + pd.Timedelta(days=1)
    same_nights = load_job(job).document() | {"backtest": {"origins": len(NIGHTS)}}
    seen = table[table["timestamp"] < after]
    backtest = nightcast.backtest(same_nights, data=seen, models=list(set(champions))).forecasts()
    rows = backtest.merge(pd.concat(published), on=["model", "origin", "time"])
    scored, live = ((rows["actual"] - rows[f"forecast_{side}"]).abs().mean() for side in "xy")
    print(f"Live MAE {live:.2f}, backtest {scored:.2f}: {live / scored - 1:+.1%}, {len(rows)} rows")
    print(f"Changes of model: {sum(old != new for old, new in pairwise(champions))}")
    print(f"Days with alerts outside the storm's week: {sum(d not in STORM_WEEK for d in alerted)}")
    first, last = stored[0].sum() / 1e6, stored[-1].sum() / 1e6
    later = (last - first) / (len(NIGHTS) - 1)
    print(f"Stored: {last / len(NIGHTS):.2f} MB a night: {first:.1f} at first, then {later:.2f}")
    print("In kB a night:", (stored[-1].nlargest(10) // (len(NIGHTS) * 1000)).to_dict())

    for factor in (10, 0.1):
        changed = table["target"].mask(table["timestamp"] >= NIGHTS[-1], table["target"] * factor)
        night = nightcast.run(job, data=table.assign(target=changed), as_of=after)
        print(f"Units times {factor}: alerts {[alert.kind for alert in night.alerts]}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(Path(folder))
        with temporary_prefect(workspace, lambda _: None) as url:
            os.environ.update(
                NIGHTCAST_HOME=folder,
                PREFECT_API_URL=url,
                PREFECT_API_AUTH_STRING=password(workspace),
            )
            replay(washington(Path(sys.argv[1]), workspace.root), workspace.root)
