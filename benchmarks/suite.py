"""nightcast on panels of every frequency, beside its peers' recorded scores, on one thread.

FOLDER holds tasks.csv, a Parquet file for each task, and optionally peers.csv. A ratio is our
score over the best peer's on that task. The peers were scored on the test period, so there are no
ratios with --earlier.
"""

import sys
import time
from pathlib import Path

import click
import numpy as np
import pandas as pd
from scipy.stats import gmean
from suite_tasks import QUANTILES, Task, tasks
from threadpoolctl import threadpool_limits

from nightcast import backtest
from nightcast.backtesting.result import BacktestResult
from nightcast.config.job import Job
from nightcast.config.load import load_job
from nightcast.data.load import load
from nightcast.features.context import FeatureContext
from nightcast.models.chronos import Chronos

LOSSES = ["mase", "quantile_loss"]


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--model", default="ensemble")
@click.option("--only", multiple=True, help="A task's name; may be repeated. Default: all.")
@click.option("--earlier", is_flag=True, help="Cut the test period off, and score the one before.")
@click.option("--chronos", is_flag=True, help="Time Chronos-2 here too. Needs the extra `chronos`.")
@click.option("--out", type=Path, help="Also write the table to this CSV file.")
def main(folder, model, only, earlier, chronos, out) -> None:
    chosen = [task for task in tasks(folder) if not only or task.name in only]
    if not chosen:
        raise click.UsageError(f"There is no such task in {folder / 'tasks.csv'}.")
    scores = {task.name: measure(task.earlier() if earlier else task, model) for task in chosen}
    table = pd.DataFrame.from_dict(scores, orient="index").rename_axis("task")
    if not earlier and (folder / "peers.csv").is_file():
        table = beside_peers(table, pd.read_csv(folder / "peers.csv"))
    if chronos:
        table["chronos2_here_cpu_s"] = [time_chronos(task) for task in chosen]
    if out:
        table.to_csv(out)
    print(table.round(3).to_string())
    for name in table.filter(like="ratio"):
        print(f"Geometric mean of {name}: {gmean(table[name]):.3f}")
    for name in table.filter(like="cpu_s"):
        print(f"Sum of {name}: {table[name].sum():.0f}")


def measure(task: Task, model: str) -> dict[str, float]:
    print(task.name, file=sys.stderr)
    with threadpool_limits(1):
        started = time.process_time()
        board = backtest_of(task, model)
        seconds = time.process_time() - started
    forecasts = board.forecasts(model).rename(columns={"time": "timestamp"})
    return task.score(forecasts) | {"cpu_s": seconds}


def backtest_of(task: Task, model: str = "ensemble", **forecast: object) -> BacktestResult:
    """`forecast` holds further keys of that section of the job."""
    board = backtest(job_of(task, **forecast), data=task.frame, models=[model])
    if board[model].error:
        raise SystemExit(f"{model} failed on {task.name}: {board[model].error}")
    return board


def job_of(task: Task, **forecast: object) -> Job:
    columns = {"time": "timestamp", "target": "target", "series": "series"}
    interval = round(QUANTILES["upper"] - QUANTILES["lower"], 6)
    return load_job(
        {
            "name": "benchmark",
            "data": {**columns, "known": task.known, "static": task.static},
            "forecast": {"horizon": task.horizon, "interval": interval, **forecast},
            "backtest": {"origins": task.origins, "refit_every": task.refit_every},
            "compute": {"workers": 1},
        }
    )


def time_chronos(task: Task) -> float:
    """CPU seconds to forecast the scored origins, without reading the data or the weights."""
    context = FeatureContext.of(load(job_of(task), task.frame).data)
    origins = context.panel.end - task.horizon * np.arange(task.origins, 0, -1)
    model = Chronos().fit(context)
    model.predict(context.take(slice(1)), origins[:1])
    with threadpool_limits(1):
        started = time.process_time()
        model.quantiles(context, origins, list(QUANTILES.values()))
        return time.process_time() - started


def beside_peers(table: pd.DataFrame, peers: pd.DataFrame) -> pd.DataFrame:
    ratios = table[LOSSES] / peers.groupby("task")[LOSSES].min()
    chronos = peers[peers["peer"] == "chronos2"].set_index("task")["cpu_s"]
    return table.join(ratios.add_suffix("_ratio")).join(chronos.rename("chronos2_cpu_s"))


if __name__ == "__main__":
    main()
