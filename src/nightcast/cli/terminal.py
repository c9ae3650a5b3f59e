"""What the terminal shows: progress on stderr, tables on stdout."""

import logging
import os
import sys
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

_COLUMNS = {
    "mae": ("MAE", None),
    "rmse": ("RMSE", None),
    "r2": ("R²", "{:.3f}"),
    "mase": ("MASE", "{:.3f}"),
    "skill": ("Skill", "{:.0%}"),
    "coverage": ("Coverage", "{:.0%}"),
    "cpu_seconds": ("CPU s", "{:.1f}"),
}


def show_progress(verbose: bool = False) -> None:
    """Send nightcast's own log to stderr. Call it before Prefect or MLflow is imported."""
    logger = logging.getLogger("nightcast")
    logger.setLevel(logging.INFO)
    logger.addHandler(logging.StreamHandler(sys.stderr))
    logger.propagate = False
    if not verbose:
        warnings.simplefilter("ignore")
        os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "ERROR")
        os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")


def print_leaderboard(
    title: str, metric: str, scores: Sequence[Mapping[str, Any]], champion: str | None = None
) -> None:
    """`scores` are as `evaluation.records` gives them."""
    columns = _COLUMNS if metric in _COLUMNS else {metric: (metric.upper(), None)} | _COLUMNS
    table = Table("#", "Model", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading, _ in columns.values():
        table.add_column(heading, justify="right")
    for rank, row in enumerate(scores, start=1):
        name = row["model"] + (f" ({row['optimistic']})" if row.get("optimistic") else "")
        cells = [number(row.get(key), style) for key, (_, style) in columns.items()]
        if row.get("error"):
            table.add_row("", name, "failed", style="red")
        elif row["model"] == champion:
            table.add_row(str(rank), f"{name} *", *cells, style="bold")
        else:
            table.add_row(str(rank), name, *cells)
    # A narrow or absent terminal must not cut names and numbers short.
    console = Console(markup=False, emoji=False, highlight=False, width=200)
    console.print(title, table, sep="\n", soft_wrap=True)
    for row in scores:
        if row.get("error"):
            console.print(f"{row['model']} failed: {row['error']}", soft_wrap=True)
        for warning in row.get("warnings", ()):
            console.print(f"{row['model']}: {warning}", soft_wrap=True)


def number(value: float | None, style: str | None = None) -> str:
    if value is None:
        return "–"
    return (style or ("{:,.0f}" if abs(value) >= 1000 else "{:#.4g}")).format(value)
