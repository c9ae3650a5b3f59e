"""What the terminal shows: progress on stderr, tables on stdout."""

import logging
import os
import sys
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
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
    "mean_bias": ("Bias", "{:+.0%}"),
    "coverage": ("Coverage", "{:.0%}"),
    "cpu_seconds": ("CPU s", "{:.1f}"),
}


def show_progress(verbose: bool = False) -> None:
    """Send nightcast's own log to stderr. Call it before Prefect or MLflow is imported."""
    logger = logging.getLogger("nightcast")
    handler = logging.StreamHandler(sys.stderr)
    handler.addFilter(lambda record: not hasattr(record, "is_result"))  # Commands print those.
    logger.addHandler(handler)
    logger.propagate = False
    os.environ.setdefault(
        "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "INFO" if verbose else "CRITICAL"
    )
    if not verbose:
        warnings.simplefilter("ignore")
        logging.raiseExceptions = False
        os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "CRITICAL")


def print_leaderboard(
    title: str, metric: str, scores: Sequence[Mapping[str, Any]], champion: str | None = None
) -> None:
    """`scores` are as `BacktestResult.records` gives them. Each method has a table of its own."""
    # A narrow or absent terminal must not cut names and numbers short.
    console = Console(markup=False, emoji=False, highlight=False, width=250)
    console.print(f"{title}, ranked by {metric.upper()}", style="bold")
    for method in dict.fromkeys(row["method"] for row in scores):
        rows = [row for row in scores if row["method"] == method]
        label = f" Optimistic: {rows[0]['optimistic']}." if rows[0]["optimistic"] else ""
        console.print(f"{method}.{label}\n", _table(metric, rows, champion), sep="\n")
    for row in scores:
        for remark in [f"failed: {row['error']}"] if row["error"] else row["warnings"]:
            console.print(f"{row['model']}: {remark}", soft_wrap=True)


def _table(metric: str, rows: Sequence[Mapping[str, Any]], champion: str | None) -> Table:
    columns = _COLUMNS if metric in _COLUMNS else {metric: (metric.upper(), None)} | _COLUMNS
    table = Table("#", "Model", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading, _ in columns.values():
        table.add_column(heading, justify="right")
    for rank, row in enumerate(rows, start=1):
        cells = [number(row.get(key), style) for key, (_, style) in columns.items()]
        if row["error"]:
            table.add_row("", row["model"], "failed", style="red")
        else:
            is_champion = row["model"] == champion
            name = row["model"] + " (champion)" * is_champion
            table.add_row(str(rank), name, *cells, style="bold" * is_champion)
    return table


def shortened(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def number(value: float | None, style: str | None = None) -> str:
    if value is None:
        return "–"
    return (style or ("{:,.0f}" if abs(value) >= 1000 else "{:#.4g}")).format(value)
