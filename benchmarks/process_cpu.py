"""CPU seconds of `nightcast backtest --models hybrid` and of mlforecast, as whole processes.

Each starts Python, imports its libraries, reads a table of FOLDER and backtests it on one thread.
"""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import click
import pandas as pd
import yaml
from accuracy_cases import Case, tables

PEER = """
import sys
import pandas as pd
from accuracy_cases import Case
from accuracy_mlforecast import backtest

frame = pd.read_csv(sys.argv[1], parse_dates=["timestamp"])
backtest(Case("table", frame, *map(int, sys.argv[2:])))
"""
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--peer-python", default=sys.executable, help="A Python that has mlforecast.")
@click.option("--only", type=click.Choice(["hybrid", "mlforecast"]), help="Time this one alone.")
def main(folder: Path, peer_python: str, only: str | None) -> None:
    seconds = {}
    with tempfile.TemporaryDirectory() as scratch:
        for case in tables(folder):
            table = Path(scratch) / f"{case.name}.csv"
            case.frame.to_csv(table, index=False)
            protocol = map(str, (case.horizon, case.origins, case.refit_every))
            backtest = ["backtest", str(write_job(case, table)), "--models", "hybrid"]
            commands = {
                "hybrid": [sys.executable, "-m", "nightcast", *backtest],
                "mlforecast": [peer_python, "-c", PEER, str(table), *protocol],
            }
            seconds[case.name] = {
                name: cpu_seconds(command)
                for name, command in commands.items()
                if only in (None, name)
            }
    result = pd.DataFrame(seconds).T
    result.loc["all"] = result.sum()
    if not only:
        result["ratio"] = result["hybrid"] / result["mlforecast"]
    print(result.round(3))


def write_job(case: Case, table: Path) -> Path:
    columns = {"time": "timestamp", "target": "target", "series": "series", "known": case.known}
    job = {
        "name": case.name,
        "data": {"source": table.name, **columns},
        "forecast": {"horizon": case.horizon},
        "backtest": {"origins": case.origins, "refit_every": case.refit_every},
        "compute": {"workers": 1},
    }
    table.with_suffix(".yaml").write_text(yaml.safe_dump(job))
    return table.with_suffix(".yaml")


def cpu_seconds(command: list[str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    folder, environment = Path(__file__).parent, os.environ | ONE_THREAD
    subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


if __name__ == "__main__":
    main()
