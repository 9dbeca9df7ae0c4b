"""The layers in a file, which may be a zip archive or compressed, as GDAL addresses them."""

import os
import re
import zipfile
from contextlib import suppress
from html import unescape
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import pyogrio
from pyogrio.errors import DataSourceError

from nig_gis.files.formats import SHAPEFILE_SIDECARS, is_sidecar


class Address(NamedTuple):
    source: str
    layer: str | None


def is_archive(path: Path) -> bool:
    return path.suffix.lower() in (".zip", ".shz")


def source_of(path: Path, driver: str = "") -> str:
    """What to open for a file that is no archive, with a driver where GDAL cannot tell it."""
    return f"{driver}{':' * bool(driver)}{'/vsigzip/' * (path.suffix.lower() == '.gz')}{path}"


def layers_in(path: Path, driver: str = "") -> dict[str, Address]:
    """The layers with geometry, by the names that a user gives them."""
    if not is_archive(path):
        return _layers(source_of(path, driver))
    root, members = f"/vsizip/{{{path}}}", _members(path)
    # Downloads often add a KML or the like of the same rows, so Shapefiles come first.
    shapefiles = [member for member in members if member.suffix.lower() == ".shp"]
    found = [(m, m.stem, Address(f"{root}/{m}", None)) for m in shapefiles]
    for member in [] if found else dict.fromkeys(map(_dataset_of, members)):
        with suppress(DataSourceError):
            layers = _layers(f"{root}/{member}".removesuffix("/."))
            found += [(member, name, address) for name, address in layers.items()]
    if len({name for _, name, _ in found}) == len(found):
        return {name: address for _, name, address in found}
    return {
        str(member.with_suffix("")) if address.layer is None else f"{member}/{name}": address
        for member, name, address in found
    }


def holds_one_shapefile_only(path: Path) -> bool:
    """Whether nothing in an archive would be lost by writing its Shapefile anew."""
    members = _members(path, with_sidecars=True)
    endings = {member.suffix.lower() for member in members}
    stems = {member.with_suffix("") for member in members}
    return len(stems) == 1 and endings <= {".shp", *SHAPEFILE_SIDECARS}


def _layers(source: str) -> dict[str, Address]:
    return {name: Address(source, name) for name, kind in pyogrio.list_layers(source) if kind}


def _members(path: Path, *, with_sidecars: bool = False) -> list[PurePosixPath]:
    """The files under GDAL's names, which have no backslashes; not those that macOS adds."""
    with zipfile.ZipFile(path) as archive:
        names = [name.replace("\\", "/") for name in archive.namelist()]
    files = [PurePosixPath(name) for name in names if not name.endswith("/")]
    visible = [file for file in files if not file.name.startswith(".")]
    return [file for file in visible if with_sidecars or not is_sidecar(Path(file.name))]


def _dataset_of(member: PurePosixPath) -> PurePosixPath:
    """A file geodatabase is the folder of its tables."""
    in_database = member.parent.suffix.lower() == ".gdb" or member.suffix.startswith(".gdb")
    return member.parent if in_database else member


def files_behind_vrt(path: Path) -> list[Path]:
    """The files that a virtual layer names, whether from its own folder or from the working one."""
    names = re.findall(r"<SrcDataSource\b[^>]*>([^<]+)<", path.read_text("utf-8", "replace"))
    files = [folder / unescape(name.strip()) for name in names for folder in (path.parent, Path())]
    return list(filter(os.path.isfile, files))
