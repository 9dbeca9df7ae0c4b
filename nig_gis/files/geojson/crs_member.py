"""The legacy `crs` member, which GeoJSON and TopoJSON files use to name a CRS."""

from functools import lru_cache

from msgspec.json import decode
from pyproj import CRS

from nig_gis.core.errors import InputError
from nig_gis.files.crs import parse_crs
from nig_gis.files.geojson.texts import Members

DEGREES = "EPSG:4326"


@lru_cache(maxsize=64)
def named_crs(text: bytes) -> CRS | None:
    """The CRS in the text of a legacy crs member."""
    match decode(text):
        case None:
            return None
        case {"properties": {"name": str(name)}} | str(name):
            return parse_crs(DEGREES if name.endswith("CRS84") else name)
        case {"properties": {"code": code}}:
            return parse_crs(f"EPSG:{code}")
    raise InputError("The crs member names no CRS: remove it, and give the CRS with --crs.")


@lru_cache(maxsize=64)
def crs_member(text: str | None) -> Members:
    """The legacy member that names this CRS; none for degrees."""
    if text is None:
        return {"crs": None}
    crs = CRS.from_user_input(text)
    if crs.equals(DEGREES, ignore_axis_order=True):
        return {}
    code = crs.to_authority(min_confidence=90)
    name = "urn:ogc:def:crs:{}::{}".format(*code) if code else crs.to_wkt()
    return {"crs": {"type": "name", "properties": {"name": name}}}
