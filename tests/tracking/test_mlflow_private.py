"""Its other functions are exercised by the tests of the database, of `prune` and of `up`."""

import re
from pathlib import Path

import nightcast
from nightcast.tracking import mlflow_private
from nightcast.tracking.database import database_file
from nightcast.tracking.sqlite_files import schema_revision

PRIVATE = re.compile(r"mlflow\.(store|server|utils)\b|from mlflow\S* import _|client\._|\b_MLFLOW_")


def test_a_new_database_has_the_latest_schema(workspace):
    assert schema_revision(database_file(workspace)) == mlflow_private.latest_schema_revision()


def test_no_other_module_uses_the_private_api():
    modules = Path(nightcast.__file__).parent.glob("*/**/*.py")
    users = [file.name for file in modules if PRIVATE.search(file.read_text(encoding="utf-8"))]
    assert users == ["mlflow_private.py"]
