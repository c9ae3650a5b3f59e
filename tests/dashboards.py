"""A running `nightcast up`, driven through Prefect's API and its dashboard."""

import re
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from subprocess import Popen

import httpx

from nightcast.servers.child import free_port
from rides import eventually, processes_of, start

PATIENCE = 120_000
ENDED = ("COMPLETED", "FAILED", "CRASHED", "CANCELLED")


class PrefectApi(httpx.Client):
    """Like the dashboard, and unlike Prefect's own client, it never asks twice."""

    def __init__(self, url, login=None):
        auth = tuple(login.split(":")) if login else None
        super().__init__(base_url=url, auth=auth, timeout=120)

    def csrf_headers(self):
        issued = self.get("/csrf-token", params={"client": (client := uuid.uuid4().hex)})
        token = issued.raise_for_status().json()["token"]
        return {"Prefect-Csrf-Token": token, "Prefect-Csrf-Client": client}

    def call(self, path, body=None, method="POST"):
        headers = self.csrf_headers() if self.auth and method != "GET" else {}
        answer = self.request(method, path, json=body, headers=headers).raise_for_status()
        return answer.json() if answer.content else None

    def deployment(self, name):
        return self.call(f"/deployments/name/{name}", method="GET")

    def deployments(self):
        return self.call("/deployments/filter", {})

    def submit(self, name, **parameters):
        path = f"/deployments/{self.deployment(name)['id']}/create_flow_run"
        return self.call(path, {"parameters": parameters})["id"]

    def state(self, run):
        return self.call(f"/flow_runs/{run}", method="GET")["state"]

    def ended(self, run):
        return eventually(lambda: (state := self.state(run))["type"] in ENDED and state)

    def runs(self, job, state):
        wanted = {"tags": {"all_": [f"job:{job}"]}, "state": {"type": {"any_": [state]}}}
        return self.call("/flow_runs/filter", {"flow_runs": wanted, "sort": "START_TIME_ASC"})

    def of_run(self, kind, run):
        """Its `logs`, `artifacts` or `task_runs`."""
        return self.call(f"/{kind}/filter", {kind: {"flow_run_id": {"any_": [run]}}})

    def artifacts(self, run):
        return {artifact["key"]: artifact for artifact in self.of_run("artifacts", run)}

    def log(self, run, level=0):
        return "\n".join(r["message"] for r in self.of_run("logs", run) if r["level"] >= level)


@dataclass
class Up:
    home: Path
    process: Popen
    prefect: str
    leaderboard: str
    printed: str

    @property
    def password(self):
        return (self.home / ".nightcast/password").read_text().strip()

    @property
    def login(self):
        return dict(zip(("username", "password"), self.password.split(":"), strict=True))

    @property
    def mlflow(self):
        return self.leaderboard.partition("/#")[0]

    def processes(self, module):
        return [p for p in processes_of(self.home) if p.info["cmdline"][1:3] == ["-m", module]]

    def runner_starts(self):
        return (self.home / ".nightcast/logs/runner.log").read_text().count("Serving deployments")

    def sign_in(self, browser):
        page = browser.new_page(
            viewport={"width": 1500, "height": 900},
            http_credentials=self.login | {"origin": self.mlflow},
        )
        page.set_default_timeout(PATIENCE)
        page.route(re.compile(r"^(?!http://127\.0\.0\.1)"), lambda route: route.abort())
        page.goto(f"{self.prefect}/v2/deployments")
        page.locator("input").fill(self.password)
        page.keyboard.press("Enter")
        page.get_by_placeholder("Search deployments").wait_for()
        return page

    def click(self, page, run, action):
        """Cancel, Pause or Resume, on the run's page."""
        page.goto(f"{self.prefect}/v2/runs/flow-run/{run}")
        page.get_by_role("main").get_by_role("button", name="Open menu").first.click()
        page.get_by_role("menuitem", name=action).click()
        with page.expect_response(re.compile("/(set_state|resume)$")) as answered:
            page.get_by_role("button", name=re.compile(f"^{action} Flow Run|^Resume$")).click()
        assert answered.value.ok
        page.goto("about:blank")  # Without a GPU, the run's graph keeps a core busy.


def answers(url):
    try:
        return httpx.get(url).is_success
    except httpx.TransportError:
        return False


@contextmanager
def running_up(home, *arguments):
    ports = ["--prefect-port", free_port(), "--mlflow-port", free_port()]
    process, log = start(home, "up", *arguments, *ports), home.with_suffix(".log")
    try:
        eventually(lambda: "Running until" in log.read_text() or process.poll() is not None, 300)
        assert process.poll() is None, log.read_text()
        prefect, leaderboard, *_ = re.findall(r"http://\S+", log.read_text())
        prefect = re.sub("(/v2)?/deployments$", "", prefect)
        yield Up(home, process, prefect, leaderboard, log.read_text())
    finally:
        process.terminate()
        process.wait()
