"""Every use of Prefect's private API. The range of its versions in `pyproject.toml` is for this.

Prefect is imported inside the functions, so that importing this module costs nothing.
"""

from contextlib import AbstractAsyncContextManager
from typing import Any

_FLUSH_SECONDS = 10


def flush() -> None:
    """Task states and logs travel in the background, and must arrive before the server stops."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    EventsWorker.drain_all(timeout=_FLUSH_SECONDS)
    APILogWorker.drain_all(timeout=_FLUSH_SECONDS)


def begin_transactions_immediately() -> None:
    """Make the server in this process take SQLite's write lock when a transaction begins.

    Prefect's transactions read first and write later. If another one writes in between, SQLite
    refuses at once, whatever its timeout, and the dashboard gets a 503. One that asks for the lock
    at its start waits for it instead. Requests that only read begin no transaction.
    """
    from prefect.server.database.configurations import AioSqliteConfiguration
    from prefect.server.database.dependencies import set_database_config
    from prefect.settings import PREFECT_SERVER_DATABASE_CONNECTION_URL

    class ImmediateTransactions(AioSqliteConfiguration):
        def begin_transaction(  # type: ignore[override]
            self, session: Any, with_for_update: bool = False
        ) -> AbstractAsyncContextManager[Any]:
            return super().begin_transaction(session, with_for_update=True)

    if (url := PREFECT_SERVER_DATABASE_CONNECTION_URL.value()).startswith("sqlite"):
        set_database_config(ImmediateTransactions(connection_url=url))
