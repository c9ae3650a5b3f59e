"""Time and memory of large jobs, as whole processes. Run it on an idle machine.

    python benchmarks/scale.py [peer] [nights] [weekly] [ragged] [dask] [features]

All data is generated. `peer` needs a Python that has mlforecast and LightGBM.
"""

import json
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import yaml
from speed_inputs import retail, weekly_items, write_job
from speed_meter import NIGHTCAST, Cost, dashboard_run, measure, request_seconds, up

from nightcast.workspace import Workspace

KEYS = ["store", "item", "date"]
WORKER_LIMIT = "1GB"
FIT_AND_FORECAST = """
import sys
from nightcast import Forecaster

rows = Forecaster.from_job(sys.argv[1], "ensemble").fit().predict().to_frame()
rows.rename(columns={"time": "date"})[["store", "item", "date", "forecast"]].to_parquet(sys.argv[2])
"""


def show(name: str, cost: Cost) -> Cost:
    cells = f"{cost.wall:.0f} | {cost.cpu:.0f} | {cost.megabytes:,.0f} | {cost.own:,.0f}"
    print(f"| {name} | {cells} |", flush=True)
    return cost


def peer(job: Path, scratch: Path, python: str) -> None:
    script, out = (
        Path(__file__).resolve().with_name("retail_mlforecast.py"),
        scratch / "out.parquet",
    )
    commands = {
        "`ensemble`": [sys.executable, "-c", FIT_AND_FORECAST, job, out],
        "mlforecast": [python, script, job.parent, out],
    }
    for name, command in commands.items():
        cost = measure(scratch, *command)
        show(f"{name}, one fit and forecast: RMSSE {_rmsse(job.parent, out):.4f}", cost)


def nights(job: Path, scratch: Path) -> None:
    home = scratch / "nights"
    show("first run", measure(home, *NIGHTCAST, "run", job, "--as-of", _last_day(job)))
    (scratch / "local.json").write_text(_leaderboard(home, job))
    stored = _megabytes(home)
    show("next night", measure(home, *NIGHTCAST, "run", job))
    print(f"| The next night stored {_megabytes(home) - stored:,.0f} MB | | | | |")
    for command in ("predict", "check", "status"):
        show(command, measure(home, *NIGHTCAST, command, job))


def weekly(scratch: Path) -> None:
    for count in (2_000, 20_000):
        job = weekly_items(home := scratch / f"weekly-{count}", count, {})
        show(f"run, {count:,} weekly series", measure(home, *NIGHTCAST, "run", job))


def ragged(scratch: Path) -> None:
    for count, steps, frequency, long in (5_000, 365, "D", 10_957), (1_000, 672, "h", 262_980):
        for lengths in [steps] * count, [steps] * count + [long]:
            job = _ragged_job(home := scratch / f"{frequency}{len(lengths)}", lengths, frequency)
            name = f"run, {count:,} series of {steps} {frequency}"
            show(
                name + " and one of 30 years" * (long in lengths),
                measure(home, *NIGHTCAST, "run", job),
            )


def dask(job: Path, scratch: Path) -> None:
    """After `nights`, whose first leaderboard it must give."""
    file = pq.ParquetFile(job.with_name("sales.parquet"))
    size = sum(batch.nbytes for batch in file.iter_batches()) / 1e9
    with _cluster_that_loses_a_worker() as address:
        document = yaml.safe_load(job.read_text()) | {"compute": {"scheduler": address}}
        (spread := job.with_name("dask.yaml")).write_text(yaml.safe_dump(document))
        home = scratch / "dask"
        cost = measure(home, *NIGHTCAST, "run", spread, "--as-of", _last_day(job))
    local, found = (
        pd.DataFrame(json.loads(text)["models"])[["model", "rmsse", "mae", "coverage"]]
        for text in ((scratch / "local.json").read_text(), _leaderboard(home, spread))
    )
    same = "the local leaderboard" if found.equals(local) else "ANOTHER leaderboard"
    show(f"the flow on Dask, {size:.1f} GB of rows, workers of {WORKER_LIMIT}: {same}", cost)
    own = {"compute": {"engine": "dask", "memory_limit": WORKER_LIMIT}}
    spread.write_text(yaml.safe_dump(document | own))
    show("the next night, on the flow's own cluster", measure(home, *NIGHTCAST, "run", spread))


