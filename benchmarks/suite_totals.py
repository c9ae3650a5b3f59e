"""How good nightcast's totals are, on the suite's panels in FOLDER.

\b
python benchmarks/suite_totals.py service FOLDER    the 0.95 quantile of each series' running sums
python benchmarks/suite_totals.py hierarchy FOLDER  MASE at every level of domestic_trips
"""

from dataclasses import replace
from pathlib import Path

import click
import numpy as np
import pandas as pd
from suite import backtest_of
from suite_tasks import LEVELS_OF_TRIPS, Task, pinball, tasks

from nightcast.backtesting.result import BacktestResult

SERVICE_TASKS = ("orange_juice", "car_parts", "grocery_visits")
PROMOTIONS = ["deal", "feat"]


@click.command(help=__doc__)
@click.argument("what", type=click.Choice(["service", "hierarchy"]))
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--earlier", is_flag=True, help="Cut the test period off, and score the one before.")
@click.option("--peer", type=Path, help="The forecasts that suite_mint.py wrote.")
def main(what, folder, earlier, peer) -> None:
    named = {task.name: task.earlier() if earlier else task for task in tasks(folder)}
    if what == "service":
        keys = {"quantiles": [0.95], "cumulative": True}
        boards = ((named[name], backtest_of(named[name], **keys)) for name in SERVICE_TASKS)
        table = pd.DataFrame({task.name: service(task, board) for task, board in boards}).T
    else:
        table = hierarchy(named["domestic_trips"], peer)
    print(table.round(3).to_string())


def service(task: Task, board: BacktestResult) -> dict[str, float]:
    """Of sums over two steps or more. A `pinball` is a ratio to that of a sum of single steps."""
    rows = board.forecasts().astype({"series": str}).sort_values(["series", "origin", "time"])
    summed = rows.groupby(["series", "origin"])[["q0.95", "upper"]].cumsum().add_prefix("sum_")
    summed = summed.assign(group=rows["series"], time=rows["time"])
    totals = board.totals().query("start < time").merge(summed, on=["group", "time"])

    def loss(column: str) -> float:
        return pinball(totals["actual"] - totals[column], 0.95).mean()

    found = {
        "coverage": (totals["actual"] <= totals["q0.95"]).mean(),
        "pinball_over_summed_q0.95": loss("q0.95") / loss("sum_q0.95"),
        "pinball_over_summed_upper": loss("q0.95") / loss("sum_upper"),
    }
    if set(PROMOTIONS) <= set(task.known):
        promoted = task.frame[(task.frame[PROMOTIONS] > 0).any(axis=1)]
        keys = promoted[["series", "timestamp"]].rename(columns={"timestamp": "time"})
        rows = rows.merge(keys.astype({"series": str}))
        found["promoted_coverage"] = (rows["actual"] <= rows["q0.95"]).mean()
    return found


def hierarchy(task: Task, peer: Path | None) -> pd.DataFrame:
    """The MASE of the means, by method and level. `unreconciled` forecasts each sum on its own."""
    alone = _means(backtest_of(task))
    sums = replace(task, frame=task.summed(task.frame, LEVELS_OF_TRIPS), static=())
    methods = {
        "reconciled": _coherent(task, _means(backtest_of(task, totals=LEVELS_OF_TRIPS))),
        "bottom-up": _coherent(task, alone),
        "unreconciled": pd.concat([alone, _means(backtest_of(sums))]),
    }
    if peer:
        methods["ETS with MinT"] = _coherent(task, pd.read_csv(peer, parse_dates=["timestamp"]))
    levels = {"/".join(by) or "total": task.summed(task.frame, [by]) for by in LEVELS_OF_TRIPS}
    table = pd.DataFrame(
        {
            level: {name: _mase(replace(task, frame=frame), own) for name, own in methods.items()}
            for level, frame in (levels | {"series": task.frame}).items()
        }
    )
    return table.assign(mean=np.mean(table, axis=1))


def _means(board: BacktestResult) -> pd.DataFrame:
    rows = board.forecasts().rename(columns={"time": "timestamp", "mean": "target"})
    return rows[["series", "timestamp", "target"]].astype({"series": str})


def _coherent(task: Task, means: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([means, task.summed(means, LEVELS_OF_TRIPS)])


def _mase(task: Task, means: pd.DataFrame) -> float:
    point = means["target"]
    rows = means[["series", "timestamp"]].assign(forecast=point, lower=point, upper=point)
    return task.score(rows)["mase"]


if __name__ == "__main__":
    main()
