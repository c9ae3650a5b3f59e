"""Submit runs from Prefect's dashboard in Chromium, one after another, and count the errors.

python benchmarks/submissions.py [SUBMISSIONS]

The runs start as they are submitted, so many submissions are made during one.
"""

import re
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from playwright.sync_api import sync_playwright

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from browser import _OFFLINE
from dashboards import PrefectApi, running_up
from rides import write_job


def main(count: int) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        running_up(Path(folder, "home"), write_job(Path(folder, "job"))) as up,
        PrefectApi(f"{up.prefect}/api", up.password) as api,
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=_OFFLINE
        )
        page, statuses, errors, during_a_run = up.sign_in(browser), Counter[int](), [], 0
        page.on("response", lambda answer: answer.status >= 500 and errors.append(answer.url))
        page.goto(f"{up.prefect}/v2/deployments/deployment/{api.deployment('retrain/rides')['id']}")
        for _ in range(count):
            page.get_by_role("button", name="Run", exact=True).click()
            with page.expect_response(re.compile("/create_flow_run$")) as submitted:
                page.get_by_role("menuitem", name="Quick run").click()
            statuses[submitted.value.status] += 1
            during_a_run += bool(api.runs("rides", "RUNNING"))
            page.get_by_role("menu").wait_for(state="hidden")
        runs = Counter(run["state_type"] for run in api.call("/flow_runs/filter", {}))
    print(f"HTTP statuses of {count} submissions, {during_a_run} during a run: {dict(statuses)}")
    print(f"Server errors on any request of the page: {len(errors)}\nRuns: {dict(runs)}")
    sys.exit(bool(errors or statuses[201] < count or runs.keys() & {"FAILED", "CANCELLED"}))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100)
