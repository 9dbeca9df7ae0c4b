"""The plane in which a layer is modelled, and how it relates to its CRS and the ground."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import shapely
from pyproj import CRS, Proj, Transformer
from pyproj.crs import ProjectedCRS
from pyproj.crs.coordinate_operation import StereographicConversion
from pyproj.exceptions import ProjError

from nig_gis.core.distances import (
    Distance,
    degrees_per_unit,
    in_degrees,
    longitude_first,
    parse_distance,
    plain_lonlat,
)
from nig_gis.core.errors import InputError
from nig_gis.core.geometries import Geometries, is_valid, made_valid
from nig_gis.zones.kernel.scene import Floats

# Degrees of arc from the centre. At the first, a stereographic plane's scale is 1% too large.
# Wider ones accept more layers without a crs, and distort their distances more.
WIDEST_LAYER, WIDEST_FEATURE = 11.4, 120.0


@dataclass(frozen=True)
class Plane:
    """A projected CRS, or none, that stands in for the layer's."""

    layer_crs: CRS | None
    crs: CRS | None
    centre: Floats

    def project(self, geometries: Geometries, source: CRS | None = None) -> Geometries:
        """Geometries of the layer, or of another CRS, in the plane."""
        return reproject(geometries, source or self.layer_crs, self.crs)

    def project_xy(self, xy: Floats, source: CRS | None = None) -> Floats:
        return reproject_xy(xy, source or self.layer_crs, self.crs)

    def unproject(self, geometries: Geometries) -> Geometries:
        """Geometries of the plane in the layer's CRS; in degrees, cut at the antimeridian."""
        result = reproject(geometries, self.crs, self.layer_crs)
        if not in_degrees(self.layer_crs):
            return result
        west, _, east, _ = shapely.bounds(result).T
        if not (wraps := (east - west) * degrees_per_unit(self.layer_crs) > 180).any():
            return result
        # Edges that are straight here are curved in degrees, most of all near a pole.
        box = shapely.total_bounds(geometries)
        geometries = shapely.segmentize(geometries, (box[2:] - box[:2]).max() / 500)
        geometries[wraps] = shapely.difference(geometries[wraps], self._antimeridian())
        return reproject(geometries, self.crs, self.layer_crs)

    def _antimeridian(self) -> shapely.Geometry:
        """A sliver along 180°, with a speck at the nearer pole, in the plane."""
        unit = degrees_per_unit(self.layer_crs)
        latitude = reproject_xy(self.centre[None], self.crs, self.layer_crs)[0, 1] * unit
        south, north = np.clip([latitude - 80, latitude + 80], -89.99995, 89.99995)
        seam = shapely.box(180 - 2e-6, south, 180 + 2e-6, north).segmentize(0.01)
        pole = np.column_stack(
            [np.arange(-180, 180, 10), np.full(36, np.copysign(89.9999, latitude))]
        )
        cuts = shapely.transform(np.array([seam, shapely.Polygon(pole)]), lambda xy: xy / unit)
        cuts = shapely.make_valid(self.project(cuts))
        return shapely.union_all(cuts if abs(latitude) > 10 else cuts[:1])

    @property
    def unit(self) -> float:
        """The length in the plane of a bare 1."""
        if self.crs is None or self.layer_crs is None:
            return 1.0
        metres = 1.0 if in_degrees(self.layer_crs) else _metres_per_unit(self.layer_crs)
        return metres / _metres_per_unit(self.crs)

    @property
    def metre(self) -> float:
        """The length in the plane of a nominal metre, or 1 with no CRS."""
        return 1.0 if self.crs is None else 1 / _metres_per_unit(self.crs)

    def length(self, given: float | str, name: str) -> float:
        """The option `name` as a length in the plane."""
        distance = parse_distance(given, name, self.layer_crs)
        if distance.on_ground and str(given).strip()[-1].isalpha():
            ground = distance.in_layer_units(self.crs, self.centre)
            # Where the plane is true to scale, 2 m is 2, not 2.0000001.
            return distance.value if abs(ground / distance.value - 1) < 1e-6 else ground
        return distance.value * self.unit

    def describe(self, length: float) -> str:
        """A length in the plane, as a bare number and its unit."""
        return Distance(length / self.unit, False).describe(self.layer_crs)

    def metres_between(self, start: Floats, stops: Floats) -> Floats:
        """The distances on the ground from one point of the plane to others."""
        if self.crs is None or (geod := self.crs.get_geod()) is None:
            return np.hypot(*(stops - start).T) / self.metre
        starts = np.broadcast_to(start, stops.shape)
        here, there = (_projection(self.crs)(x, y, inverse=True) for x, y in (starts.T, stops.T))
        return geod.inv(*here, *there)[2]

    def azimuths(self, at: Floats, heading: Floats, *, true: bool) -> Floats:
        """The bearing of the left-hand normal of each heading, from true north or else from +y."""
        geod = self.crs.get_geod() if true and self.crs is not None else None
        if geod is None or self.crs is None:
            bearing = np.degrees(np.arctan2(-heading[:, 1], heading[:, 0]))
        else:
            step = heading / np.hypot(*heading.T)[:, None] / _metres_per_unit(self.crs)
            places = at.T, (at + step).T, (at + step[:, ::-1] * [-1, 1]).T
            here, ahead, aside = (_projection(self.crs)(x, y, inverse=True) for x, y in places)
            along, out = geod.inv(*here, *ahead)[0], geod.inv(*here, *aside)[0]
            # Right angles are taken on the ground, since a plane may shear or mirror them.
            bearing = along + 90 * np.sign(np.sin(np.radians(out - along)))
        return np.asarray(bearing, float).round(5) % 360