def features(scratch: Path) -> None:
    job = retail(home := scratch / "features", 4_000, 730, seed=5)
    document = yaml.safe_load(job.read_text())
    document["forecast"] |= {"quantiles": [0.95], "totals": [["store"], []], "cumulative": True}
    job.write_text(
        yaml.safe_dump(document | {"publish": [{"url": "sqlite:///plan.db", "table": "plan"}]})
    )
    day = _last_day(job)
    for name, *flags in (
        ["run", "--as-of", day],
        ["run"],
        ["predict", "--scale", "price=0.9"],
        ["backtest", "--models", "global", "--out", "rows.csv", "--totals", "totals.csv"],
        ["backfill", "--from", day, "--to", day, "--out", "past.csv"],
        ["tune", "--trials", "2"],
        ["rollback"],
    ):
        show(" ".join([name, *flags]), measure(home, *NIGHTCAST, name, job, *flags))
    with up(home, job) as (_, api):
        for flow in ("retrain", "forecast"):
            seconds = dashboard_run(Workspace(home), api, f"{flow}/retail")[1]
            print(f"| {flow} from the dashboard | {seconds:.0f} | | | |", flush=True)
    rows = pd.read_parquet(home / "held_out.parquet").head(1)
    print(f"| served model | {request_seconds(Workspace(home), 'retail', rows, 1):.1f} | | | |")


@contextmanager
def _cluster_that_loses_a_worker(after_seconds: float = 60) -> Iterator[str]:
    from distributed import LocalCluster

    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    environment = set(os.environ)
    with LocalCluster(**settings, memory_limit=WORKER_LIMIT) as cluster:
        # Dask sets variables for its workers' allocator, which would slow the commands.
        for name in os.environ.keys() - environment:
            del os.environ[name]
        pids = [nanny.pid for nanny in cluster.workers.values()]
        killer = threading.Timer(after_seconds, os.kill, (pids[0], signal.SIGKILL))
        killer.start()
        try:
            yield cluster.scheduler_address
        finally:
            killer.cancel()
        restarted = len(set(pids) - {nanny.pid for nanny in cluster.workers.values()})
        print(f"| Workers restarted, of which one was killed: {restarted} | | | | |")


def _ragged_job(folder: Path, lengths: list[int], frequency: str) -> Path:
    random, season = np.random.default_rng(0), 7 if frequency == "D" else 24
    times = pd.date_range(end="2024-12-31", periods=max(lengths), freq=frequency)
    series = np.repeat(np.arange(len(lengths)), lengths)
    ago = np.concatenate([np.arange(length)[::-1] for length in lengths])
    rates = random.lognormal(2, 1, len(lengths))[series] * (
        1 + np.sin(ago * 2 * np.pi / season) / 2
    )
    folder.mkdir()
    rows = {"series": series, "timestamp": times[-1 - ago], "target": random.poisson(rates)}
    pd.DataFrame(rows).to_parquet(folder / "data.parquet")
    return write_job(folder, folder / "data.parquet", [], series="series")


def _rmsse(folder: Path, forecast: Path) -> float:
    """As in M5, unweighted: over the changes since each series' first sale."""
    scales = []
    for store in pd.read_parquet(folder / "held_out.parquet")["store"].unique():
        own = pd.read_parquet(folder / "sales.parquet", filters=[("store", "==", store)]).dropna(
            subset="sales"
        )
        sales = own.pivot(index="date", columns=["store", "item"], values="sales")
        scales.append((sales.where(sales.cumsum() > 0).diff() ** 2).mean())
    rows = pd.read_parquet(folder / "held_out.parquet").merge(
        pd.read_parquet(forecast).astype({"store": str, "item": str}), "left", KEYS
    )
    assert rows["forecast"].notna().all()
    errors = ((rows["forecast"] - rows["sales"]) ** 2).groupby([rows["store"], rows["item"]]).mean()
    scale = pd.concat(scales)
    return float(np.sqrt(errors / scale[scale > 0]).mean())


def _last_day(job: Path) -> str:
    first = pd.read_parquet(job.with_name("held_out.parquet"))["date"].min()
    return f"{first - pd.Timedelta(days=1):%Y-%m-%d}"


def _leaderboard(home: Path, job: Path) -> str:
    return measure(home, *NIGHTCAST, "leaderboard", job, "--json").output


def _megabytes(folder: Path) -> float:
    """Hard links count once."""
    files = (path.stat() for path in folder.rglob("*") if path.is_file())
    return sum({file.st_ino: file.st_size for file in files}.values()) / 1e6


@click.command(help=__doc__)
@click.argument(
    "parts", nargs=-1, type=click.Choice(["peer", "nights", "weekly", "ragged", "dask", "features"])
)
@click.option("--peer-python", default=sys.executable, help="A Python that has mlforecast.")
@click.option("--series", default=30_490, help="Of the retail panel.")
def main(parts: tuple[str, ...], peer_python: str, series: int) -> None:
    print("| | Wall s | CPU s | Peak MB | Of the command alone |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        job = (
            retail(scratch / "retail", series)
            if set(parts) - {"weekly", "ragged", "features"} or not parts
            else None
        )
        runs = {
            "peer": lambda: peer(job, scratch, peer_python),
            "nights": lambda: nights(job, scratch),
            "weekly": lambda: weekly(scratch),
            "ragged": lambda: ragged(scratch),
            "dask": lambda: dask(job, scratch),
            "features": lambda: features(scratch),
        }
        for part in parts or runs:
            runs[part]()


if __name__ == "__main__":
    main()
