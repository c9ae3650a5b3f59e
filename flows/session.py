"""Running a flow from a command or from Python, on whichever Prefect server there is."""

import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from nightcast.config.job import Job
from nightcast.servers.endpoints import Dashboards, external_prefect, password
from nightcast.servers.launchers import temporary_prefect
from nightcast.servers.prefect_private import flush
from nightcast.servers.tags import prefect_tags
from nightcast.workspace import Workspace

log = logging.getLogger(__name__)
Meanwhile = Callable[[Callable[[], bool]], None]


class PythonInputs:
    """A job or a data frame from Python, as a flow's argument.

    It has no `__dict__`, so Prefect records only its type's name, and sends none of it.
    """

    __slots__ = ("frame", "job")

    def __init__(self, job: Job | None, frame: Any) -> None:
        self.job, self.frame = job, frame


@contextmanager
def prefect_session(workspace: Workspace, job: str, meanwhile: Meanwhile) -> Iterator[None]:
    """If a server has to be started, `meanwhile` runs during the wait and is told when it ends."""
    if "prefect" not in sys.modules:
        os.environ.setdefault("PREFECT_HOME", str(workspace.private / "prefect-client"))
        os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    with ExitStack() as stack:
        url, secret = external_prefect(), os.environ.get("PREFECT_API_AUTH_STRING")
        if url is None:
            secret = password(workspace)
            if (up := Dashboards.running(workspace)) and up.prefect:
                url = f"{up.prefect}/api"
            else:
                log.info("Starting a temporary Prefect server")
                url = stack.enter_context(temporary_prefect(workspace, meanwhile))

        from prefect import tags
        from prefect.settings import PREFECT_API_AUTH_STRING, PREFECT_API_URL, temporary_settings

        connection = {PREFECT_API_URL: url, PREFECT_API_AUTH_STRING: secret}
        stack.enter_context(temporary_settings({k: v for k, v in connection.items() if v}))
        stack.enter_context(tags(*prefect_tags(workspace, job)))
        stack.callback(flush)
        yield