def choose_plane(
    geometries: Geometries, layer_crs: CRS | None, crs: Any, widest: float
) -> tuple[Plane, Geometries]:
    """The plane for a layer, and its valid polygons there."""
    if crs is not None:
        crs = _given_crs(crs, layer_crs)
    elif layer_crs is not None and in_degrees(layer_crs):
        base = plain_lonlat(layer_crs)
        lonlat = reproject_xy(shapely.get_coordinates(geometries), layer_crs, base)
        crs = _local_crs(lonlat, base, widest)
    else:
        crs = layer_crs
    projected = reproject(geometries, layer_crs, crs)
    west, south, east, north = shapely.total_bounds(projected)
    if projected is not geometries:
        if not np.isfinite([west, south, east, north]).all():
            raise InputError(f"The layer reaches outside {crs.name}: choose another crs.")
        broken = ~is_valid(projected)
        projected[broken] = made_valid(projected[broken])
    return Plane(layer_crs, crs, np.array([west + east, south + north]) / 2), projected


def refuse_lone_crs(name: str, crs: CRS | None, layer_crs: CRS | None) -> None:
    """Refuse an option that has a CRS where the layer has none to bring it to."""
    if crs is not None and layer_crs is None:
        raise InputError(f"{name} have a CRS and the polygons have none: set one, or drop theirs.")


def reproject_xy(xy: Floats, source: CRS | None, target: CRS | None) -> Floats:
    """Coordinates in another CRS; with either CRS unknown, they are taken as they are."""
    if source is None or target is None or source == target:
        return xy
    return np.column_stack(_transformer(source, target).transform(xy[:, 0], xy[:, 1]))


def reproject(geometries: Geometries, source: CRS | None, target: CRS | None) -> Geometries:
    if source is None or target is None or source == target:
        return geometries
    return shapely.transform(geometries, lambda xy: reproject_xy(xy, source, target))


@lru_cache(maxsize=256)
def _transformer(source: CRS, target: CRS) -> Transformer:
    try:
        return Transformer.from_crs(
            longitude_first(source), longitude_first(target), always_xy=True
        )
    except ProjError:
        raise InputError(f"No way leads from {source.name} to {target.name}: check both.") from None


@lru_cache(maxsize=256)
def _projection(crs: CRS) -> Proj:
    return Proj(crs)


def _metres_per_unit(crs: CRS) -> float:
    return crs.axis_info[0].unit_conversion_factor


def _given_crs(given: Any, layer_crs: CRS | None) -> CRS:
    try:
        crs = CRS.from_user_input(given)
    except ProjError:
        raise InputError(f"crs {given!r} is unknown: give a code such as EPSG:32633.") from None
    if not crs.is_projected:
        raise InputError(f"crs must be projected, such as a UTM zone, and {crs.name} is not.")
    if layer_crs is None:
        raise InputError("crs needs the layer to have a CRS to project from: set that first.")
    return crs


def _local_crs(lonlat: Floats, layer_crs: CRS, widest: float) -> CRS:
    """A stereographic plane, which is conformal and indifferent to poles and the antimeridian."""
    lon, lat = (lonlat * layer_crs.axis_info[0].unit_conversion_factor).T
    directions = np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
    x, y, z = centre = directions.min(axis=1) + directions.max(axis=1)
    if not (centre @ directions).min() > np.cos(np.radians(widest)) * np.linalg.norm(centre):
        alone = ", or model each polygon alone with per_feature=True (--per-feature)"
        raise InputError(
            "The layer is in degrees and too wide for one local projection: give a projected CRS"
            f" with crs= (--model-crs){alone * (widest == WIDEST_LAYER)}."
        )
    # Rounded to about a kilometre, so that neighbours modelled alone share one slow set-up.
    origin = np.degrees([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]).round(2)
    return _stereographic(layer_crs, *origin.tolist())


@lru_cache(maxsize=256)
def _stereographic(layer_crs: CRS, latitude: float, longitude: float) -> CRS:
    conversion = StereographicConversion(latitude, longitude)
    local = ProjectedCRS(conversion, "Local stereographic", geodetic_crs=layer_crs.geodetic_crs)
    return CRS(local.to_wkt())
