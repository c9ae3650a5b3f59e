"""A SQL query as a source."""

import re
from pathlib import Path

import pandas as pd
import sqlalchemy
from sqlalchemy import exc

from nightcast.config.data import Query
from nightcast.config.variables import expand, redact
from nightcast.data import limits
from nightcast.data.cells import Cells
from nightcast.errors import InputError, SourceUnavailableError

_NAME = "the query's result"
_BATCH_ROWS = 100_000
_CONNECT_SECONDS = 30
_LASTING = re.compile(
    r"authentication failed|does not exist|access denied|no password|no such|syntax", re.I
)
"""Drivers report these as they do an outage, but trying again will not help."""


def read_query(query: Query, folder: Path) -> Cells:
    url = _url(query.url, folder)
    try:
        engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
        with engine.connect() as connection:
            return Cells.of(_fetch(connection, expand(query.sql)), _NAME)
    except (ImportError, exc.NoSuchModuleError) as error:
        raise InputError(
            f"The driver for {url.drivername} is not installed ({error}). "
            "For PostgreSQL: pip install 'nightcast[postgres]'."
        ) from None
    except exc.SQLAlchemyError as error:
        cause = redact(" ".join(str(getattr(error, "orig", error)).split()))
        cause = cause.replace(url.password, "***") if url.password else cause
        if isinstance(error, exc.OperationalError | exc.InterfaceError) and not _LASTING.search(
            cause
        ):
            raise SourceUnavailableError(f"The database did not answer: {cause}") from None
        raise InputError(f"The query failed: {cause}") from None


def _url(text: str, folder: Path) -> sqlalchemy.URL:
    try:
        url = sqlalchemy.make_url(expand(text))
    except (exc.ArgumentError, ValueError):
        raise InputError(
            "The source's `url` is not like postgresql://user:password@host/database."
        ) from None
    if url.drivername in ("postgres", "postgresql"):
        patience = {"connect_timeout": str(_CONNECT_SECONDS)}
        return url.set(drivername="postgresql+psycopg", query=patience | dict(url.query))
    if url.get_backend_name() == "sqlite" and url.database and "uri" not in url.query:
        if not (path := folder / url.database).is_file():
            raise InputError(redact(f"There is no database file {path}."))
        return url.set(database=str(path))
    return url


def _fetch(connection: sqlalchemy.Connection, sql: str) -> pd.DataFrame:
    # Without parameters, a `%` or `:name` in the query reaches the database as written.
    options = {"no_parameters": True, "stream_results": True}
    result = connection.exec_driver_sql(sql, execution_options=options)
    names, batches, rows = list(result.keys()), [], 0
    for batch in result.partitions(_BATCH_ROWS):
        rows += len(batch)
        limits.CELLS.enforce(rows * len(names), _NAME.capitalize())
        batches.append(pd.DataFrame(batch, columns=names))
    return pd.concat(batches, ignore_index=True) if batches else pd.DataFrame(columns=names)
