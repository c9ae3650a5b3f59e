"""The JSON Schema of job files and the reference of their keys, both made from the models."""

import json
from collections.abc import Iterator
from typing import Any

from nightcast.config.job import Job

Schema = dict[str, Any]

_PREFACE = """\
# Configuration

A job is a YAML file. Only `name`, `data.source` and `data.target` are needed, and an unknown key
is an error. Paths are relative to the job file. `${VAR}` reads the environment.
`nightcast init` writes a first job: see [data](data.md).

For completion in an editor, run `nightcast schema > job.schema.json` and start the job file with:

```yaml
# yaml-language-server: $schema=job.schema.json
```

This page and `conf/job.schema.json` are made from the models in `src/nightcast/config/` by
`make reference`.
"""


def schema() -> Schema:
    document = Job.model_json_schema()
    # An entry completes itself: it may be a bare name, or lack either `name` or `model`.
    spec = document["$defs"]["ModelSpec"]
    spec["anyOf"] = [{"required": [key]} for key in spec.pop("required")]
    spec["type"] = ["object", "string"]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **document}


def schema_text() -> str:
    return json.dumps(schema(), indent=2, ensure_ascii=False) + "\n"


def reference_text() -> str:
    document = schema()
    return "\n".join([_PREFACE, *_sections(document, "", document["$defs"], set())])


def _sections(section: Schema, path: str, models: Schema, shown: set[str]) -> Iterator[str]:
    keys = section["properties"]
    required = section.get("required", ())
    rows = (
        f"| `{key}` | {_kind(field, models)} | {_default(field, key in required)} "
        f"| {' '.join(field.get('description', '').split()).replace('|', '&#124;')} |\n"
        for key, field in keys.items()
    )
    title = f"`{path}`" if path else "Top level"
    yield f"## {title}\n\n| Key | Value | Default | Meaning |\n|---|---|---|---|\n{''.join(rows)}"
    for key, field in keys.items():
        for name in _references(field):
            if name not in shown and "properties" in models[name]:
                shown.add(name)
                each = "[]" if "items" in field else ".*" if "additionalProperties" in field else ""
                inner = f"{path}.{key}{each}".lstrip(".")
                yield from _sections(models[name], inner, models, shown)


def _options(field: Schema) -> list[Schema]:
    return list(field.get("anyOf") or field.get("oneOf") or [])


def _references(field: Schema) -> Iterator[str]:
    if "$ref" in field:
        yield field["$ref"].rpartition("/")[2]
    contents = [field.get(key) for key in ("items", "additionalProperties")]
    for inner in [*_options(field), *(part for part in contents if isinstance(part, dict))]:
        yield from _references(inner)


def _kind(field: Schema, models: Schema) -> str:
    if options := _options(field):
        return " or ".join(_kind(o, models) for o in options if o.get("type") != "null")
    if "$ref" in field:
        model = models[next(_references(field))]
        return "section" if "properties" in model else _kind(model, models)
    if "enum" in field or "const" in field:
        return ", ".join(f"`{value}`" for value in field.get("enum", [field.get("const")]))
    if "items" in field:
        return f"list of {_kind(field['items'], models)}"
    names = {"string": "text", "object": "mapping", "array": "list"}
    return str(names.get(field.get("type", "any"), field.get("type", "any")))


def _default(field: Schema, required: bool) -> str:
    value = field.get("default")
    if required:
        return "required"
    return "" if value in (None, [], "") or isinstance(value, dict) else f"`{json.dumps(value)}`"
