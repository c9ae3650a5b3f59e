"""`nightcast up`, from its start to its stop. The tests share one, and run in order."""

import json
import socket
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from threading import Event

import httpx
import pandas as pd
import pytest
from mlflow import MlflowClient, MlflowException
from playwright.sync_api import expect

from browser import browser  # noqa: F401
from dashboards import PATIENCE, PrefectApi, answers, running_up
from nightcast.files import write_text
from nightcast.tracking.database import back_up, database_file, repair
from nightcast.workspace import Workspace
from rides import (
    command,
    day,
    eventually,
    invoke,
    processes_of,
    rides,
    visible_versions,
    web_server,
    write_job,
)

YEARLY = f"0 2 1 {(datetime.now().month + 5) % 12 + 1} *"


@dataclass
class Service:
    """A web service that can keep a run waiting, so that a test knows where the run is."""

    body: bytes = b""
    address: str = ""
    posted: list = field(default_factory=list)
    asked: Event = field(default_factory=Event)
    released: Event | None = None

    def answer(self):
        self.asked.set()
        if released := self.released:
            released.wait()
        return 200, self.body

    @contextmanager
    def holding(self):
        self.asked.clear()
        self.released = Event()
        try:
            yield lambda: eventually(self.asked.is_set)
        finally:
            self.released.set()
            self.released = None

    def titles(self, job="rides"):
        titles = (json.loads(body)["title"] for body in self.posted)
        return [title.split(maxsplit=2)[2] for title in titles if title.split()[1] == job]


@dataclass
class Jobs:
    folder: Path
    feed: Service
    hook: Service

    def write(self, name, **settings):
        data = {"timezone": "UTC"}
        if name == "rides":
            data = {"source": f"http://{self.feed.address}/rides.csv"}
        usual = {"data": data, "notify": [f"json://{self.hook.address}"], "schedule": YEARLY}
        return write_job(self.folder / name, **{"name": name} | usual | settings)

    def path(self, name):
        return self.folder / name / "job.yaml"

    def deliver(self, frame):
        self.feed.body = frame.to_csv(index=False).encode()
        self.hook.posted.clear()


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    made = Jobs(tmp_path_factory.mktemp("up"), feed := Service(), hook := Service())
    with (
        web_server(feed.answer) as (feed.address, _),
        web_server(hook.answer) as (hook.address, hook.posted),
    ):
        made.deliver(rides(40))
        yield made


@pytest.fixture(scope="module")
def up(jobs):
    home = jobs.folder / "parent" / "a%20b? #c"
    status = Workspace(home).state("late") / "status.json"
    write_text(status, '{"last_retrain": "2020-06-01T00:00+00:00"}')
    files = jobs.write("rides"), jobs.write("late"), jobs.write("timed", schedule=None)
    with running_up(home, *files) as started:
        yield started


@pytest.fixture(scope="module")
def api(up):
    with PrefectApi(f"{up.prefect}/api", up.password) as client:
        yield client


@pytest.fixture(scope="module")
def page(up, browser):  # noqa: F811
    return up.sign_in(browser)


@pytest.fixture
def status(up, monkeypatch):
    monkeypatch.setenv("NIGHTCAST_HOME", str(up.home))
    return lambda job="rides": json.loads(invoke("status", job, "--json"))


def assert_night(up, version, origin):
    assert set(visible_versions(up.home).values()) == {version}
    assert pd.read_csv(up.home / "forecasts/rides/latest.csv")["origin"][0] == origin.isoformat()


def schedules(api, job):
    found = api.deployment(f"retrain/{job}")["schedules"]
    return [(schedule["schedule"]["cron"], schedule["active"]) for schedule in found]


def column(page, name):
    return page.locator(f'.ag-cell[col-id="{name}"]')


@pytest.fixture
def client(up, monkeypatch):
    for part, value in up.login.items():
        monkeypatch.setenv(f"MLFLOW_TRACKING_{part.upper()}", value)
    return MlflowClient(up.mlflow, up.mlflow)


def test_years_of_downtime_are_announced_once(jobs, up):
    assert eventually(lambda: jobs.hook.titles("late")) == ["has missed a night"]
    assert "scheduled for 202" in jobs.hook.posted[0]


