"""Time and memory of every interface, beside its baselines. Run it on an idle machine.

    python benchmarks/speed.py DATA [nights] [commands] [sizes] [planning] [peer]

DATA holds `washington.csv`, `ohio.csv`, `seoul.csv` and `hour.csv`. `peer` needs mlforecast.
"""

import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from speed_inputs import many_series, washington, weekly_items
from speed_meter import (
    NIGHTCAST,
    Cost,
    dashboard_run,
    measure,
    request_seconds,
    resident_megabytes,
    up,
)

from nightcast.workspace import Workspace

BASELINE = [sys.executable, Path(__file__).resolve().with_name("speed_baselines.py")]


def show(name: str, cost: Cost, baseline: Cost | None = None) -> Cost:
    ratio = f"{cost.wall / baseline.wall:.2f}" if baseline else ""
    cells = f"{cost.wall:.3g} | {cost.cpu:.3g} | {cost.megabytes:,.0f} | {ratio}"
    print(f"| {name} | {cells.replace('nan', '')} |", flush=True)
    return cost


def nights(data: Path, scratch: Path) -> None:
    hours = next(data.glob("**/hour.csv"))
    obvious = show(
        "obvious script", measure(scratch / "obvious", *BASELINE, "obvious_script", hours)
    )
    measure(scratch / "empty", *BASELINE, "empty_flow")
    empty = show("empty flow", measure(scratch / "empty", *BASELINE, "empty_flow"))
    job = washington(data, home := scratch / "nights")

    def night(day: int, *flags: str) -> Cost:
        return measure(home, *NIGHTCAST, "run", job, "--as-of", f"2012-12-{day}", *flags)

    show("run --fresh, new workspace, over the obvious script", night(10, "--fresh"), obvious)
    show("next night, over the empty flow", night(11), empty)
    with up(home, job) as (process, api):
        time.sleep(10)
        show("up, idle", Cost(float("nan"), megabytes=resident_megabytes(process.pid)))
        show("next night with up, over the empty flow", night(12), empty)
        show(
            "dashboard click to running flow",
            Cost(dashboard_run(Workspace(home), api, "retrain/job")[0]),
        )
    show("predict", measure(home, *NIGHTCAST, "predict", job))
    show("served model, 24 new actuals", Cost(_request(Workspace(home), home / "data.csv")))


def commands(data: Path, scratch: Path) -> None:
    job = washington(data, home := scratch / "commands")
    show("run bikes, new workspace", measure(scratch / "demo", *NIGHTCAST, "run"))
    for day in ("2012-12-10", "2012-12-11"):
        measure(home, *NIGHTCAST, "run", job, "--as-of", day, "--models", "xgboost")
    for arguments in (
        ["--help"],
        ["jobs"],
        ["init", "data.csv", "--target", "target", "--out", "drafted.yaml"],
        ["check", job],
        ["leaderboard", job],
        ["status", job],
        ["rollback", job],
        ["tune", job, "--trials", 5],
        ["analyse", job],
        ["prune", job, "--yes"],
    ):
        show(arguments[0], measure(home, *NIGHTCAST, *arguments))
    backtest = show("backtest", measure(home, *NIGHTCAST, "backtest", job))
    show("Python backtest, over the command", measure(home, *BASELINE, "python_api", job), backtest)


def sizes(data: Path, scratch: Path) -> None:
    for name, make, size in ("years", washington, 1), ("series", many_series, 100):
        smaller = None
        for times in (size, 10 * size):
            job = make(data, home := scratch / f"{name}{times}", times)
            label = f"{2 * times if name == 'years' else times} {name}"
            smaller = show(f"run, {label}", measure(home, *NIGHTCAST, "run", job), smaller)
            show(f"predict, {label}", measure(home, *NIGHTCAST, "predict", job))


def planning(data: Path, scratch: Path) -> None:
    forecast = {"quantiles": [0.5, 0.95], "totals": [["brand"], ["store"], []], "cumulative": True}
    for count in (2_000, 20_000):
        plain = None
        for label, settings in ("plain", {}), ("with quantiles and totals", forecast):
            job = weekly_items(home := scratch / f"{count}-{len(settings)}", count, settings)
            cost = measure(home, *NIGHTCAST, "run", job)
            plain = show(f"run, {count:,} weekly series, {label}", cost, plain)


def peer(data: Path, scratch: Path) -> None:
    file, first = many_series(data, scratch / "peer", 1000).with_name("data.parquet"), None
    for name in ("mlforecast", "hybrid"):
        cost = measure(file.parent, *BASELINE, "last_day", name, file)
        seconds, mae = map(float, cost.output.split()[-2:])
        label = f"{name}, fit and forecast of 1,000 series: MAE {mae:.4g}"
        first = show(label, Cost(seconds, cost.cpu, cost.megabytes), first)


def _request(workspace: Workspace, table: Path) -> float:
    rows = pd.read_csv(table).fillna({"target": 100}).tail(24)
    rows = pd.concat(
        [
            rows,
            rows.assign(
                target=None, timestamp=rows["timestamp"].str.replace("2012-12-31", "2013-01-01")
            ),
        ]
    )
    return request_seconds(workspace, "job", rows, 20)


if __name__ == "__main__":
    suites = {suite.__name__: suite for suite in (nights, commands, sizes, planning, peer)}
    print("| | Wall s | CPU s | Peak MB | Ratio of wall times |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[2:] or suites:
            suites[name](Path(sys.argv[1]).resolve(), Path(folder))
