"""A headless Chromium for tests. Import the `browser` fixture into the module that needs it."""

import shutil
from contextlib import contextmanager
from dataclasses import dataclass, field

import pytest
from playwright.sync_api import Page, sync_playwright

_OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    """Per module, as Playwright keeps an event loop running in this thread until it stops."""
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=_OFFLINE)
        yield chromium
        chromium.close()


@dataclass
class Visit:
    page: Page
    requests: list = field(default_factory=list)
    """Every address asked for, other than the page's own."""
    errors: list = field(default_factory=list)
    """Console errors, uncaught exceptions and dialogs."""

    def leaderboard(self):
        """The report's numbers, as {(model, metric): value}."""
        cells = self.page.eval_on_selector_all(
            "[data-metric]", "cells => cells.map(cell => ({...cell.dataset}))"
        )
        return {(cell["model"], cell["metric"]): float(cell["value"]) for cell in cells}


@contextmanager
def visit(browser, path, width=1280, height=900, scripts=True):
    """Open the HTML file at `path`. Requests to the network are recorded and refused."""
    page = browser.new_page(
        viewport={"width": width, "height": height}, java_script_enabled=scripts
    )
    seen, address = Visit(page), path.resolve().as_uri()

    def on_request(request):
        if request.url != address:
            seen.requests.append(request.url)

    def on_console(message):
        if message.type == "error":
            seen.errors.append(message.text)

    def on_dialog(dialog):
        seen.errors.append(f"dialog: {dialog.message}")
        dialog.dismiss()

    page.route(lambda url: url.startswith("http"), lambda route: route.abort())
    page.on("request", on_request)
    page.on("console", on_console)
    page.on("dialog", on_dialog)
    page.on("pageerror", lambda error: seen.errors.append(str(error)))
    try:
        page.goto(address)
        yield seen
    finally:
        page.close()