def test_a_schedule_written_in_the_job_file_is_served_without_a_restart(jobs, up, api):
    assert "timed has no schedule" in up.printed
    cron = f"{(datetime.now(UTC) + timedelta(seconds=75)).minute} * * * *"
    jobs.write("timed", schedule=cron)
    eventually(lambda: schedules(api, "timed") == [(cron, True)])


def test_a_foreign_origin_or_host_or_no_password_cannot_create_a_deployment(up, api):
    body = {"name": "new", "flow_id": api.call("/flows/", {"name": "other"})["id"]}

    def create(headers=(), **options):
        headers = api.csrf_headers() | dict(headers)
        return api.post("/deployments/", json=body, headers=headers, **options).status_code

    assert create({"Origin": "http://example.com"}) == 403
    assert create({"Host": "example.com"}) == 400
    assert create(auth=None) == 401
    assert create({"Prefect-Csrf-Token": "wrong"}) == 403
    assert create() == 201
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


def test_the_health_checks_need_no_password(up):
    assert httpx.get(f"{up.prefect}/api/health").is_success
    assert httpx.get(f"{up.mlflow}/health").is_success


def test_a_second_up_and_a_taken_port_get_a_message(jobs, up, home):
    assert "already running" in command(up.home, "up", jobs.path("rides"), status=1).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = command(home, "up", "--prefect-port", taken.getsockname()[1], status=1)
    assert "--prefect-port" in done.stderr


def test_a_schedule_that_prefect_refuses_stops_it_before_anything_starts(tmp_path, home):
    done = command(home, "up", write_job(tmp_path, schedule="0 2 LW * *"), status=2)
    assert "`schedule` of rides" in done.stderr
    assert not (home / ".nightcast/logs").exists()


def test_submissions_that_collide_get_no_error(api):
    path = f"/deployments/{api.deployment('forecast/timed')['id']}/create_flow_run"
    later = {"state": {"type": "SCHEDULED", "state_details": {"scheduled_time": "2100-01-01"}}}
    with ThreadPoolExecutor(4) as pool:
        assert len({run["id"] for run in pool.map(api.call, [path] * 40, [later] * 40)}) == 40


def test_a_retrain_from_the_dashboard_is_ranked_in_mlflow(up, api, page, client):
    page.get_by_placeholder("Search deployments").fill("rides")
    row = page.get_by_role("row").filter(has_text="retrain").filter(has_text="job:rides")
    row.get_by_role("link", name="rides", exact=True).click()
    page.get_by_role("button", name="Run", exact=True).click()
    page.get_by_role("menuitem", name="Custom run").click()
    expect(page.get_by_role("textbox", name="as_of")).to_be_visible(timeout=PATIENCE)
    expect(page.get_by_text("inputs (Optional)")).to_have_count(0)
    page.get_by_role("button", name="Submit").click()
    eventually(lambda: page.wait_for_timeout(500) or api.runs("rides", "COMPLETED"))

    page.goto(up.mlflow)
    names = column(page, "attributes.`Run Name`")
    expect(names).to_contain_text(["linear", "naive"], timeout=PATIENCE)
    experiment = client.get_experiment_by_name("rides").experiment_id
    runs = client.search_runs([experiment], "tags.kind = 'model'", order_by=["metrics.mae"])
    for metric in ("mae", "rmse", "r2"):
        cells = column(page, f"metrics.`{metric}`")
        expect(cells.first).to_be_in_viewport(timeout=PATIENCE)
        shown = [float(text) for text in cells.all_inner_texts()]
        assert shown == pytest.approx([run.data.metrics[metric] for run in runs])
    page.reload()
    expect(column(page, "tags.`champion`")).to_have_text(["yes", "-"], timeout=PATIENCE)
    expect(column(page, "tags.`champion`").first).to_be_in_viewport()
    where = {"run_uuid": runs[0].info.run_id, "path": "latest.csv"}
    file = httpx.get(f"{up.mlflow}/get-artifact", params=where, auth=tuple(up.login.values()))
    assert file.content == (up.home / "forecasts/rides/latest.csv").read_bytes()


