"""SQLite files, as MLflow and Prefect keep them: addressed, checked, copied and set aside."""

import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

from nightcast.workspace import Workspace

# SQLITE_ERROR is a missing table. A lock, a permission or a full disk is not damage.
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


def sqlite_url(file: Path, driver: str = "sqlite") -> str:
    return f"{driver}:///{quote(str(file))}"


def connect(file: Path) -> closing[sqlite3.Connection]:
    """Raises where there is no file, instead of creating an empty one."""
    return closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=rw", uri=True, timeout=60))


def schema_revision(file: Path) -> str | None:
    """Alembic's revision, or None if the file is missing, empty or too damaged to tell."""
    return _first_value(file, "select version_num from alembic_version")


def is_intact(file: Path) -> bool:
    return schema_revision(file) is not None and _first_value(file, "pragma quick_check(1)") == "ok"


def copy(source: Path, target: Path) -> None:
    """The copy is consistent even while another process writes."""
    with connect(source) as old, closing(sqlite3.connect(target)) as new:
        old.backup(new)


def set_aside(workspace: Workspace, file: Path) -> None:
    """With its journals, which SQLite would otherwise apply to the file that replaces it."""
    for suffix in ("-journal", "-wal", "-shm", ""):
        if (part := file.with_name(file.name + suffix)).exists():
            workspace.set_aside(part)


def _first_value(file: Path, query: str) -> str | None:
    if not file.exists():
        return None
    try:
        with connect(file) as database:
            row = database.execute(query).fetchone()
    except UnicodeDecodeError:  # SQLite's message quotes the damaged bytes.
        return None
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF in _DAMAGE:
            return None
        raise
    return None if row is None else str(row[0])
