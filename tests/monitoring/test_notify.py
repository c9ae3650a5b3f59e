from threading import Event

import pytest

from nightcast.monitoring import notify as notifications
from nightcast.monitoring.notify import notify
from rides import web_server


@pytest.fixture(autouse=True)
def _no_waiting(monkeypatch):
    monkeypatch.setattr(notifications, "RETRY_DELAYS", (0, 0), raising=False)


def test_a_failed_delivery_is_tried_again_until_it_arrives():
    statuses = iter([503, 200])
    with web_server(lambda: (next(statuses), b"")) as (address, posted):
        lost = notify([f"json://{address}"], "Title", "Body")
    assert (len(posted), lost) == (2, [])


def test_each_lost_notification_is_returned_without_its_url(monkeypatch):
    monkeypatch.setenv("HOOK_TOKEN", "opensesame")
    with web_server(lambda: (500, b"")) as (broken, tried), web_server() as (working, posted):
        urls = [f"json://{broken}/${{HOOK_TOKEN}}", f"json://{working}", "${UNSET}", "opensesame"]
        lost = notify(urls, "Title", "Body")
    assert (len(tried), len(posted)) == (3, 1)
    assert [message.split()[1] for message in lost] == ["1", "3", "4"]
    assert "UNSET is not set" in lost[1]
    assert "opensesame" not in str(lost)


def test_a_service_that_never_answers_is_given_up(monkeypatch):
    monkeypatch.setattr(notifications, "DEADLINE_SECONDS", 0.2)
    released = Event()
    with web_server(lambda: released.wait() and (200, b"")) as (address, _):
        lost = notify([f"json://{address}"], "Title", "Body")
        released.set()
    assert lost == ["Notification 1 in `notify` was not delivered: no answer within 0.2 seconds."]
