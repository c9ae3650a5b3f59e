"""`flush` is exercised by every test that reads a finished run's log or tasks."""

import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from pathlib import Path

import nightcast
from dashboards import PrefectApi
from nightcast.servers.endpoints import password
from nightcast.servers.launchers import prefect_database

PRIVATE = re.compile(r"prefect\S*\._|prefect\.(events\.worker|logging\.handlers|server\.database)")


def test_a_submission_waits_for_another_writer(_prefect_server):
    workspace, url = _prefect_server
    with (
        PrefectApi(url, password(workspace)) as api,
        closing(sqlite3.connect(prefect_database(workspace), timeout=60)) as writer,
        ThreadPoolExecutor(1) as pool,
    ):
        body = {"name": "waiting", "flow_id": api.call("/flows/", {"name": "some"})["id"]}
        path = f"/deployments/{api.call('/deployments/', body)['id']}/create_flow_run"
        headers = api.csrf_headers()
        writer.execute("begin immediate")
        submission = pool.submit(api.post, path, json={}, headers=headers)
        wait([submission], timeout=1)
        writer.commit()
        assert submission.result().status_code == 201


def test_no_other_module_uses_the_private_api():
    package = Path(nightcast.__file__).parent
    modules = [file for folder in package.glob("*/") for file in folder.rglob("*.py")]
    users = [file.name for file in modules if PRIVATE.search(file.read_text(encoding="utf-8"))]
    assert users == ["prefect_private.py"]
