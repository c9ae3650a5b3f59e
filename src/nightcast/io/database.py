"""Connections to databases, and a SQL query as a source."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pandas as pd
import pyarrow as pa
import sqlalchemy
from sqlalchemy import exc

from nightcast.config.data import Query
from nightcast.config.variables import expand, redact
from nightcast.errors import InputError, SourceUnavailableError
from nightcast.io import limits
from nightcast.io.consensus import attempt
from nightcast.io.deadline import read_within
from nightcast.io.pieces import Piece, PiecedSource, rows_per_piece
from nightcast.io.raw_table import RawTable
from nightcast.io.read_log import ReadLog
from nightcast.io.scratch import Scratch
from nightcast.workers import map_partitions

_NAME = "the query's result"
_BATCHES_PER_PIECE = 10
"""Rows take far more memory as the driver's objects than in Arrow."""
_CONNECT_SECONDS = 30
_READ_ONLY = {
    "sqlite": "PRAGMA query_only = ON",
    "postgresql": "SET TRANSACTION READ ONLY",
    "oracle": "SET TRANSACTION READ ONLY",
    "mysql": "SET SESSION TRANSACTION READ ONLY",
    "mariadb": "SET SESSION TRANSACTION READ ONLY",
}
_PERMANENT = re.compile(
    r"authentication failed|does not exist|denied|no password|pg_hba\.conf|syntax"
    r"|unknown (column|database)|read.only",
    re.I,
)
"""Drivers raise these as operational errors, like an outage, but a retry will not help."""


def open_query(query: Query, folder: Path, timeout: float, scratch: Scratch) -> PiecedSource:
    """The result is written to `scratch` in batches, by a Dask worker if it sees the folder."""
    compute, _ = scratch.compute, scratch.folder
    fetch = partial(attempt, partial(_run_query, query, folder.absolute(), timeout))
    is_shared = compute.on_dask and (compute.scratch or not compute.scheduler)
    [pieces] = (
        map_partitions(fetch, [scratch], compute, "Queries") if is_shared else [fetch(scratch)]
    )
    if isinstance(pieces, InputError):
        raise pieces
    return PiecedSource((_NAME,), pieces)


def _run_query(query: Query, folder: Path, timeout: float, scratch: Scratch) -> list[Piece]:
    url = _url(query.url, folder)
    fetch = partial(_fetch, url, expand(query.sql), scratch)
    with database_errors(url, query.url, "The query failed"):
        return read_within(timeout, _NAME.capitalize(), fetch)


@contextmanager
def database_errors(url: sqlalchemy.URL, written: str, refused: str) -> Iterator[None]:
    """A driver's error as one message, without the secrets of the URL as it was `written`."""
    try:
        yield
    except (ImportError, exc.NoSuchModuleError) as error:
        raise InputError(
            f"The driver for {url.drivername} is not installed ({error}). "
            "For PostgreSQL: pip install 'nightcast[postgres]'."
        ) from None
    except exc.SQLAlchemyError as error:
        cause = " ".join(str(getattr(error, "orig", error)).split())
        shown = redact(cause, about=written)
        shown = shown.replace(url.password, "***") if url.password else shown
        if isinstance(error, exc.OperationalError | exc.InterfaceError) and _is_outage(cause, url):
            raise SourceUnavailableError(f"The database did not answer: {shown}") from None
        raise InputError(f"{refused}: {shown}") from None


def _is_outage(cause: str, url: sqlalchemy.URL) -> bool:
    return "locked" in cause if url.get_backend_name() == "sqlite" else not _PERMANENT.search(cause)


def parse_url(text: str, whose: str) -> sqlalchemy.URL:
    try:
        url = sqlalchemy.make_url(expand(text))
    except (exc.ArgumentError, ValueError):
        raise InputError(
            f"{whose} `url` is not like postgresql://user:password@host/database."
        ) from None
    if url.drivername in ("postgres", "postgresql"):
        defaults = {"connect_timeout": str(_CONNECT_SECONDS)}
        return url.set(drivername="postgresql+psycopg", query=defaults | dict(url.query))
    return url


@contextmanager
def connect(url: sqlalchemy.URL, on_timeout: ExitStack) -> Iterator[sqlalchemy.Connection]:
    with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).connect() as connection:
        for method in ("cancel", "interrupt"):
            if stop := getattr(connection.connection.driver_connection, method, None):
                on_timeout.callback(stop)
        yield connection


def _url(text: str, folder: Path) -> sqlalchemy.URL:
    url = parse_url(text, "The source's")
    if url.get_backend_name() == "sqlite" and url.database:
        if "uri" not in url.query:
            if not (path := folder / url.database).is_file():
                raise InputError(redact(f"There is no database file {path}.", about=text))
            url = url.set(database=f"file:{quote(str(path))}")
        return url.update_query_dict({"mode": "ro", "uri": "true"})
    if url.get_backend_name() == "duckdb" and url.database not in (None, "", ":memory:"):
        return url.update_query_dict({"access_mode": "read_only"})
    return url


def _fetch(url: sqlalchemy.URL, sql: str, scratch: Scratch, on_timeout: ExitStack) -> list[Piece]:
    with connect(url, on_timeout) as connection:
        if statement := _READ_ONLY.get(url.get_backend_name()):
            connection.exec_driver_sql(statement)
        # Without parameters, a `%` or `:name` in the query reaches the database as written.
        options = {"no_parameters": True, "stream_results": True}
        result = connection.exec_driver_sql(sql, execution_options=options)
        names, pieces, rows = list(result.keys()), [], 0
        for batch in result.partitions(rows_per_piece(len(names)) // _BATCHES_PER_PIECE + 1):
            pieces.append(_write_batch(batch, names, rows + 1, scratch.new_path()))
            rows += len(batch)
            limits.ROWS.enforce(rows, _NAME.capitalize())
    return pieces or [_write_batch([], names, 1, scratch.new_path())]


def _write_batch(rows: Sequence[object], names: list[str], first_row: int, path: Path) -> Piece:
    # As objects, because pandas would turn integers with a NULL into floats.
    table = RawTable.of(pd.DataFrame(rows, columns=names, dtype=object), _NAME).table
    options = pa.ipc.IpcWriteOptions(compression="lz4")
    with pa.ipc.new_file(str(path), table.schema, options=options) as file:
        file.write_table(table)
    return Piece(partial(_read_batch, path, first_row), len(table), len(names))


def _read_batch(path: Path, first_row: int, _: ReadLog) -> list[RawTable]:
    table = pa.ipc.open_file(path.read_bytes()).read_all()
    return [RawTable(table, np.arange(first_row, first_row + len(table)), (_NAME,))]
