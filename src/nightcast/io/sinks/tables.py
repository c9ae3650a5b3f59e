"""A forecast as rows of two SQL tables, which other jobs and earlier nights may share."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import sqlalchemy as sa
from sqlalchemy.schema import CreateColumn

from nightcast.config.job import Job
from nightcast.config.publish import Destination
from nightcast.config.variables import expand
from nightcast.csv_text import with_iso_times
from nightcast.errors import InputError
from nightcast.io.database import connect, database_errors, parse_url
from nightcast.io.deadline import run_within
from nightcast.partitioned_frame import PartitionedFrame

_SECONDS = 600
_BATCH_ROWS = 20_000
_BEGIN = {
    # Without it, Python's driver would create and alter tables outside the transaction.
    "sqlite": ["BEGIN IMMEDIATE"],
    "postgresql": [
        "SET LOCAL TIME ZONE 'UTC'",
        "SET LOCAL lock_timeout = '60s'",
        # Two jobs may be about to create or alter the same table.
        "SELECT pg_advisory_xact_lock(hashtext('nightcast'))",
    ],
}


def write_tables(
    destination: Destination, job: Job, forecast: PartitionedFrame, totals: PartitionedFrame | None
) -> None:
    """In one transaction, which also creates the tables and adds the columns that they lack."""
    url, name = database_url(destination, job), expand(destination.table)
    tables = {name: forecast} | ({} if totals is None else {f"{name}_totals": totals})
    if url.get_backend_name() == "sqlite" and "uri" not in url.query:
        Path(str(url.database)).parent.mkdir(parents=True, exist_ok=True)
    with database_errors(url, destination.url or "", "The database refused it"):
        late = f"The database did not finish within {_SECONDS} seconds."
        run_within(_SECONDS, late, partial(_write, url, tables, job.name))


def database_url(destination: Destination, job: Job) -> sa.URL:
    url = parse_url(destination.url or "", "Its")
    if url.get_backend_name() == "sqlite" and "uri" not in url.query:
        if url.database in (None, "", ":memory:"):
            raise InputError("Its `url` names no file. Write it like sqlite:///forecasts.db.")
        return url.set(database=str(job.folder / str(url.database)))
    return url


def _write(url: sa.URL, tables: Mapping[str, PartitionedFrame], job: str, stop: ExitStack) -> None:
    with connect(url, stop) as connection:
        for statement in _BEGIN.get(url.get_backend_name(), ()):
            connection.exec_driver_sql(statement)
        for name, frame in tables.items():
            _replace_rows(connection, name, frame, job)
        connection.commit()


def _replace_rows(connection: sa.Connection, name: str, rows: PartitionedFrame, job: str) -> None:
    is_sqlite = connection.dialect.name == "sqlite"

    def as_stored(frame: pd.DataFrame) -> pd.DataFrame:
        frame = frame.set_axis(_distinct_names(frame), axis=1)
        frame.insert(0, "job", job)
        return with_iso_times(frame) if is_sqlite else frame  # SQLite has no type for times.

    first = as_stored(rows.first[:1])
    schema, _, name = ("", "", name) if is_sqlite else name.rpartition(".")
    for long in (name, *first):
        if len(long.encode()) > (most := connection.dialect.max_identifier_length):
            raise InputError(f"The name {long!r} is longer than the database's {most} bytes.")
    table = _table(connection, schema or None, name, first)
    job_column, key, *_ = table.columns
    own = table.delete().where(job_column == job)
    if "origin" not in first:
        connection.execute(own)
    else:
        keys = rows.to_frame(lambda frame: frame[[frame.columns[0], "origin"]].drop_duplicates())
        is_latest, keys = keys["origin"] == keys["origin"].max(), as_stored(keys).iloc[:, 1:]
        own = own.where(table.c[f"c{first.columns.get_loc('origin')}"] == sa.bindparam("c1"))
        connection.execute(own, {"c1": keys["origin"][is_latest].iloc[0]})
        # A series with its own end may share an origin with an earlier night of other series.
        for batch in _batches(keys[~is_latest]):
            connection.execute(own.where(key == sa.bindparam("c0")), batch)
    for frame in rows:
        for batch in _batches(as_stored(frame)):
            connection.execute(table.insert(), batch)


def _distinct_names(frame: pd.DataFrame) -> list[str]:
    """SQLite ignores case, so a key column such as `Model` must differ from `model` otherwise."""
    names, taken = [], {"job"}
    for name in frame:
        while name.lower() in taken:
            name += "_key"
        taken.add(name.lower())
        names.append(name)
    return names


def _table(
    connection: sa.Connection, schema: str | None, name: str, frame: pd.DataFrame
) -> sa.Table:
    """With all of the frame's columns, and untyped, so that a user's own types are kept."""

    def define(typed: bool) -> sa.Table:
        columns = (
            sa.Column(title, _type(frame[title]) if typed else None, key=f"c{number}", quote=True)
            for number, title in enumerate(frame)
        )
        return sa.Table(name, sa.MetaData(), *columns, schema=schema, quote=True)

    table, inspector = define(typed=True), sa.inspect(connection)
    if not inspector.has_table(name, schema):
        if "origin" in frame:
            sa.Index(None, *(table.c[f"c{n}"] for n in (0, frame.columns.get_loc("origin"), 1)))
        table.create(connection)
        return define(typed=False)
    fold = str.lower if connection.dialect.name == "sqlite" else str
    present = {fold(column["name"]) for column in inspector.get_columns(name, schema)}
    if "job" not in present:
        raise InputError(
            f"The table {name!r} exists without a column 'job', so it is not one of forecasts. "
            "Name another table, or add that column."
        )
    for column in table.columns:
        if fold(column.name) not in present:
            target = connection.dialect.identifier_preparer.format_table(table)
            added = CreateColumn(column).compile(connection)
            connection.exec_driver_sql(f"ALTER TABLE {target} ADD COLUMN {added}")
    return define(typed=False)


def _type(column: pd.Series) -> sa.types.TypeEngine[Any]:
    types: dict[str, sa.types.TypeEngine[Any]] = {
        "M": sa.DateTime(timezone=isinstance(column.dtype, pd.DatetimeTZDtype)),
        "f": sa.Double(),
        "i": sa.BigInteger(),
        "b": sa.Boolean(),
    }
    return types.get(column.dtype.kind, sa.Text())


def _batches(frame: pd.DataFrame) -> Iterator[list[dict[str, Any]]]:
    """Rows by their columns' positions, as `c0`, `c1`, ... A blank is NULL."""
    for start in range(0, len(frame), _BATCH_ROWS):
        part = frame.iloc[start : start + _BATCH_ROWS]
        part = part.astype(object).where(part.notna() & part.ne(""), None)
        yield part.set_axis([f"c{n}" for n in range(part.shape[1])], axis=1).to_dict("records")
