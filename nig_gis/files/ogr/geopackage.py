"""One layer written into a GeoPackage that may hold others, or be open in another program."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from nig_gis.core.errors import InputError
from nig_gis.files.formats import note
from nig_gis.files.staging import refuse_existing, scratch_folder, staged

_SECONDS_TO_WAIT_FOR_LOCK = 5.0


def layer_names(path: Path) -> list[str] | None:
    """The names of all layers; None if the file is not a GeoPackage."""
    if not path.is_file():
        return None
    try:
        with closing(sqlite3.connect(path, timeout=_SECONDS_TO_WAIT_FOR_LOCK)) as database:
            rows = database.execute("SELECT table_name FROM gpkg_contents")
            return [name for (name,) in rows]
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname in ("SQLITE_NOTADB", "SQLITE_ERROR", "SQLITE_CORRUPT"):
            return None
        raise InputError(f"{path} cannot be opened ({error}): close it elsewhere.") from None


def refuse_existing_layer(path: Path, name: str | None, overwrite: bool) -> None:
    """Refuse to replace anything unless asked. A layer with a new name replaces nothing."""
    names = layer_names(path)
    is_new = name is not None and names is not None and name.lower() not in map(str.lower, names)
    refuse_existing(path, overwrite or is_new)


@contextmanager
def working_copy(path: Path, name: str | None, overwrite: bool) -> Iterator[tuple[Path, str]]:
    """Yield a copy of the GeoPackage and the layer's name in it, then put the copy in its place.

    Both copies go through SQLite, as one transaction each. Renaming a file over a database that
    QGIS has open would pair it with the old one's write-ahead log, and corrupt it.
    """
    refuse_existing_layer(path, name, overwrite)
    names = layer_names(path)
    wanted = name or path.stem
    if names is None:
        with staged(path, overwrite=overwrite) as temporary:
            yield temporary, wanted
        return
    wanted = next((each for each in names if each.lower() == wanted.lower()), wanted)
    with scratch_folder(path) as folder:
        _copy(path, copy := folder / path.name, path)
        yield copy, wanted
        # pyogrio starts afresh when it cannot open a file.
        if not set(names) <= set(layer_names(copy) or []):
            raise InputError(f"{path} cannot take a layer and keep its others: write a new file.")
        _copy(copy, path, path)
    if name is None and (others := [each for each in names if each != wanted]):
        note(f"The result is layer {wanted} of {path}, which still holds {', '.join(others)}.")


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
