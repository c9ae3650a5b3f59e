"""The champion in MLflow's registry: `models:/<job>@champion`."""

import shutil
import sqlite3
import tempfile
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlparse
from urllib.request import url2pathname

from nightcast.config.model import ModelSpec
from nightcast.errors import InputError
from nightcast.store.manifest import Manifest
from nightcast.tracking.database import database_file, follow_move, is_own, open_client
from nightcast.workspace import Workspace

if TYPE_CHECKING:
    from nightcast.monitoring.champion import Champion

ALIAS = "champion"
_HELD = "held"
_CHAMPION = """
    select v.version, v.source, v.description, exists(
        select 1 from registered_model_tags t where t.name = v.name and t.key = ?)
    from registered_model_aliases a join model_versions v using (name, version)
    where a.name = ? and a.alias = ?"""


@dataclass(frozen=True)
class Version:
    number: str
    folder: Path
    """Its bundle, on this machine."""
    reason: str
    held: bool = False

    @property
    def manifest(self) -> Manifest:
        return Manifest.read(self.folder)

    @property
    def spec(self) -> ModelSpec:
        return ModelSpec.model_validate(self.manifest.spec)

    def load(self) -> "Champion":
        from nightcast.store.bundle import load_bundle

        return load_bundle(self.folder)


class Registry:
    def __init__(self, workspace: Workspace, job: str) -> None:
        self.workspace, self.job = workspace, job

    def champion(self) -> Version | None:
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
        return Version(str(number), self._fetch(source), reason or "", bool(held))

    def require_champion(self) -> Version:
        if version := self.champion():
            return version
        raise InputError(
            f"{self.job} has no champion in {self.workspace.root} yet. `nightcast run` makes one."
        )

    def promote(self, champion: "Champion", run_id: str, reason: str) -> Version:
        """The alias moves last, after the stored model has been reloaded and tried."""
        from nightcast.store.pyfunc import save_model

        client = open_client(self.workspace)
        with tempfile.TemporaryDirectory() as scratch:
            save_model(champion, Path(scratch, "model"))
            client.log_artifacts(run_id, str(Path(scratch, "model")), "model")
        if not client.search_registered_models(f"name = '{self.job}'"):
            client.create_registered_model(self.job, description=champion.job.description)
        source = f"{client.get_run(run_id).info.artifact_uri}/model"
        tags = {"model": champion.spec.name}
        version = client.create_model_version(self.job, source, run_id, tags, description=reason)
        client.set_registered_model_alias(self.job, ALIAS, version.version)
        return Version(str(version.version), self._fetch(source), reason)

    def roll_back(self, to: int | None) -> tuple[Version, "Champion"]:
        """Move the alias to an earlier version, once it has loaded, and hold it there."""
        current, client = int(self.require_champion().number), open_client(self.workspace)
        versions = {int(v.version): v for v in client.search_model_versions(f"name = '{self.job}'")}
        number = to or max((n for n in versions if n < current), default=None)
        if number not in versions:
            wanted = f"version {to}" if to else f"version before {current}"
            stored = ", ".join(map(str, sorted(versions)[-10:]))
            raise InputError(f"{self.job} has no {wanted}. The latest are: {stored}.")
        found = versions[number]
        version = Version(
            str(number), self._fetch(str(found.source)), found.description or "", True
        )
        champion = version.load()
        client.set_registered_model_tag(self.job, _HELD, "by a rollback")
        client.set_registered_model_alias(self.job, ALIAS, version.number)
        return version, champion

    def release(self) -> Version:
        if (version := self.require_champion()).held:
            open_client(self.workspace).delete_registered_model_tag(self.job, _HELD)
        return version

    def _external_champion(self) -> Version | None:
        client = open_client(self.workspace)
        if not client.search_registered_models(f"name = '{self.job}'"):
            return None
        model = client.get_registered_model(self.job)
        if ALIAS not in model.aliases:
            return None
        found = client.get_model_version(self.job, str(model.aliases[ALIAS]))
        folder, reason = self._fetch(str(found.source)), found.description or ""
        return Version(str(found.version), folder, reason, _HELD in model.tags)

    def _fetch(self, source: str) -> Path:
        bundle = f"{source}/artifacts/bundle"
        if urlparse(bundle).scheme in ("", "file"):
            return Path(url2pathname(urlparse(bundle).path))
        from mlflow.artifacts import download_artifacts

        # A source ends in <run id>/artifacts/model, and never changes.
        folder = self.workspace.cache / self.job / "versions" / source.split("/")[-3]
        if not folder.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch, suppress(shutil.Error):
                shutil.move(download_artifacts(bundle, dst_path=scratch), folder)
        return folder
