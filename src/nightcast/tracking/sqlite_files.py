"""SQLite files, as MLflow and Prefect keep them: addressed, checked, copied and set aside."""

import errno
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import quote

from nightcast.files import replacing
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


def compress(source: Path, backup: Path) -> None:
    """A consistent copy in Zstandard, which takes about a tenth of the space."""
    import pyarrow as pa  # Here, so that `status` starts without it.

    with replacing(backup) as temporary, _scratch_file(backup) as plain:
        copy(source, plain)
        with plain.open("rb") as content, pa.output_stream(str(temporary), "zstd") as stream:
            shutil.copyfileobj(content, stream)


def restore(backup: Path, target: Path) -> bool:
    """Undoes `compress`, unless the backup is missing or damaged."""
    import pyarrow as pa

    try:
        content = pa.input_stream(pa.py_buffer(backup.read_bytes()), "zstd").read()
    except OSError as error:
        if error.errno not in (None, errno.ENOENT):  # Arrow's error for damage has no number.
            raise
        return False
    with _scratch_file(target) as plain:
        plain.write_bytes(content)
        if not is_intact(plain):
            return False
        with replacing(target) as temporary:
            plain.replace(temporary)
    return True


@contextmanager
def _scratch_file(beside: Path) -> Iterator[Path]:
    """Of one name, so that kills leave no more than one. Use it with the database's lock held."""
    (file := beside.with_name(".scratch.db")).unlink(missing_ok=True)
    try:
        yield file
    finally:
        file.unlink(missing_ok=True)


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