def test_run_uses_the_servers_that_are_up(jobs, up, api):
    done = command(up.home, "run", jobs.path("rides"), "--models", "linear")
    assert [run["deployment_id"] is None for run in api.runs("rides", "COMPLETED")] == [False, True]
    assert f"{up.mlflow}/#/experiments/" in done.stdout


def test_an_older_runs_links_open_its_own_report_and_leaderboard(up, api, page):
    older = api.runs("rides", "COMPLETED")[0]["id"]
    links = f"{up.prefect}/v2/artifacts/artifact/{api.artifacts(older)['rides-report']['id']}"
    page.goto(links)
    page.get_by_role("link", name="leaderboard in MLflow").click()
    expect(page.locator(f'input[value*="{older}"]')).to_be_visible(timeout=PATIENCE)
    expect(column(page, "attributes.`Run Name`")).to_have_count(2, timeout=PATIENCE)
    page.goto(links)
    page.get_by_role("link", name="The morning report", exact=True).click()
    report = page.frame_locator("iframe").first
    expect(report.get_by_text("version 1").first).to_be_attached(timeout=PATIENCE)


def test_a_run_cancelled_midway_leaves_the_old_night(jobs, up, api, page, status):
    jobs.deliver(rides(41))
    with jobs.feed.holding() as reached:
        run = api.submit("retrain/rides")
        reached()
        up.click(page, run, "Cancel")
        assert api.ended(run)["type"] == "CANCELLED"
    assert "interrupted before it published" in status()["failure"]
    assert jobs.hook.titles() == ["failed"]
    assert_night(up, "1", day(40))


def test_a_killed_run_is_announced_once(jobs, up, api, status):
    jobs.deliver(rides(41))
    with jobs.feed.holding() as reached:
        run = api.submit("retrain/rides")
        reached()
        [process] = [
            found
            for found in up.processes("prefect.engine")
            if found.info["environ"]["PREFECT__FLOW_RUN_ID"] == run
        ]
        process.kill()
        assert api.ended(run)["type"] == "CRASHED"
    eventually(jobs.hook.titles)
    assert (status()["run_id"], status()["outcome"]) == (run, "failed")
    assert jobs.hook.titles() == ["failed"]
    assert_night(up, "1", day(40))


def test_a_paused_run_publishes_nothing_and_finishes_when_resumed(jobs, up, api, page, status):
    jobs.deliver(rides(41))
    with jobs.feed.holding() as reached:
        run = api.submit("retrain/rides")
        reached()
        up.click(page, run, "Pause")
    with Workspace(up.home).job_lock("rides"):
        assert_night(up, "1", day(40))
    up.click(page, run, "Resume")
    assert api.ended(run)["type"] == "COMPLETED"
    assert (status()["outcome"], jobs.hook.titles()) == ("published", [])
    assert_night(up, "2", day(41))


def test_a_second_run_waits_and_both_outlast_a_restart_of_prefect(jobs, up, api):
    jobs.deliver(rides(42))
    with jobs.feed.holding() as reached:
        first, second = api.submit("retrain/rides"), api.submit("retrain/rides")
        reached()
        assert api.state(second)["type"] == "SCHEDULED"
        assert api.state(first)["state_details"]["deployment_concurrency_lease_id"] is None
        [server] = up.processes("nightcast.servers.prefect_app")
        server.kill()
    eventually(lambda: server not in up.processes("nightcast.servers.prefect_app"))
    eventually(lambda: answers(f"{up.prefect}/api/health"))
    assert [api.ended(run)["type"] for run in (first, second)] == ["COMPLETED"] * 2
    assert_night(up, "3", day(42))
    assert (up.runner_starts(), jobs.hook.titles()) == (1, [])


def test_a_refused_night_cancelled_after_its_commit_stays_whole(jobs, up, api, status):
    frame = rides(43)
    frame.loc[24 * 42 :, "rides"] *= 1000
    jobs.deliver(frame)
    with jobs.hook.holding() as reached:
        run = api.submit("retrain/rides")
        reached()
        api.call(f"/flow_runs/{run}/set_state", {"state": {"type": "CANCELLING"}})
    eventually(lambda: api.state(run)["type"] == "FAILED")
    assert "refused" in api.state(run)["message"]
    assert (status()["run_id"], status()["outcome"]) == (run, "refused")
    assert set(jobs.hook.titles()) == {"refused its data"}
    assert_night(up, "3", day(43))
    command(up.home, "status", "rides", "--check", status=3)


