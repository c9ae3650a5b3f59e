from pathlib import Path

import jsonschema
import pytest
import yaml

from exports import cli, job_for
from nightcast.config.load import bundled_jobs
from nightcast.config.reference import schema
from nightcast.errors import InputError

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("path", "flags"), [("conf/job.schema.json", []), ("docs/configuration.md", ["--markdown"])]
)
def test_the_committed_files_follow_the_models(path, flags):
    assert (ROOT / path).read_text(encoding="utf-8") == cli("schema", *flags), (
        "Run `make reference`."
    )


def test_the_reference_has_every_key_of_every_model():
    text, document = cli("schema", "--markdown"), schema()
    for model in [document, *document["$defs"].values()]:
        for key, field in model.get("properties", {}).items():
            assert f"| `{key}` |" in text
            assert "description" in field or "$ref" in str(field), key


@pytest.mark.parametrize("name", bundled_jobs())
def test_the_schema_accepts_the_bundled_jobs_but_not_a_typo(name):
    document = yaml.safe_load(bundled_jobs()[name].read_bytes())
    jsonschema.validate(document, schema())
    document["data"]["knwon"] = []
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(document, schema())


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"timezone": "Mars/Base"}, "not a time zone"),
        ({"frequency": "often"}, "not a frequency"),
        ({"encoding": "zip"}, "not a text encoding"),
        ({"known": "y"}, "is the target"),
        ({"known": "a", "observed": "a"}, "both known and observed"),
        ({"time": [], "series": "a"}, "needs a `time` column"),
    ],
)
def test_a_wrong_data_section_is_refused(data, message):
    with pytest.raises(InputError, match=message):
        job_for(**data)
