"""Sending a run's result to the job's `notify`, and recording that it was sent."""

from contextlib import suppress
from dataclasses import replace

from nightcast.monitoring.notify import NotificationKind, notify
from nightcast.run_result import Alert, RunResult
from nightcast.workspace.records import JobRecords


def send(records: JobRecords, result: RunResult, text: str | None = None) -> RunResult:
    """`text` stands in for the alerts. Returns the result, with an alert for each one lost."""
    news, kind = _news(result)
    title, lost = f"nightcast: {result.job} {news}", []
    if text := text or "\n".join(map(str, result.alerts)):
        urls = records.read("notify").get("urls", ())
        lost = notify(urls, title, text, kind)
    if records.read("unannounced").get("run_id") == result.run_id:
        records.path("unannounced").unlink(missing_ok=True)
    if lost:
        result = replace(result, alerts=(*result.alerts, *(Alert("notification", m) for m in lost)))
        with suppress(OSError):  # A full disk may be the news.
            records.save_result(result)
    return result


def _news(result: RunResult) -> tuple[str, NotificationKind]:
    if result.failure or result.data_refused:
        return "failed" if result.failure else "refused its data", "failure"
    return ("has alerts", "warning") if result.alerts else ("published a forecast", "success")
