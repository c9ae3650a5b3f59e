"""What a job's earlier runs left in the workspace, read once at the start of a command."""

import logging
from dataclasses import asdict, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from nightcast.config.job import Job
from nightcast.config.load import load_job
from nightcast.data.panel import Panel
from nightcast.data.remembered import RememberedValues
from nightcast.data.snapshot import delete_unused_blocks, load_snapshot, save_snapshot
from nightcast.data.summary import Summary
from nightcast.data.table import Table
from nightcast.errors import DamagedFileError
from nightcast.monitoring.gate import Gate, GoodData
from nightcast.run_result import Alert, RunResult
from nightcast.tracking.registry import ChampionVersion, Registry
from nightcast.workspace.forecasts import PublishedForecasts
from nightcast.workspace.paths import Workspace
from nightcast.workspace.records import JobRecords

log = logging.getLogger(__name__)


class JobState:
    def __init__(self, workspace: Workspace, job: Job) -> None:
        self.workspace, self.job, self.started = workspace, job, datetime.now().astimezone()
        self.records = JobRecords(workspace, job.name)
        self.registry = Registry(workspace, job.name)
        self.forecasts = PublishedForecasts(workspace, job.name)
        self.remembered = RememberedValues(workspace, job.name)
        self.good_data_file = workspace.state(job.name) / "trusted.npz"
        self.alerts: list[Alert] = []
        """About what was found damaged."""
        self.last_result = self.records.last_result()
        self.champion = self._champion()
        for record in ("ranks", "logged", "leaderboard", "tuned"):
            self.records.read(record)  # So that tonight's alerts name any that is damaged.

    def gate(self, as_of: str | None = None, accept: bool = False) -> Gate:
        last, published = self._last_good_data(), self.forecasts.origin()
        return Gate(self.job, last, published, as_of, accept, self.remembered)

    def save_good_data(self, good: GoodData, path: Path) -> None:
        """`path` is beside the last good data, whose blocks stay until the next night.

        This command, and any that only reads, may still be using them after the commit.
        """
        delete_unused_blocks(self.good_data_file)
        notes = {name: value for name, value in vars(good).items() if name != "data"}
        notes |= {"summary": asdict(good.summary), "meaning": _data_settings(self.job)}
        save_snapshot(good.data, path, notes)

    def ranks_with(self, night: str, result: RunResult) -> dict[str, dict[str, float | None]]:
        """Each night's scores, best first, with that result's added."""
        board = result.leaderboard and (result.leaderboard.sample or result.leaderboard)
        scores = {r.name: r.metrics.get(board.metric) for r in board.promotable} if board else {}
        return self.records.read("ranks") | {night: scores}

    def damage(self) -> tuple[list[Alert], str]:
        """An alert for each file set aside since the last, and the new `damage_reported`."""
        reported = self.last_result.damage_reported
        folders = sorted(f for f in self.workspace.damaged.glob("*/") if f.name > reported)
        alerts = [
            Alert("damaged", f"{file.relative_to(folder)} was damaged, and is now in {folder}.")
            for folder in folders
            for file in folder.rglob("*")
            if file.is_file() and self._concerns_job(file.relative_to(folder))
        ]
        return [*self.alerts, *alerts], folders[-1].name if folders else reported

    def _concerns_job(self, file: Path) -> bool:
        """`repair` describes MLflow's database itself, unless an earlier command repaired it."""
        if file.parts[0] == "mlruns":
            return not any("mlflow.db" in alert.message for alert in self.alerts)
        return not {"jobs", "forecasts"} & set(file.parts) or self.job.name in file.parts

    def _champion(self) -> ChampionVersion | None:
        if repaired := self.registry.repair():
            self.alerts.append(Alert("damaged", repaired))
        version = self.registry.champion()
        try:
            return version if version and version.manifest else None
        except DamagedFileError as error:
            self.alerts.append(Alert("damaged", f"The champion is lost: {error}"))
            return None

    def _last_good_data(self) -> GoodData | None:
        """None also when the job now reads its data another way, which no comparison can judge."""
        try:
            data, notes = load_snapshot(self.good_data_file)
        except DamagedFileError as error:
            for file in {error.file, self.good_data_file}:
                if file.exists():
                    self.workspace.set_aside(file)
            return self._champions_data()
        if not _is_comparable(notes["meaning"], _data_settings(self.job)):
            return None
        summary = TypeAdapter(Summary).validate_python(notes["summary"])
        good = GoodData(data, summary, notes["seen"], tuple(notes["late"]))
        return replace(good, restored=notes.get("restored", {}), future=notes.get("future"))

    def _champions_data(self) -> GoodData | None:
        """The champion was fitted on data that passed the gate, so its snapshot can stand in."""
        if not (self.champion and self._reads_like(self.champion)):
            return None
        try:
            data, _ = load_snapshot(self.champion.snapshot)
        except DamagedFileError:
            return None
        seen = np.datetime64(int(self.champion.snapshot.stat().st_mtime), "s")
        return GoodData(data, _summary_of(data), str(seen))

    def _reads_like(self, version: ChampionVersion) -> bool:
        """Whether the job reads its data as it did for that version."""
        stored = _data_settings(load_job(version.manifest.job, stored=True))
        return _is_comparable(stored, _data_settings(self.job))


def _summary_of(data: Panel | Table) -> Summary:
    rows, notes = int(np.sum(~np.isnan(data.target))), ("Restored from the champion's snapshot.",)
    if isinstance(data, Table):
        return Summary(rows, 1, None, None, None, (), notes)
    start, end = (
        data.format_time(t).replace(" ", "T") for t in (data.times.min(), data.last_actual)
    )
    return Summary(rows, len(data.series), data.frequency, start, end, (), notes)


def _data_settings(job: Job) -> dict[str, Any]:
    issue = job.forecast.model_dump(include={"issue_at", "start"}, exclude_none=True)
    return {**job.public_document()["data"], "horizon": job.forecast.horizon, **issue}


def _is_comparable(earlier: dict[str, Any], later: dict[str, Any]) -> bool:
    """A new exclusion only hides actuals. One that is lifted shows some that were never judged."""
    kept = all(entry in later.get("exclude", ()) for entry in earlier.get("exclude", ()))
    return kept and _comparable(earlier) == _comparable(later)


def _comparable(settings: dict[str, Any]) -> dict[str, Any]:
    """Without the keys that leave the actuals as they are."""
    elsewhere = (
        "source",
        "future",
        "join",
        "exclude",
        "sha256",
        "static",
        "like",
        "kind",
        "bounds",
    )
    return {key: value for key, value in settings.items() if key not in elsewhere}
