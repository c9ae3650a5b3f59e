"""`nightcast up`, from its start to its stop. The tests share one, and run in order."""

import re
import socket
import stat
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from subprocess import Popen

import httpx
import pytest
from mlflow import MlflowClient, MlflowException
from playwright.sync_api import expect

from browser import browser  # noqa: F401
from nightcast.files import write_text
from nightcast.servers.child import free_port
from nightcast.tracking.database import back_up, database_file, repair
from nightcast.workspace import Workspace
from rides import command, eventually, processes_of, start, write_job

PATIENCE = 120_000


@dataclass
class Up:
    home: Path
    job: Path
    process: Popen
    prefect: str
    leaderboard: str

    @property
    def password(self):
        return (self.home / ".nightcast/password").read_text().strip()

    @property
    def login(self):
        return dict(zip(("username", "password"), self.password.split(":"), strict=True))

    @property
    def mlflow(self):
        return self.leaderboard.partition("/#")[0]

    def post(self, path, body, headers=(), password=True):
        auth = tuple(self.password.split(":"))

        def attempt():
            """Like Prefect's own clients, it asks again when SQLite is busy."""
            issued = httpx.get(f"{self.prefect}/api/csrf-token?client=test", auth=auth, timeout=60)
            csrf = {
                "Prefect-Csrf-Token": issued.json().get("token", ""),
                "Prefect-Csrf-Client": "test",
            }
            sent = {
                "json": body,
                "headers": csrf | dict(headers),
                "auth": auth if password else None,
            }
            answer = httpx.post(f"{self.prefect}/api{path}", **sent, timeout=60)
            return 503 not in (issued.status_code, answer.status_code) and answer

        return eventually(attempt)

    def completed(self, job):
        wanted = {"tags": {"all_": [f"job:{job}"]}, "state": {"type": {"any_": ["COMPLETED"]}}}
        return self.post("/flow_runs/filter", {"flow_runs": wanted}).json()


@pytest.fixture(scope="module")
def up(tmp_path_factory):
    folder = tmp_path_factory.mktemp("up")
    home, job = folder / "parent" / "a%20b? #c", write_job(folder / "rides", schedule=None)
    soon = datetime.now(UTC) + timedelta(minutes=2)
    timed = {"name": "timed", "schedule": f"{soon.minute} * * * *", "data": {"timezone": "UTC"}}
    late = write_job(folder / "late", name="late", schedule=f"{soon.minute} 0 1 1 *")
    status = Workspace(home).state("late") / "status.json"
    write_text(status, '{"last_retrain": "2020-06-01T00:00+00:00"}')
    ports = ["--prefect-port", free_port(), "--mlflow-port", free_port()]
    process = start(home, "up", job, late, write_job(folder / "timed", **timed), *ports)
    log = home.with_suffix(".log")
    try:
        eventually(lambda: "Running until" in log.read_text() or process.poll() is not None)
        links = re.findall(r"http://\S+", log.read_text())
        assert links, log.read_text()
        yield Up(home, job, process, links[0].removesuffix("/v2/deployments"), links[1])
    finally:
        process.kill()
        process.wait()


@pytest.fixture
def client(up, monkeypatch):
    for part, value in up.login.items():
        monkeypatch.setenv(f"MLFLOW_TRACKING_{part.upper()}", value)
    return MlflowClient(up.mlflow, up.mlflow)


def test_a_foreign_origin_or_host_or_no_password_cannot_create_a_deployment(up):
    body = {"name": "new", "flow_id": up.post("/flows/", {"name": "other"}).json()["id"]}
    assert up.post("/deployments/", body, {"Origin": "http://example.com"}).status_code == 403
    assert up.post("/deployments/", body, {"Host": "example.com"}).status_code == 400
    assert up.post("/deployments/", body, password=False).status_code == 401
    assert up.post("/deployments/", body, {"Prefect-Csrf-Token": "wrong"}).status_code == 403
    assert up.post("/deployments/", body).status_code == 201
    assert stat.S_IMODE((up.home / ".nightcast/password").stat().st_mode) == 0o600


def test_mlflow_needs_the_password_and_its_own_origin(up, client, monkeypatch):
    client.create_registered_model("with the password")
    url, auth = f"{up.mlflow}/api/2.0/mlflow/registered-models/search", tuple(up.login.values())
    assert httpx.get(url).status_code == 401
    assert httpx.get(url, auth=auth, headers={"Origin": up.prefect}).status_code == 403
    assert httpx.get(url, auth=auth, headers={"Host": "example.com"}).status_code == 400
    monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", "wrong")
    with pytest.raises(MlflowException, match="401"):
        client.delete_registered_model("with the password")


def test_the_password_is_in_no_command_line_or_log(up):
    logs = [up.home.with_suffix(".log"), *(up.home / ".nightcast/logs").glob("*.log")]
    shown = [p.info["cmdline"] for p in processes_of(up.home)] + [log.read_text() for log in logs]
    assert up.login["password"] not in str(shown)


def test_it_listens_on_loopback_only(up):
    sockets = [
        c for p in processes_of(up.home) for c in p.net_connections() if c.status == "LISTEN"
    ]
    assert {listening.laddr.ip for listening in sockets} == {"127.0.0.1"}


