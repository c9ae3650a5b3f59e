"""A `Forecaster` on disk: its settings as a job file, or its fit as a folder.

The folder has a manifest, a snapshot of the data, and the fitted models. Those are a pickle, which
only saves time. The other two can always rebuild them.
"""

import json
import logging
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import joblib
import yaml

from nightcast.config.job import Job
from nightcast.config.load import load_job, load_spec
from nightcast.data.snapshot import delete_unused_blocks, load_snapshot, save_snapshot
from nightcast.errors import InputError
from nightcast.files import replacing, write_text
from nightcast.manifest import FILE, Manifest
from nightcast.models.members import HYBRIDS
from nightcast.models.provenance import code_versions

if TYPE_CHECKING:
    from nightcast.forecaster import Forecaster

log = logging.getLogger(__name__)
_FITS = "model.joblib"


def save(forecaster: "Forecaster", folder: Path) -> None:
    """The manifest is written last, so an interrupted save leaves the earlier model."""
    if folder.is_file():
        raise InputError(f"{folder} is a file, and a Forecaster is saved as a folder.")
    manifest = Manifest.of(forecaster.job, forecaster.spec_, forecaster.data_)
    earlier = Manifest.read(folder) if (folder / FILE).exists() else manifest
    save_snapshot(forecaster.data_, manifest.snapshot(folder))
    _write_fits(folder / _FITS, manifest, forecaster)
    write_text(folder / FILE, json.dumps(vars(manifest), indent=2))
    if earlier.fingerprint != manifest.fingerprint:
        earlier.snapshot(folder).unlink(missing_ok=True)
    delete_unused_blocks(manifest.snapshot(folder))


def load(cls: type["Forecaster"], folder: Path, rebuilt: Path | None = None) -> "Forecaster":
    """`rebuilt` is a file in which to keep the fitted models, if they have to be rebuilt."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder that `Forecaster.save` wrote.")
    stored = Manifest.read(folder)
    forecaster, spec = cls.from_job(load_job(stored.job, stored=True)), load_spec(stored.entry)
    if spec.model == "ensemble" and not stored.chooses_members:
        spec = spec.model_copy(update={"params": {"members": list(HYBRIDS), **spec.params}})
    data, _ = load_snapshot(stored.snapshot(folder))
    # A pickle from other versions may load and still predict wrongly, so it is not tried.
    current = replace(stored, versions=code_versions(spec))
    for file in filter(None, [folder / _FITS if current == stored else None, rebuilt]):
        if fits := _read_fits(file, current):
            forecaster.spec_, forecaster.data_, forecaster.fits_ = spec, data, fits
            return forecaster
    cause = "is damaged" if current == stored else "is from other versions of the code"
    log.warning("%s %s, so %s is fitted again on its stored data", folder / _FITS, cause, spec.name)
    forecaster.refit(spec, data)
    if rebuilt:
        with suppress(OSError):
            _write_fits(rebuilt, current, forecaster)
    return forecaster


def write_job(job: Job, path: Path, source: str | Path | Mapping[str, str] | None) -> None:
    """Its files' paths become relative to `path`, as `source` already is."""
    document = job.document()
    data = document["data"]
    if any(not join.get("source") for join in data.get("join", ())):
        raise InputError("A job file cannot hold a data frame. Give each join a file's path.")
    others = [(join, "source") for join in data.get("join", ())]
    others += [(destination, "path") for destination in document.get("publish", ())]
    others += [(document.get("forecast", {}), "overrides")]
    for entry, key in [(data, "source"), (data, "future"), *others]:
        if isinstance(file := entry.get(key), str) and "://" not in file and "${" not in file:
            entry[key] = os.path.relpath(job.folder / file, path.resolve().parent)
    if source is not None:
        data["source"] = dict(source) if isinstance(source, Mapping) else str(source)
    if not data.get("source"):
        raise InputError("A job file needs a source: pass `source=`, such as 'sales.csv'.")
    write_text(path, yaml.safe_dump(document, sort_keys=False, allow_unicode=True))


def _write_fits(file: Path, manifest: Manifest, forecaster: "Forecaster") -> None:
    with replacing(file) as temporary:
        joblib.dump((vars(manifest), forecaster.fits_), temporary, compress=1)


def _read_fits(file: Path, manifest: Manifest) -> Any:
    try:
        made_from, fits = joblib.load(file)
    except Exception:  # Absent or damaged: either way it is rebuilt.
        return None
    return fits if made_from == vars(manifest) else None
