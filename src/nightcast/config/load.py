"""Find a job by path or bundled name, and turn its mistakes into one message."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError

from nightcast.config.job import CRON_LINE, Job
from nightcast.config.model import ModelSpec
from nightcast.config.publish import Destination
from nightcast.config.section import StoredSection
from nightcast.config.variables import expand_settings, redact, unset_variables
from nightcast.errors import InputError, suggest
from nightcast.workspace import Workspace

JobLike = str | Path | Mapping[str, Any] | Job
Stored = TypeVar("Stored", bound=StoredSection)

_UNUSED_BY_FORECASTS = ("description", "schedule", "compute", "analysis")
_UNUSED_DATA_KEYS = ("sha256", "member", "sheet")


def bundled_jobs() -> dict[str, Path]:
    folder = Path(str(files("nightcast.conf")))
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def find_job(name: str | Path) -> Path:
    if Path(name).is_file():
        return Path(name).resolve()
    bundled = bundled_jobs()
    if str(name) in bundled:
        return bundled[str(name)]
    raise InputError(
        f"There is no job file or bundled job {str(name)!r}. {suggest(str(name), bundled)}"
    )


def job_name(job: str) -> str:
    """For commands that only read the workspace, the name of a job that has run will do too."""
    has_run = Path(job).name == job and Workspace.current().state(job).is_dir()
    return job if has_run and not Path(job).is_file() else load_job(job).name


def load_job(job: JobLike, *, stored: bool = False) -> Job:
    """`stored` is for a `Job.document()` that is read back to fit or predict.

    Settings that neither needs are then left out where their variable is not set.
    """
    if isinstance(job, Job):
        return job
    if isinstance(job, Mapping):
        document = _without_unset_settings(job) if stored else dict(job)
        document, frames = _without_frames(document)
        return _validate(Job, document, "The job").located_in(Path.cwd(), frames)
    path = find_job(job)
    try:
        document = yaml.safe_load(path.read_bytes())
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"{path.name} cannot be read as YAML: {error}") from None
    if not isinstance(document, dict):
        raise InputError(
            f"{path.name} is not a job file, which has keys such as `name` and `data`. "
            "`nightcast init` writes one from a data file."
        )
    return _validate(Job, document, path.name).located_in(path.parent)


def load_spec(document: Mapping[str, Any] | str) -> ModelSpec:
    """The reverse of `ModelSpec.document()`."""
    written = document if isinstance(document, str) else dict(document)
    return _validate(ModelSpec, written, "The model")


def load_destinations(documents: Sequence[Any]) -> tuple[Destination, ...]:
    """Entries of `publish`, checked as a job's are."""
    job = {"name": "forecast", "data": {"target": "target"}, "publish": list(documents)}
    return _validate(Job, job, "The destination").publish


def _without_frames(document: dict[str, Any]) -> tuple[dict[str, Any], dict[int, Any]]:
    """A data frame as a join's source is kept beside the settings, which are stored as text."""
    data = document.get("data")
    if not (isinstance(data, Mapping) and isinstance(data.get("join"), list | tuple)):
        return document, {}
    joins, frames = list(data["join"]), {}
    for number, join in enumerate(joins):
        if isinstance(join, Mapping) and hasattr(join.get("source"), "columns"):
            frames[number], joins[number] = join["source"], {**join, "source": None}
    return document | {"data": {**data, "join": joins}}, frames


def _without_unset_settings(document: Mapping[str, Any]) -> dict[str, Any]:
    def usable(section: Mapping[str, Any], unused: tuple[str, ...]) -> dict[str, Any]:
        return {k: v for k, v in section.items() if not (k in unused and unset_variables(v))}

    kept = usable(document, _UNUSED_BY_FORECASTS)
    kept["data"] = usable(kept["data"], _UNUSED_DATA_KEYS)
    if "models" in kept:
        kept["models"] = [spec for spec in kept["models"] if not unset_variables(spec)]
    if unset := unset_variables(kept["name"]):
        kept["name"] = unset[0]
    if kept.get("schedule") and not CRON_LINE.fullmatch(expand_settings(kept["schedule"])):
        kept["schedule"] = None  # Versions stored by 0.1.0 may have six fields.
    return kept


def _validate(section: type[Stored], written: Any, where: str) -> Stored:
    try:
        return section.model_validate(expand_settings(written)).written_as(written)
    except ValidationError as error:
        problems = [_describe(problem, written) for problem in error.errors()]
    raise InputError(f"{where} is wrong at " + "; at ".join(problems))


def _describe(problem: Mapping[str, Any], written: Any) -> str:
    for key in problem["loc"]:
        with suppress(LookupError, TypeError):
            written = written if isinstance(written, str) else written[key]
    # Our own validators quote the value; pydantic's do not.
    about = str(written) if problem["type"] == "value_error" else ""
    message = redact(problem["msg"].removeprefix("Value error, "), about)
    return f"{'.'.join(map(str, problem['loc'])) or 'top level'}: {message}"