def test_a_second_up_and_a_taken_port_get_a_message(up, home):
    assert "already running" in command(up.home, "up", up.job, status=1).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = command(home, "up", "--prefect-port", taken.getsockname()[1], status=1)
    assert "--prefect-port" in done.stderr


def test_a_schedule_that_prefect_refuses_stops_it_before_anything_starts(tmp_path, home):
    done = command(home, "up", write_job(tmp_path, schedule="0 2 LW * *"), status=2)
    assert "`schedule` of rides" in done.stderr
    assert not (home / ".nightcast/logs").exists()


def test_a_retrain_from_the_dashboard_is_ranked_in_mlflow(up, browser, client):  # noqa: F811
    page = browser.new_page(
        viewport={"width": 1500, "height": 900}, http_credentials=up.login | {"origin": up.mlflow}
    )
    page.set_default_timeout(PATIENCE)
    page.route(lambda url: not url.startswith("http://127.0.0.1"), lambda route: route.abort())
    page.goto(f"{up.prefect}/v2/deployments")
    page.locator("input").fill(up.password)
    page.keyboard.press("Enter")
    page.get_by_placeholder("Search deployments").fill("rides")
    row = page.get_by_role("row").filter(has_text="retrain").filter(has_text="job:rides")
    row.get_by_role("link", name="rides", exact=True).click()
    page.get_by_role("button", name="Run", exact=True).click()
    page.get_by_role("menuitem", name="Quick run").click()
    eventually(lambda: page.wait_for_timeout(500) or up.completed("rides"))

    page.goto(up.leaderboard)

    def column(name):
        return page.locator(f'.ag-cell[col-id="{name}"]')

    expect(column("attributes.`Run Name`")).to_contain_text(["linear", "naive"], timeout=PATIENCE)
    experiment = client.get_experiment_by_name("rides").experiment_id
    runs = client.search_runs([experiment], "tags.kind = 'model'", order_by=["metrics.mae"])
    for metric in ("mae", "rmse", "r2"):
        cells = column(f"metrics.`{metric}`")
        expect(cells.first).to_be_in_viewport(timeout=PATIENCE)
        shown = [float(text) for text in cells.all_inner_texts()]
        assert shown == pytest.approx([run.data.metrics[metric] for run in runs])
    page.close()
    where = {"run_uuid": runs[0].info.run_id, "path": "backtest.csv"}
    rows = httpx.get(f"{up.mlflow}/get-artifact", params=where, auth=tuple(up.login.values()))
    assert "forecast" in rows.raise_for_status().text


def test_run_uses_the_servers_that_are_up(up):
    done = command(up.home, "run", up.job)
    assert up.leaderboard in done.stdout
    assert [run["deployment_id"] for run in up.completed("rides")].count(None) == 1


def test_a_cron_schedule_fires(up):
    [run] = eventually(lambda: up.completed("timed"), seconds=300)
    assert run["auto_scheduled"]
    assert (up.home / "forecasts/timed/latest.csv").exists()


def test_a_dead_child_is_restarted_and_years_of_downtime_get_one_catch_up(up):
    def runners():
        found = processes_of(up.home)
        return {p for p in found if p.info["cmdline"][1:3] == ["-m", "nightcast.flows.runner"]}

    eventually(lambda: up.completed("late"))
    [runner] = runners()
    runner.kill()
    log = up.home / ".nightcast/logs/runner.log"
    eventually(lambda: log.read_text().count("Serving deployments") == 2)
    assert runner not in runners()
    caught_up = up.post("/flow_runs/filter", {"flow_runs": {"name": {"any_": ["catch-up"]}}})
    assert [run["tags"] for run in caught_up.json()] == [["job:late"]]


def test_mlflow_serves_and_writes_a_database_that_was_restored(up, client):
    back_up(workspace := Workspace(up.home))
    database_file(workspace).unlink()
    assert "restored" in repair(workspace)
    client.create_experiment("after the repair")
    assert client.get_experiment_by_name("rides")
    assert b"after the repair" in database_file(workspace).read_bytes()


def test_damaged_server_files_are_replaced_while_it_runs(up):
    private, before = up.home / ".nightcast", up.password
    for name in ("password", "dashboards.json"):
        (private / name).write_bytes(b"")
    for file in private.glob("prefect/prefect.db*"):
        with file.open("rb+") as opened:
            opened.write(b"\xff" * file.stat().st_size)
    eventually(lambda: (private / "logs/runner.log").read_text().count("Serving deployments") == 3)
    assert up.password == before
    kept = {file.name for file in (private / "damaged").rglob("*")}
    assert kept >= {"password", "dashboards.json", "prefect.db"}
    assert len(up.post("/deployments/filter", {}).json()) >= 3
    assert up.leaderboard in command(up.home, "run", up.job).stdout


def test_stopping_leaves_no_process(up):
    up.process.terminate()
    assert up.process.wait(90) == 0
    eventually(lambda: not processes_of(up.home), seconds=5)
    assert [path for path in up.home.parent.iterdir() if path.suffix != ".log"] == [up.home]
