"""Issue past forecasts again, one task each."""

import logging
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from nightcast.backfill import Backfill
from nightcast.config.model import ModelSpec
from nightcast.files import write_csv
from nightcast.forecaster import Forecaster
from nightcast.tasks.stage import stage
from nightcast.workspace.state import JobState

log = logging.getLogger(__name__)


@stage
def read_history(
    state: JobState, frame: pd.DataFrame | None, first: str, last: str
) -> tuple[Backfill, list[pd.Timestamp]]:
    backfill = Backfill.of(Forecaster.from_job(state.job), frame, state.remembered)
    return backfill, backfill.issue_times(first, last)


@stage
def choose_model(
    state: JobState, backfill: Backfill, first: pd.Timestamp, only: Sequence[str]
) -> ModelSpec:
    """The champion's model, or else the best at the first issue."""
    spec = state.champion.spec if state.champion and not only else backfill.best_model(first, only)
    log.info("Backfilling with %s", spec.name)
    return spec


@stage
def issue_again(backfill: Backfill, spec: ModelSpec, issued: pd.Timestamp) -> pd.DataFrame:
    rows = backfill.forecast(spec, issued)
    log.info("  %s done", f"{issued:%Y-%m-%d %H:%M}")
    return rows


@stage
def collect(issues: Sequence[pd.DataFrame], out: str) -> pd.DataFrame:
    rows = pd.concat(issues, ignore_index=True)
    if out:
        write_csv(rows, Path(out))
    return rows
