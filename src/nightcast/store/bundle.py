"""A champion as a folder: its recipe and job, a snapshot of its data, and the fitted binary.

The binary is a convenience. The recipe and the snapshot are the record, and can always rebuild it.
"""

import json
import logging
from pathlib import Path

import joblib

from nightcast.config.job import Job
from nightcast.config.model import ModelSpec
from nightcast.data.fingerprint import fingerprint
from nightcast.files import write_text
from nightcast.monitoring.champion import Champion
from nightcast.provenance import code_versions
from nightcast.store.manifest import Manifest
from nightcast.store.snapshot import load_snapshot, save_snapshot

log = logging.getLogger(__name__)


def save_bundle(champion: Champion, folder: Path) -> None:
    manifest = Manifest.of(champion.job, champion.spec, fingerprint(champion.data))
    write_text(folder / "manifest.json", json.dumps(vars(manifest), indent=2))
    save_snapshot(champion.data, folder / f"data-{manifest.fingerprint}.npz")
    joblib.dump(champion.model, folder / "model.joblib", compress=1)


def load_bundle(folder: Path) -> Champion:
    manifest = Manifest.read(folder)
    job, spec = Job.model_validate(manifest.job), ModelSpec.model_validate(manifest.spec)
    data, _ = load_snapshot(folder / f"data-{manifest.fingerprint}.npz")
    # A pickle from other library versions may load and still predict wrongly, so it is not tried.
    problem = "was stored by other versions of the code"
    if manifest.versions == code_versions():
        try:
            return Champion(job, spec, data, joblib.load(folder / "model.joblib"))
        except Exception as error:
            problem = f"no longer loads ({type(error).__name__})"
    log.warning("%s %s, so it is rebuilt from its job and snapshot", spec.name, problem)
    return Champion.rebuild(job, spec, data)
