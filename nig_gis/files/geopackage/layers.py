"""One layer written into a GeoPackage that may hold others, or be open in another program.

GDAL writes into a copy, and one transaction takes the changes over. Renaming the copy over a
database that QGIS has open would pair it with the old one's write-ahead log, and corrupt it.
"""

import os
from collections.abc import Callable
from pathlib import Path

from nig_gis.core.errors import InputError
from nig_gis.files.formats import note
from nig_gis.files.geopackage import transfer
from nig_gis.files.geopackage.database import connected, layer_names, transaction
from nig_gis.files.sources import refuse_source
from nig_gis.files.staging import OutputExistsError, refuse_existing, scratch_folder, staged


def refuse_existing_layer(path: Path, name: str | None, overwrite: bool) -> None:
    """Refuse to replace anything unless asked. A layer with a new name replaces nothing."""
    names = layer_names(path)
    if names is None:
        refuse_existing(path, overwrite)
        return
    refuse_source(path, name or path.stem)
    if not overwrite and (name is None or name.lower() in map(str.lower, names)):
        raise OutputExistsError.at(path)


def put_layer(
    path: Path,
    name: str | None,
    overwrite: bool,
    write: Callable[[Path, str], None],
    *,
    geometry_only: bool = False,
) -> None:
    """Have `write(file, layer)` add or replace a layer, whole or not at all.

    With `geometry_only`, the layer exists and has the same rows, and all else about it stays.
    """
    if layer_names(path) is None:
        try:
            with staged(path, overwrite=overwrite and os.path.lexists(path)) as temporary:
                write(temporary, name or path.stem)
            return
        except OutputExistsError:
            # Unless another run has made the GeoPackage meanwhile, which then takes this layer.
            if layer_names(path) is None:
                raise
    with scratch_folder(path) as folder, transaction(path) as database:
        refuse_existing_layer(path, name, overwrite)
        names, wanted = layer_names(path) or [], name or path.stem
        wanted = next((each for each in names if each.lower() == wanted.lower()), wanted)
        with connected(path) as original, connected(copy := folder / path.name) as copied:
            original.backup(copied)
        write(copy, wanted)
        # pyogrio starts afresh when it cannot open a file.
        if not set(names) <= set(layer_names(copy) or []):
            raise InputError(f"{path} cannot take a layer and keep its others: write a new file.")
        database.execute("ATTACH ? AS copy", [str(copy)])
        (transfer.take_geometry if geometry_only else transfer.take_layer)(database, wanted)
    if name is None and (others := [each for each in names if each != wanted]):
        note(f"The result is layer {wanted} of {path}, which still holds {', '.join(others)}.")
