"""What a saved forecaster was made from, free of secrets."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nightcast.config.job import Job
from nightcast.config.model import ModelSpec
from nightcast.errors import DamagedFileError

if TYPE_CHECKING:
    from nightcast.data.panel import Panel
    from nightcast.data.table import Table

FILE = "manifest.json"


@dataclass(frozen=True)
class Manifest:
    job: dict[str, Any]
    entry: dict[str, Any]
    """The model, as an entry of a job's `models`."""
    fingerprint: str
    """Of the data."""
    versions: dict[str, str]
    chooses_members: bool = False
    """Whether a default ensemble chose its members by the data. In 0.1.0 it held the hybrids."""

    @classmethod
    def of(cls, job: Job, spec: ModelSpec, data: "Panel | Table") -> "Manifest":
        # Imported here, so that `status` reads a manifest without NumPy.
        from nightcast.data.fingerprint import fingerprint
        from nightcast.models.provenance import code_versions

        versions = code_versions(spec)
        return cls(job.public_document(), spec.document(), fingerprint(data), versions, True)

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        try:
            return cls(**json.loads((folder / FILE).read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            raise DamagedFileError(folder / FILE) from None

    def snapshot(self, folder: Path) -> Path:
        return folder / f"data-{self.fingerprint}.npz"
