"""A GeoPackage as the SQLite database that it is, which other programs may have open."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import quote

from nig_gis.core.errors import InputError

SECONDS_TO_WAIT_FOR_LOCK = 60.0
_SECONDS_BETWEEN_LOOKS_FOR_CTRL_C = 0.2


def quoted(name: str) -> str:
    """A table's or a column's name as SQL."""
    return '"{}"'.format(name.replace('"', '""'))


def connected(path: Path) -> closing[sqlite3.Connection]:
    """A connection that starts no transaction by itself."""
    # In a read-only folder, SQLite opens a file in write-ahead mode only as immutable.
    is_immutable = not os.access(path.parent, os.W_OK) and not os.path.exists(f"{path}-wal")
    uri = f"file:{quote(os.fsencode(path), safe='')}{'?immutable=1' * is_immutable}"
    return closing(
        sqlite3.connect(uri, timeout=SECONDS_TO_WAIT_FOR_LOCK, isolation_level=None, uri=True)
    )


def has_table(database: sqlite3.Connection, name: str) -> bool:
    """Whether there is a table of this name; a view does not count."""
    query = "SELECT 1 FROM main.sqlite_master WHERE type = 'table' AND name = ? COLLATE NOCASE"
    return database.execute(query, [name]).fetchone() is not None


def layer_names(path: Path) -> list[str] | None:
    """The names of all layers; None if the file is not a GeoPackage."""
    if not path.is_file():
        return None
    try:
        with connected(path) as database:
            return [name for (name,) in database.execute("SELECT table_name FROM gpkg_contents")]
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname in ("SQLITE_NOTADB", "SQLITE_ERROR", "SQLITE_CORRUPT"):
            return None
        raise InputError(f"{path} cannot be opened ({error}): close it elsewhere.") from None


def tables_behind(path: Path, layer: str) -> list[str] | None:
    """None if the layer is a table, and for a view the tables that any view's SQL names."""
    with connected(path) as database:
        if has_table(database, layer):
            return None
        found = database.execute(
            "SELECT DISTINCT t.name FROM sqlite_master t JOIN sqlite_master v"
            " ON v.type = 'view' AND t.type = 'table' AND instr(lower(v.sql), lower(t.name))"
        )
        return [name for (name,) in found]


@contextmanager
def transaction(path: Path) -> Iterator[sqlite3.Connection]:
    """Yield a connection whose changes appear together, while all other writers wait.

    GDAL must not open the file meanwhile: closing it would drop this process's POSIX locks.
    """
    try:
        with connected(path) as database:
            _lock(database)
            yield database
            database.execute("COMMIT")
    except sqlite3.Error as error:
        if _is_busy(error):
            raise InputError(f"{path} is locked by another program: close it there.") from None
        raise InputError(f"{path} cannot be written: {error}.") from None


def _lock(database: sqlite3.Connection) -> None:
    # SQLite's own wait does not let Python see a signal, so it is taken in short spells.
    deadline = time.monotonic() + SECONDS_TO_WAIT_FOR_LOCK
    database.execute(f"PRAGMA busy_timeout = {1000 * _SECONDS_BETWEEN_LOOKS_FOR_CTRL_C:.0f}")
    while not database.in_transaction:
        try:
            database.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError as error:
            if not _is_busy(error) or time.monotonic() > deadline:
                raise
    database.execute(f"PRAGMA busy_timeout = {1000 * SECONDS_TO_WAIT_FOR_LOCK:.0f}")


def _is_busy(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")
