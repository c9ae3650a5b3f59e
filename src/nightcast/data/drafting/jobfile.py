"""Write an inferred job as a commented YAML file."""

import os
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from nightcast.config.data import Data
from nightcast.data.drafting.infer import InferredJob
from nightcast.io.source import is_url

_LIST_KEYS = ("known", "static", "observed", "categorical")
_COMMENTS = {
    "static": "one value for each series",
    "unpivot": "the dates are column headers",
    "year_end": "when the labels' year ends",
    "observed": "used only through their past",
    "categorical": "codes, not amounts",
    "first_hour": "hours count 1-24",
    "absent": "what a step without a row means: zero or missing",
    "ends": "shared: a series that stops has ended; own: each is forecast from its own end",
}
_COMMENTED_KEYS = {
    "timezone": "America/New_York  # for local hours and clock changes",
    "country": "US  # for public holidays",
}


def job_file(job: InferredJob, folder: Path, sections: Mapping[str, Mapping[str, int]]) -> str:
    """Paths become relative to `folder`. `sections` follow `data`."""
    lines = [
        "# `nightcast check` shows how this job reads its data.",
        f"name: {_flow(job.name)}",
        "data:",
    ]
    for key in filter(job.data.__contains__, Data.model_fields):
        value = job.data[key]
        if key in ("source", "future"):
            value = _relative(value, folder)
        elif isinstance(value, tuple | list):
            value = list(value) if value[1:] or key in _LIST_KEYS else value[0]
        lines.append(
            f"  {key}: {_flow(value)}" + (f"  # {_COMMENTS[key]}" if key in _COMMENTS else "")
        )
    if "time" in job.data:
        lines += [
            f"  # {key}: {example}"
            for key, example in _COMMENTED_KEYS.items()
            if key not in job.data
        ]
    else:
        lines.append("  # Without `time`, this is a plain table, scored by cross-validation.")
    for comment in job.comments:
        lines += textwrap.wrap(comment, 100, initial_indent="  # ", subsequent_indent="  #   ")
    lines += [f"{key}: {_flow(dict(section))}" for key, section in sections.items()]
    return "\n".join(lines) + "\n"


def _flow(value: Any) -> str:
    text = yaml.safe_dump(
        [value], default_flow_style=True, allow_unicode=True, sort_keys=False, width=2**30
    )
    return text.strip()[1:-1]


def _relative(source: str, folder: Path) -> str:
    if is_url(source) or "${" in source:
        return source
    path = Path(source).expanduser()
    if path.is_absolute() and not path.is_relative_to(folder.absolute()):
        return path.as_posix()
    return Path(os.path.relpath(path.parent.resolve() / path.name, folder.resolve())).as_posix()
