"""Failures and alerts, sent through Apprise."""

import logging
import time
from collections.abc import Sequence
from threading import Thread
from typing import Literal

from nightcast.config.variables import expand, redact, unset_variables
from nightcast.errors import InputError

log = logging.getLogger(__name__)

NotificationKind = Literal["success", "warning", "failure"]
RETRY_DELAYS = (1.0, 4.0)
DEADLINE_SECONDS = 30.0


def notify(
    urls: Sequence[str], title: str, body: str, kind: NotificationKind = "warning"
) -> list[str]:
    """Send to all URLs at once, and return a sentence for each notification that was lost.

    It returns within `DEADLINE_SECONDS`, and a failed delivery never raises. A URL is a secret, so
    the sentences give its position.
    """
    if not urls:
        return []
    title, body, deadline = redact(title), redact(body), time.monotonic() + DEADLINE_SECONDS
    problems: list[str | None] = [f"no answer within {DEADLINE_SECONDS:g} seconds"] * len(urls)

    def send(index: int) -> None:
        problems[index] = _deliver(urls[index], title, body, kind)

    # Daemon threads, so that a service that never finishes its answer cannot delay the exit.
    threads = [Thread(target=send, args=[index], daemon=True) for index in range(len(urls))]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))
    lost = [
        f"Notification {number} in `notify` was not delivered: {problem}."
        for number, problem in enumerate(problems, start=1)
        if problem
    ]
    for message in lost:
        log.warning("%s", message)
    return lost


def _deliver(url: str, title: str, body: str, kind: NotificationKind) -> str | None:
    """Returns why it failed."""
    import apprise

    logging.getLogger("apprise").disabled = True  # It logs parts of URLs.
    sender = apprise.Apprise()
    try:
        if not sender.add(expand(url)):
            return "its URL is not one that Apprise knows"
        for delay in (0, *RETRY_DELAYS):
            time.sleep(delay)
            if sender.notify(
                body, title, apprise.NotifyType(kind), body_format=apprise.NotifyFormat.TEXT
            ):
                return None
    except InputError:
        return f"{', '.join(unset_variables(url))} is not set in the environment"
    except Exception as error:  # Its text may quote the URL.
        return f"Apprise raised {type(error).__name__}"
    return f"the service failed or refused it {len(RETRY_DELAYS) + 1} times"
