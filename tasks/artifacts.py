"""Tables and links on a run's page in Prefect."""

import html
import re
from collections.abc import Iterable, Mapping

import pandas as pd
from prefect.artifacts import create_markdown_artifact, create_table_artifact

from nightcast.backtesting.result import HEADLINE_METRICS, BacktestResult
from nightcast.partitioned_frame import PartitionedFrame
from nightcast.servers.endpoints import MLFLOW_REDIRECT, is_own_prefect, mlflow_ui
from nightcast.workspace.state import JobState

_MOST_ROWS = 200


def show_table(
    state: JobState, name: str, table: pd.DataFrame | PartitionedFrame, description: str
) -> None:
    """A long table is cut, as Prefect's database keeps every night's."""
    shown = (table.first if isinstance(table, PartitionedFrame) else table).head(_MOST_ROWS)
    if len(shown) < len(table):
        description += f" These are the first {len(shown)} of {len(table):,} rows."
    rows = [
        {html.escape(str(column)): _cell(value) for column, value in row.items()}
        for row in shown.to_dict("records")
    ]
    create_table_artifact(rows, _key(state, name), description)


def show_text(state: JobState, name: str, messages: Iterable[str]) -> None:
    """As an indented block, in which a series' name cannot be read as Markdown."""
    lines = (line for message in messages for line in message.splitlines())
    create_markdown_artifact("".join(f"    {line}\n" for line in lines), _key(state, name))


def show_links(state: JobState, name: str, paths: Mapping[str, str]) -> None:
    """`paths` are in MLflow's UI, by their text. They work whenever `up` runs, on any port."""
    if ui := MLFLOW_REDIRECT if is_own_prefect(state.workspace) else mlflow_ui(state.workspace):
        links = "".join(f"- [{text}]({ui}{path})\n" for text, path in paths.items())
        create_markdown_artifact(links, _key(state, name), f"{'. '.join(paths)}.")


def leaderboard_table(leaderboard: BacktestResult, champion: str | None) -> pd.DataFrame:
    def note(row: Mapping[str, object]) -> str:
        notes = [row["model"] == champion and "champion", row["error"] and "failed"]
        notes.append(row.get("scored_on") == "sample" and "on a sample")
        return ", ".join(map(str, filter(None, [*notes, row["optimistic"]])))

    return pd.DataFrame(
        {"rank": row["rank"], "model": row["model"], "note": note(row)}
        | {name: row.get(name) for name in (leaderboard.metric, *HEADLINE_METRICS)}
        for row in leaderboard.records()
    )


def _cell(value: object) -> object:
    if isinstance(value, float):
        return round(value, 1) if abs(value) >= 1e4 else float(f"{value:.5g}")
    return value if value is None or isinstance(value, int) else html.escape(str(value))


def _key(state: JobState, name: str) -> str:
    return re.sub("[^a-z0-9]+", "-", f"{state.job.name}-{name}".lower())
