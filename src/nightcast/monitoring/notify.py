"""Failures and alerts, sent through Apprise."""

import logging
from collections.abc import Sequence

from nightcast.config.variables import expand, redact
from nightcast.errors import InputError

log = logging.getLogger(__name__)


def notify(urls: Sequence[str], title: str, body: str, failure: bool = False) -> None:
    """A notification that cannot be sent is logged by its position, and never fails a run."""
    if not urls:
        return
    import apprise

    logging.getLogger("apprise").disabled = True  # It logs parts of URLs, which are secrets.
    kind = apprise.NotifyType.FAILURE if failure else apprise.NotifyType.WARNING
    for number, url in enumerate(urls, start=1):
        sender = apprise.Apprise()
        try:
            sent = sender.add(expand(url)) and sender.notify(
                redact(body), title, kind, body_format=apprise.NotifyFormat.TEXT
            )
        except InputError as error:
            log.warning("Notification %d was not sent: %s", number, error)
        else:
            if not sent:
                log.warning("Notification %d was not sent: check its URL in `notify`", number)
