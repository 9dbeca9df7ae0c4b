"""The file formats, told apart by their endings."""

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from nig_gis.core import notes
from nig_gis.core.errors import InputError, require_choice

STREAM = Path("-")
"""The name of standard input and standard output."""


class NotALayerError(InputError):
    """The file is sound, but holds something other than a layer."""


class FileWarning(UserWarning):
    """Something about a file that does not stop the work, such as what its format cannot hold."""


def missing_error(path: Path) -> InputError:
    return InputError(f"{path} does not exist: check its name and folder.")


def note(message: str) -> None:
    """Tell the user something about a file."""
    notes.note(message, FileWarning, stacklevel=2)


@dataclass(frozen=True)
class Format:
    name: str
    title: str
    endings: tuple[str, ...]
    driver: str = ""


GEOJSON = Format("geojson", "GeoJSON", (".geojson", ".json"))
SEQUENCE = Format(
    "geojsonseq", "GeoJSONSeq", (".geojsonl", ".geojsons", ".geojsonseq", ".ndjson", ".jsonl")
)
TOPOJSON = Format("topojson", "TopoJSON", (".topojson",))
GEOPACKAGE = Format("gpkg", "GeoPackage", (".gpkg",), "GPKG")
SHAPEFILE = Format("shp", "Shapefile", (".shp",), "ESRI Shapefile")
ZIPPED = Format("shp.zip", "Shapefile", (".shp.zip", ".zip", ".shz"), "ESRI Shapefile")
FLATGEOBUF = Format("fgb", "FlatGeobuf", (".fgb",), "FlatGeobuf")
PARQUET = Format("parquet", "GeoParquet", (".parquet", ".geoparquet"))
RASTER = Format("raster", "raster", (".tif", ".tiff", ".img", ".asc"))

JSON_FORMATS = (GEOJSON, SEQUENCE, TOPOJSON)
WRITABLE = {
    each.name: each
    for each in (GEOJSON, SEQUENCE, TOPOJSON, GEOPACKAGE, SHAPEFILE, ZIPPED, FLATGEOBUF, PARQUET)
}
SHAPEFILE_SIDECARS = (".shx", ".dbf", ".prj", ".cpg", ".qpj", ".qix", ".sbn", ".sbx")
RASTER_SIDECARS = (".aux.xml", ".ovr", ".msk", ".vat.dbf")
_DOUBLE_ENDING = re.compile(r"(\.(shp|gdb|gpkg)\.zip|\.[a-z]+\.gz)$", re.IGNORECASE)
_BY_ENDING = {ending: each for each in (*WRITABLE.values(), RASTER) for ending in each.endings}


def split_name(path: Path) -> tuple[str, str]:
    """A file's name as its stem and its ending, where ".shp.zip" or ".json.gz" is one ending."""
    double = _DOUBLE_ENDING.search(path.name)
    cut = double.start() if double else len(path.name) - len(path.suffix)
    return path.name[:cut], path.name[cut:]


@lru_cache(maxsize=16)
def format_of(path: Path) -> Format | None:
    """The format that the file's ending stands for."""
    return GEOJSON if path == STREAM else _BY_ENDING.get(split_name(path)[1].lower())


def json_format_of(path: Path) -> Format | None:
    """The kind of JSON that the file is named as, compressed or not."""
    found = format_of(path.with_suffix("") if path.suffix.lower() == ".gz" else path)
    return found if found in JSON_FORMATS else None


def sidecars(path: Path) -> list[Path]:
    """The files that belong with a Shapefile or a GeoTIFF of this name, if they exist."""
    ending = path.suffix.lower()
    if ending == ".shp":
        return [path.with_suffix(s) for end in SHAPEFILE_SIDECARS for s in (end, end.upper())]
    if ending in (".tif", ".tiff"):
        return [path.with_name(path.name + end) for end in RASTER_SIDECARS]
    return []


def is_sidecar(path: Path) -> bool:
    """Whether the file only accompanies a Shapefile, a raster, a MapInfo file or a database."""
    others = (".shp.xml", ".qml", ".qmd", ".mid", ".csvt", "-wal", "-shm", "-journal")
    worlds = (".tfw", ".pgw", ".jgw", ".wld")
    return path.name.lower().endswith((*SHAPEFILE_SIDECARS, *RASTER_SIDECARS, *others, *worlds))


def output_format(path: Path, name: str | None = None) -> Format:
    """The format to write: the one named, or else the one that the ending stands for."""
    by_ending = format_of(path)
    if name is None:
        if by_ending is None or by_ending is RASTER:
            endings = ", ".join(each.endings[0] for each in WRITABLE.values())
            raise InputError(f"The name {path} tells no vector format: end it in one of {endings}.")
        return by_ending
    require_choice("format", name, list(WRITABLE))
    chosen = WRITABLE[name]
    if {chosen, by_ending} <= {GEOJSON, SEQUENCE} or chosen is by_ending:
        return chosen
    if may_be_topojson(path, name):
        return chosen
    if path == STREAM:
        raise InputError(
            f"Standard output takes geojson, geojsonseq or topojson, not {name}: name a file."
        )
    if by_ending is not None or chosen in (SHAPEFILE, ZIPPED):
        raise InputError(f"The name {path} does not fit {name}: end it in {chosen.endings[0]}.")
    return chosen


def may_be_topojson(path: Path, format: str | None) -> bool:
    """Whether TopoJSON is asked for under a name that otherwise stands for GeoJSON."""
    return format == TOPOJSON.name and (path == STREAM or path.suffix.lower() == ".json")


def is_partitioned(path: Path) -> bool:
    """Whether a folder is one GeoParquet layer in parts, as Dask, Spark and Hive write them."""
    if not path.is_dir():
        return False
    if format_of(path) is PARQUET or any(path.glob("part[.-][0-9]*.parquet")):
        return True
    entries = (entry for entry in path.iterdir() if not entry.name.startswith((".", "_")))
    is_hive = all("=" in entry.name and entry.is_dir() for entry in entries)
    return is_hive and any(path.glob("*=*/**/*.parquet"))
