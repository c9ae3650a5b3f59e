"""Commands on the bundled job after 3 nights, and after 1,000 more that are copies of the third.

python benchmarks/history.py

The copies fill both databases, the forecasts, the reports and the ranks. Their MLflow runs have no
files, which no command but `prune` would touch.
"""

import json
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pandas as pd
from speed_meter import NIGHTCAST, measure

NIGHTS = 1000
REAL = pd.date_range("2011-12-01", periods=3)
DAY = 86_400_000
COPY = "printf('%08x', n) || substr({0}, 9)"
"""The id of copy `n`."""


def copy_rows(database: sqlite3.Connection, table: str, where: str, **changed: str) -> None:
    columns = [row[1] for row in database.execute(f"pragma table_info({table})")]
    values = ", ".join(changed.get(name, "{0}").format(f'"{name}"') for name in columns)
    nights = f"nights(n) as (select 1 union all select n + 1 from nights where n < {NIGHTS})"
    rows = f"select {values} from nights cross join {table} where {where}"
    database.execute(f"with recursive {nights} insert into {table} {rows}")


def fill_mlflow(file: Path, flow_run: str) -> None:
    earlier = f"{{0}} - ({NIGHTS + len(REAL)} - n) * {DAY}"
    with closing(sqlite3.connect(file)) as database, database:
        runs = f"select run_uuid from tags where key = 'retrain' and value = '{flow_run}'"
        database.execute(f"create temp table night as {runs}")
        own, retrain = "run_uuid in night", f"iif(key = 'retrain', {COPY}, {{0}})"
        no_files = "{0} || '-' || n"
        copy_rows(database, "runs", own, run_uuid=COPY, start_time=earlier, artifact_uri=no_files)
        copy_rows(database, "tags", own, run_uuid=COPY, value=retrain)
        for table in ("params", "metrics", "latest_metrics"):
            copy_rows(database, table, own, run_uuid=COPY)
        view = f"replace({{0}}, '{flow_run}', {COPY.format(repr(flow_run))})"
        copy_rows(database, "experiment_tags", f"key like '%{flow_run}'", key=view)
        for table in ("model_versions", "model_version_tags", "registered_model_aliases"):
            database.execute(f"update {table} set version = version + {NIGHTS}")
        last = f"version = {NIGHTS + len(REAL)}"
        copy_rows(database, "model_versions", last, version="n", run_id=COPY, creation_time=earlier)
        copy_rows(database, "model_version_tags", last, version="n")


def fill_prefect(file: Path, flow_run: str) -> None:
    ids = dict.fromkeys(["id", "flow_run_id", "task_run_id", "state_id"], COPY)
    own = f"flow_run_id = '{flow_run}'"
    with closing(sqlite3.connect(file)) as database, database:
        database.execute(f"create temp table tasks as select id from task_run where {own}")
        copy_rows(database, "flow_run", f"id = '{flow_run}'", **ids, idempotency_key="null")
        copy_rows(database, "task_run_state", "task_run_id in tasks", **ids)
        for table in ("flow_run_state", "task_run", "log", "artifact"):
            copy_rows(database, table, own, **ids)


def fill_files(home: Path) -> None:
    forecasts, ranks_file = home / "forecasts/bikes", home / ".nightcast/jobs/bikes/ranks.json"
    latest = pd.read_csv(forecasts / "latest.csv", parse_dates=["origin", "time"])
    known, ranks = min(forecasts.glob("known/*")), json.loads(ranks_file.read_text())
    report = shutil.copy(home / "reports/bikes/latest.html", home / "report.html")
    for night in pd.date_range(end=REAL[0], periods=NIGHTS + 1)[:-1]:
        moved = latest.assign(origin=night, time=latest["time"] - (REAL[-1] - night))
        moved.to_csv(forecasts / f"history/{night:%Y%m%dT%H%M}-001.csv", index=False)
        shutil.copy(known, known.with_stem(f"{night:%Y%m%dT%H%M%S}"))
        (home / f"reports/bikes/{night:%Y%m%dT%H%M%S}.html").hardlink_to(report)
        ranks[night.isoformat()] = ranks[REAL[-1].isoformat()]
    ranks_file.write_text(json.dumps(ranks))


def time_commands(home: Path) -> dict[str, str]:
    """CPU seconds, and wall seconds. The first night is the first to meet the copies."""
    nights = pd.date_range(REAL[-1], periods=3)[1:]
    commands = {f"run {night:%F}": ["run", "bikes", "--as-of", night] for night in nights}
    commands |= {name: [name, "bikes"] for name in ("status", "leaderboard", "predict", "rollback")}
    # As `keep_days` does each night. The copies are a day apart.
    commands["prune a night"] = ["prune", "bikes", "--yes", "--keep-days", NIGHTS + len(REAL) - 1.5]
    costs = {name: measure(home, *NIGHTCAST, *command) for name, command in commands.items()}
    return {name: f"{cost.cpu:.1f} ({cost.wall:.1f})" for name, cost in costs.items()}


def prepare(short: Path, long: Path) -> None:
    for night in REAL:
        measure(short, *NIGHTCAST, "run", "bikes", "--as-of", night)
    shutil.copytree(short, long)
    flow_run = json.loads((long / ".nightcast/jobs/bikes/status.json").read_text())["run_id"]
    fill_mlflow(long / "mlruns/mlflow.db", flow_run)
    fill_prefect(long / ".nightcast/prefect/prefect.db", flow_run)
    fill_files(long)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        homes = {f"{n:,} nights": Path(scratch, str(n)) for n in (len(REAL), NIGHTS + len(REAL))}
        prepare(*homes.values())
        print("CPU seconds (wall seconds)")
        print(pd.DataFrame({name: time_commands(home) for name, home in homes.items()}))
