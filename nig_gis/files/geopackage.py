"""One layer written into a GeoPackage that may hold others, or be open in another program."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from nig_gis.errors import InputError
from nig_gis.files.staging import refuse_existing, scratch_folder, staged

_SECONDS_TO_WAIT_FOR_LOCK = 5.0


def layer_names(path: Path) -> list[str] | None:
    """The names of all layers, in lower case; None if the file is not a GeoPackage."""
    if not path.is_file():
        return None
    try:
        with closing(sqlite3.connect(path, timeout=_SECONDS_TO_WAIT_FOR_LOCK)) as database:
            rows = database.execute("SELECT table_name FROM gpkg_contents")
            return [name.lower() for (name,) in rows]
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname in ("SQLITE_NOTADB", "SQLITE_ERROR", "SQLITE_CORRUPT"):
            return None
        raise InputError(f"{path} cannot be opened ({error}): close it elsewhere.") from None


def is_new_layer(path: Path, name: str | None) -> bool:
    """Whether writing the named layer adds to an existing GeoPackage, and replaces nothing."""
    return (
        name is not None and (names := layer_names(path)) is not None and name.lower() not in names
    )


@contextmanager
def working_copy(path: Path, name: str | None, overwrite: bool) -> Iterator[Path]:
    """Yield a copy of the GeoPackage, if there is one, and afterwards put it in its place.

    Both copies go through SQLite, as one transaction each. Renaming a file over a database that
    QGIS has open would pair it with the old one's write-ahead log, and corrupt it.
    """
    refuse_existing(path, overwrite or is_new_layer(path, name))
    if layer_names(path) is None:
        with staged(path, overwrite=overwrite) as temporary:
            yield temporary
        return
    with scratch_folder(path) as folder:
        _copy(path, folder / path.name, path)
        yield folder / path.name
        _copy(folder / path.name, path, path)


def _copy(source: Path, target: Path, shown: Path) -> None:
    def refuse_to_wait(status: int, remaining: int, total: int) -> None:
        if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            raise InputError(f"{shown} is locked by another program: close it there.")

    try:
        with (
            closing(sqlite3.connect(source, timeout=_SECONDS_TO_WAIT_FOR_LOCK)) as old,
            closing(sqlite3.connect(target, timeout=_SECONDS_TO_WAIT_FOR_LOCK)) as new,
        ):
            old.backup(new, progress=refuse_to_wait)
    except sqlite3.Error as error:
        raise InputError(f"{shown} cannot be written: {error}.") from None
