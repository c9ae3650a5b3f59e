"""A job's MLflow experiment: one flat run per model per retrain, and the view that ranks them."""

import json
import re
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from mlflow.entities import Metric, Param, Run

from nightcast.backtesting.metrics import HIGHER_IS_BETTER
from nightcast.backtesting.result import BacktestResult
from nightcast.files import link_or_copy, write_csv
from nightcast.partitioned_frame import write_parquet
from nightcast.tracking.database import artifact_root, external_uri, is_own, local_path, open_client
from nightcast.tracking.paging import all_pages
from nightcast.workspace import Workspace

LoggedTable: TypeAlias = pd.DataFrame | Iterator[pd.DataFrame]
"""Whole, or a partition at a time."""
VIEW_TAG = "mlflow.sharedViewState."
_CLASSIC_UI = "workflowType=machine_learning"
_LATEST = "board"
_SHOWN = ("mae", "rmse", "r2")
_LONGEST_CURVE = 500
_LARGEST_CSV = 200_000


class Experiment:
    def __init__(self, workspace: Workspace, job: str) -> None:
        self.client = open_client(workspace)
        self.workspace_id = None if is_own(workspace) else workspace.id
        """Only on a store that other workspaces may share."""
        with workspace.lock("mlflow"):
            found = self.client.get_experiment_by_name(job)
            if found is None:
                # A tracking server chooses where artifacts go; a bare database cannot.
                served = (external_uri() or "").startswith(("http", "databricks"))
                location = None if served else artifact_root(workspace) + job
                tags = {"mlflow.experimentKind": "custom_model_development"}
                self.id: str = self.client.create_experiment(job, location, tags)
                return
        self.id = found.experiment_id
        if found.lifecycle_stage != "active":
            self.client.restore_experiment(self.id)

    def leaderboard_path(self, retrain: str | None = None) -> str:
        """In MLflow's UI: that retrain's runs, or else the latest one's."""
        query = f"{_CLASSIC_UI}&viewStateShareKey={retrain or _LATEST}"
        return f"/#/experiments/{self.id}/runs?{query}"

    def run_path(self, run_id: str, artifact: str = "") -> str:
        path = f"/#/experiments/{self.id}/runs/{run_id}/artifacts/{artifact}".rstrip("/")
        return f"{path}?{_CLASSIC_UI}"

    def show(self, board: BacktestResult, retrain: str, champion_run: str | None) -> None:
        """Make `leaderboard_path` open on that retrain's runs, best first."""
        if champion_run:
            self.client.set_tag(champion_run, "champion", "yes")
        metric, is_optimistic = board.metric, any(r.method.optimistic for r in board.results)
        order = "rank" if board.sample else metric  # Scores on different rows do not compare.
        view = {
            "searchFilter": f"tags.retrain = '{retrain}'",
            "orderByKey": f"metrics.`{order}`",
            "orderByAsc": order not in HIGHER_IS_BETTER,
            "selectedColumns": [
                *(f"metrics.`{name}`" for name in dict.fromkeys([metric, *_SHOWN])),
                "tags.`champion`",
                *["tags.`scoring`"] * is_optimistic,
                *["tags.`scored_on`", f"metrics.`sample_{metric}`"] * bool(board.sample),
            ],
        }
        for key in (retrain, _LATEST):
            self.client.set_experiment_tag(self.id, VIEW_TAG + key, json.dumps(view))

    def ensure_leaderboard(self) -> None:
        """MLflow answers a link to a view that does not exist yet with an error."""
        if VIEW_TAG + _LATEST not in self.client.get_experiment(self.id).tags:
            view = {"searchFilter": "tags.kind = 'model'"}
            self.client.set_experiment_tag(self.id, VIEW_TAG + _LATEST, json.dumps(view))

    def find(self, condition: str) -> list[Run]:
        return list(all_pages(self.client.search_runs, [self.id], condition))

    def close_open_runs(self) -> None:
        """Call it with the job's lock held, when an open run of this workspace's is a dead one."""
        ours = f"tags.workspace = '{self.workspace_id}'" if self.workspace_id else "tags.kind != ''"
        for run in self.find(f"attributes.status = 'RUNNING' and {ours}"):
            self.client.set_terminated(run.info.run_id, "KILLED")

    @contextmanager
    def run(self, name: str, tags: Mapping[str, Any], failed: bool = False) -> Iterator[str]:
        tags = {**tags, "workspace": self.workspace_id}
        present = {key: str(value) for key, value in tags.items() if value is not None}
        run_id = self.client.create_run(self.id, tags=present, run_name=name).info.run_id
        status = "FAILED"
        try:
            yield run_id
            status = "FAILED" if failed else "FINISHED"
        finally:
            self.client.set_terminated(run_id, status)

    def log(
        self,
        run_id: str,
        params: Mapping[str, Any] | None = None,
        metrics: Mapping[str, Any] | None = None,
        first_step: int = 0,
    ) -> None:
        """A metric is a number, or a curve of them by step, of which a long one is thinned."""
        now, points = int(time.time() * 1000), []
        for name, value in (metrics or {}).items():
            curve = np.atleast_1d(np.asarray(value, float))
            steps = np.unique(
                np.linspace(0, len(curve) - 1, min(len(curve), _LONGEST_CURVE)).round()
            )
            points += [
                Metric(_key(name), float(curve[step]), now, first_step + step)
                for step in map(int, steps)
                if np.isfinite(curve[step])
            ]
        settings = [Param(_key(name), str(value)[:6000]) for name, value in (params or {}).items()]
        self.client.log_batch(run_id, points, settings)

    def log_tables(self, run_id: str, tables: Mapping[str, LoggedTable]) -> None:
        """As CSV, which the UI previews, or as Parquet when large or named so."""
        with tempfile.TemporaryDirectory() as scratch:
            for name, table in tables.items():
                file = Path(scratch, _key(re.sub(r"\.(csv|parquet)$", "", name)))
                if not isinstance(table, pd.DataFrame):
                    _write_parquet(table, Path(f"{file}.parquet"))
                elif len(table) > _LARGEST_CSV or name.endswith(".parquet"):
                    _write_parquet(iter([table]), Path(f"{file}.parquet"))
                else:
                    write_csv(table, Path(f"{file}.csv"))
            self.client.log_artifacts(run_id, scratch)

    def log_link(self, run_id: str, file: Path, name: str) -> None:
        """Log a file that never changes. Where the artifacts are local, it is stored only once."""
        if stored := self.local_artifact(run_id, name):
            link_or_copy(file, stored)
            return
        with tempfile.TemporaryDirectory() as scratch:
            link_or_copy(file, Path(scratch, name))
            self.client.log_artifacts(run_id, scratch)

    def local_artifact(self, run_id: str, name: str) -> Path | None:
        """Where that artifact is or would be, unless a server or a cloud store keeps it."""
        folder = local_path(self.client.get_run(run_id).info.artifact_uri)
        return folder / name if folder else None


def _write_parquet(partitions: Iterator[pd.DataFrame], file: Path) -> None:
    """To seven digits, which halves its size."""
    floats = dict.fromkeys((first := next(partitions)).select_dtypes(float), "float32")
    write_parquet(
        (table.astype(floats) for table in chain([first], partitions)),
        file,
        compression="zstd",
        use_dictionary=[name for name in first if name not in floats],
        use_byte_stream_split=[*floats],
    )


def _key(name: str) -> str:
    return re.sub(r"[^\w. -]|\.\.+", "_", name)[:250]
