"""What a stored version was made from, free of secrets."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nightcast.config.job import Job
from nightcast.config.model import ModelSpec
from nightcast.config.variables import public
from nightcast.provenance import code_versions


@dataclass(frozen=True)
class Manifest:
    job: dict[str, Any]
    spec: dict[str, Any]
    fingerprint: str
    versions: dict[str, str]

    @classmethod
    def of(cls, job: Job, spec: ModelSpec, fingerprint: str) -> "Manifest":
        recipe = spec.model_dump(mode="json", exclude_unset=True)
        return cls(public_document(job), recipe, fingerprint, code_versions())

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        return cls(**json.loads((folder / "manifest.json").read_bytes()))


def public_document(job: Job) -> dict[str, Any]:
    """The job without notification URLs or credentials, even where they were written in plain."""
    document = job.document()
    document.pop("notify", None)
    for key in document["data"].keys() & {"source", "future"}:
        holder, name = document["data"], key
        if isinstance(holder[key], dict):
            holder, name = holder[key], "url"
        if "://" in (holder[name] or ""):
            holder[name] = public(holder[name])
    return document
