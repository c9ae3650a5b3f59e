"""Find a job by path or bundled name, and turn its mistakes into one message."""

from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from nightcast.config.job import Job
from nightcast.config.variables import expand_settings
from nightcast.errors import InputError, suggest
from nightcast.workspace import Workspace

JobLike = str | Path | Mapping[str, Any] | Job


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


def load_job(job: JobLike) -> Job:
    if isinstance(job, Job):
        return job
    if isinstance(job, Mapping):
        return _validate(dict(job), "The job").located_in(Path.cwd())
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
    return _validate(document, path.name).located_in(path.parent)


def _validate(document: dict[str, Any], where: str) -> Job:
    try:
        return Job.model_validate(expand_settings(document))
    except ValidationError as error:
        problems = (
            f"{'.'.join(map(str, problem['loc'])) or 'top level'}: "
            + problem["msg"].removeprefix("Value error, ")
            for problem in error.errors()
        )
        raise InputError(f"{where} is wrong at " + "; at ".join(problems)) from None
