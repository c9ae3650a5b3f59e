"""The champion in MLflow's registry: `models:/<job>@champion`."""

import shutil
import sqlite3
import tempfile
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from nightcast.config.load import load_spec
from nightcast.config.model import ModelSpec
from nightcast.errors import InputError
from nightcast.manifest import Manifest
from nightcast.tracking.database import (
    database_file,
    follow_move,
    is_own,
    local_path,
    open_client,
    repair,
)
from nightcast.tracking.paging import all_pages
from nightcast.workspace import Workspace

if TYPE_CHECKING:
    from mlflow import MlflowClient

    from nightcast.forecaster import Forecaster

ALIAS = "champion"
_HELD = "held"
_FLOW_RUN = "flow_run"
_CHAMPION = """
    select v.version, v.source, v.description, exists(
        select 1 from registered_model_tags t where t.name = v.name and t.key = ?)
    from registered_model_aliases a join model_versions v using (name, version)
    where a.name = ? and a.alias = ?"""


@dataclass(frozen=True)
class ChampionVersion:
    number: str
    folder: Path
    """What `Forecaster.save` wrote, on this machine."""
    reason: str
    held: bool = False

    @cached_property
    def manifest(self) -> Manifest:
        return Manifest.read(self.folder)

    @property
    def name(self) -> str:
        return str(self.manifest.entry["name"])

    @property
    def spec(self) -> ModelSpec:
        return load_spec(self.manifest.entry)

    @property
    def snapshot(self) -> Path:
        return self.manifest.snapshot(self.folder)


class Registry:
    def __init__(self, workspace: Workspace, job: str) -> None:
        self.workspace, self.job = workspace, job

    def repair(self) -> str | None:
        return repair(self.workspace)

    def champion(self) -> ChampionVersion | None:
        """Read straight from SQLite where it can be: importing MLflow would double `predict`."""
        if not is_own(self.workspace):
            return self._external_champion()
        if not (file := database_file(self.workspace)).exists():
            return None
        follow_move(self.workspace)
        with closing(sqlite3.connect(file, timeout=60)) as database:
            found = database.execute(_CHAMPION, (_HELD, self.job, ALIAS)).fetchone()
        if found is None:
            return None
        number, source, reason, held = found
        return ChampionVersion(str(number), self._fetch(source), reason or "", bool(held))

    def champion_number(self) -> str | None:
        return version.number if (version := self.champion()) else None

    def require_champion(self) -> ChampionVersion:
        if version := self.champion():
            return version
        raise InputError(
            f"{self.job} has no champion in {self.workspace.root} yet. `nightcast run` makes one."
        )

    def earlier_version(self, to: int | None) -> ChampionVersion:
        """That version, or else the one before the champion."""
        current = int(self.require_champion().number)
        every = all_pages(self._client.search_model_versions, self._named)
        versions = {int(v.version): v for v in every}
        number = to or max((n for n in versions if n < current), default=None)
        if number not in versions:
            wanted = f"version {to}" if to else f"version before {current}"
            stored = ", ".join(map(str, sorted(versions)[-10:]))
            raise InputError(f"{self.job} has no {wanted}. The latest are: {stored}.")
        found = versions[number]
        return ChampionVersion(str(number), self._fetch(str(found.source)), found.description or "")

    def load(self, version: ChampionVersion) -> "Forecaster":
        from nightcast.forecaster import Forecaster
        from nightcast.saving import load

        rebuilt = self.workspace.cache / self.job / "rebuilt" / f"{version.number}.joblib"
        return load(Forecaster, version.folder, rebuilt)

    def register(self, forecaster: "Forecaster", run_id: str, reason: str, flow_run: str) -> str:
        """Store it in that MLflow run as a new version, without the alias. Returns its number."""
        from nightcast.data.blocks import FOLDER
        from nightcast.data.digest_files import link_equal_files
        from nightcast.tracking.pyfunc import save_model

        with tempfile.TemporaryDirectory() as scratch:
            save_model(forecaster, Path(scratch, "model"))
            self._client.log_artifacts(run_id, str(Path(scratch, "model")), "model")
        if not self._client.search_registered_models(self._named):
            description = forecaster.job.public_document().get("description")
            self._client.create_registered_model(self.job, description=description)
        source = f"{self._client.get_run(run_id).info.artifact_uri}/model"
        if local_path(source) and (champion := self.champion()):
            link_equal_files(self._fetch(source) / FOLDER, champion.folder / FOLDER)
        tags = {"model": forecaster.spec_.document()["name"], _FLOW_RUN: flow_run}
        version = self._client.create_model_version(self.job, source, run_id, tags, None, reason)
        return str(version.version)

    def delete_unpromoted(self, flow_run: str) -> None:
        """What a run registered before it failed, so that no rollback can reach it."""
        made_by = f"{self._named} and tags.{_FLOW_RUN} = '{flow_run}'"
        for version in self._client.search_model_versions(made_by):
            if str(version.version) != self.champion_number():
                self._client.delete_model_version(self.job, version.version)

    def alias_mover(self, version: str | None) -> Callable[[], None]:
        """With the connection open, so that the call itself is one short write."""
        if version is None:
            return lambda: None
        return partial(self._client.set_registered_model_alias, self.job, ALIAS, version)

    def hold(self) -> None:
        self._client.set_registered_model_tag(self.job, _HELD, "by a rollback")

    def release(self) -> ChampionVersion:
        if (version := self.require_champion()).held:
            self._client.delete_registered_model_tag(self.job, _HELD)
        return version

    @cached_property
    def _client(self) -> "MlflowClient":
        return open_client(self.workspace)

    @property
    def _named(self) -> str:
        return f"name = '{self.job}'"

    def _external_champion(self) -> ChampionVersion | None:
        if not self._client.search_registered_models(self._named):
            return None
        model = self._client.get_registered_model(self.job)
        if ALIAS not in model.aliases:
            return None
        found = self._client.get_model_version(self.job, str(model.aliases[ALIAS]))
        folder, reason = self._fetch(str(found.source)), found.description or ""
        return ChampionVersion(str(found.version), folder, reason, _HELD in model.tags)

    def _fetch(self, source: str) -> Path:
        bundle = f"{source}/artifacts/bundle"
        if path := local_path(bundle):
            return path
        from mlflow.artifacts import download_artifacts

        # A source ends in <run id>/artifacts/model, and never changes.
        folder = self.workspace.cache / self.job / "versions" / source.split("/")[-3]
        if not folder.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch, suppress(shutil.Error):
                shutil.move(download_artifacts(bundle, dst_path=scratch), folder)
        return folder