def test_a_backfill_from_the_dashboard_writes_into_the_workspace(up, api):
    run = api.submit("backfill/late", first=str(day(38)), last=str(day(38)), out="past.csv")
    assert api.ended(run)["type"] == "COMPLETED"
    shown = json.loads(api.artifacts(run)["late-backfill"]["data"])
    assert len(shown) == len(pd.read_csv(up.home / "past.csv")) == 24


def test_a_cron_schedule_fires(up, api):
    [run] = eventually(lambda: api.runs("timed", "COMPLETED"))
    assert run["auto_scheduled"]
    command(up.home, "status", "timed", "--check")


def test_the_later_edit_of_a_schedule_wins_and_a_pause_holds(jobs, up, api, page, status):
    deployment = api.deployment("retrain/late")
    page.goto(f"{up.prefect}/v2/deployments/deployment/{deployment['id']}")
    page.get_by_role("switch").first.click()
    eventually(lambda: page.wait_for_timeout(100) or "is paused" in status("late")["schedule"])
    jobs.write("late", schedule="0 3 * * *")
    eventually(lambda: schedules(api, "late") == [("0 3 * * *", False)])

    deployment = api.deployment("retrain/rides")
    path = f"/deployments/{deployment['id']}/schedules/{deployment['schedules'][0]['id']}"
    api.call(path, {"schedule": {"cron": f"3{YEARLY}"}}, "PATCH")
    eventually(lambda: f"3{YEARLY}, as set in the dashboard" in status()["schedule"])


def test_a_restart_keeps_the_dashboards_edits_and_withdraws_what_is_not_served(jobs, up, api):
    """A new name takes the old job out of `up`, and restarts the runner."""
    records = Workspace(up.home).state("late")
    long_ago = {"last_retrain": "2020-06-01T00:00+00:00", "since": "2020-06-01T00:00+00:00"}
    for file in (records / "status.json", records / "schedule.json"):
        write_text(file, json.dumps(json.loads(file.read_text()) | long_ago))
    write_job(jobs.folder / "timed", name="renamed", schedule=None)
    eventually(lambda: up.runner_starts() == 2)
    assert {found["name"] for found in api.deployments()} == {"rides", "late", "renamed", "new"}
    assert schedules(api, "late") == [("0 3 * * *", False)]
    assert schedules(api, "rides") == [(f"3{YEARLY}", True)]
    caught_up = api.call("/flow_runs/filter", {"flow_runs": {"name": {"any_": ["catch-up"]}}})
    assert [run["tags"] for run in caught_up] == [["job:late"]]


def test_mlflow_serves_and_writes_a_database_that_was_restored(up, client):
    back_up(workspace := Workspace(up.home))
    database_file(workspace).unlink()
    assert "restored" in repair(workspace)
    client.create_experiment("after the repair")
    assert client.get_experiment_by_name("rides")
    assert b"after the repair" in database_file(workspace).read_bytes()


def test_damaged_server_files_are_replaced_while_it_runs(jobs, up, api):
    private, before = up.home / ".nightcast", up.password
    for name in ("password", "dashboards.json"):
        (private / name).write_bytes(b"")
    for file in private.glob("prefect/prefect.db*"):
        with file.open("rb+") as opened:
            opened.write(b"\xff" * file.stat().st_size)
    eventually(lambda: up.runner_starts() == 3)
    assert up.password == before
    kept = {file.name for file in (private / "damaged").rglob("*")}
    assert kept >= {"password", "dashboards.json", "prefect.db"}
    assert schedules(api, "late") == [("0 3 * * *", False)]
    assert schedules(api, "rides") == [(f"3{YEARLY}", True)]
    assert up.mlflow in command(up.home, "run", jobs.path("timed")).stdout


def test_stopping_leaves_no_process(up):
    up.process.terminate()
    assert up.process.wait(90) == 0
    eventually(lambda: not processes_of(up.home), seconds=5)
    assert [path for path in up.home.parent.iterdir() if path.suffix != ".log"] == [up.home]
