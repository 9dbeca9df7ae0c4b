"""The places that statements refer to, in the model's plane."""

import cmath
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import shapely

from nig_gis.core.arrays import Points, as_points, as_xy
from nig_gis.core.distances import Distance, known_crs
from nig_gis.core.errors import InputError
from nig_gis.core.geometries import Geometries
from nig_gis.core.notes import note
from nig_gis.zones.kernel.scene import Floats, Indices
from nig_gis.zones.locate.measures import nearest
from nig_gis.zones.raster.grid import Bounds, extent
from nig_gis.zones.walls.model import Walls

_USUAL_SIZE = 25  # Metres. With no CRS, the median feature is taken for a building this large.
# Metres by which centre lines that meet may miss each other. More gives fewer false warnings at
# wide junctions, and misses more streets that never meet.
_WIDEST_JUNCTION = 30


@dataclass(frozen=True)
class Setting:
    """What all of a model's places share, worked out once."""

    walls: Walls

    @cached_property
    def extent(self) -> Bounds:
        return extent(self.walls.classes, None)

    @property
    def size(self) -> float:
        return self.walls.classes.faces.median_size

    @cached_property
    def is_on_earth(self) -> bool:
        crs = known_crs(self.walls.classes.plane.crs)
        return crs is not None and crs.geodetic_crs is not None

    @cached_property
    def streets(self) -> shapely.STRtree | None:
        """The streets' lines, in the plane."""
        if (streets := self.walls.streets) is None:
            return None
        return shapely.STRtree(self.walls.classes.plane.project(streets.lines, streets.crs))


@dataclass(frozen=True, eq=False)
class Place:
    """Points, lines or polygons that are spoken of as one thing."""

    name: str
    shape: shapely.Geometry
    setting: Setting
    feature: int | None = None  # Its position, if it is one of the model's.
    zones: tuple[int, ...] = ()  # If it is faces.
    scattered: bool = False  # Many things of one name, which have no common centre or size.

    @cached_property
    def dimension(self) -> int:
        return int(shapely.get_dimensions(self.shape))

    @cached_property
    def bounds(self) -> Floats:
        return shapely.bounds(self.shape)

    @cached_property
    def centre(self) -> complex:
        return complex(*shapely.get_coordinates(shapely.centroid(self.shape))[0])

    @property
    def has_centre(self) -> bool:
        """Whether people measure from its middle too, and not only from its nearest point."""
        return self.dimension == 2 and not self.scattered

    @cached_property
    def size(self) -> float:
        """A polygon's, or that of a face's feature; otherwise 0."""
        if self.feature is not None:
            return float(self.setting.walls.classes.faces.size[self.feature])
        return 4 * self.shape.area / self.shape.length if self.dimension == 2 else 0.0

    @cached_property
    def width(self) -> float:
        """The distance across its edge over which being inside goes from 10% to 90%."""
        if self.feature is None:
            return min(self.size or math.inf, self.setting.size) / 4
        return float(self.setting.walls.classes.feature_width[self.feature])

    @cached_property
    def metre(self) -> float:
        """The length in the plane of a metre on the ground here."""
        plane = self.setting.walls.classes.plane
        if self.setting.is_on_earth:
            return Distance(1.0, True).in_layer_units(plane.crs, self._xy[0])
        return plane.metre if plane.crs is not None else self.setting.size / _USUAL_SIZE

    @cached_property
    def edges(self) -> tuple[Points, Points]:
        """Their starts and stops. A point is an edge of no length."""
        parts = shapely.get_parts(self.shape)
        parts = shapely.get_rings(parts) if self.dimension == 2 else parts
        xy, part = shapely.get_coordinates(parts, return_index=True)
        points, joined = as_points(xy), part[1:] == part[:-1]
        return (points[:-1][joined], points[1:][joined]) if self.dimension else (points, points)

    @cached_property
    def hull(self) -> "Place":
        """A polygon without its recesses; anything else as it is."""
        return Place(self.name, self.shape.convex_hull, self.setting) if self.has_centre else self

    def measure(self, points: Points) -> tuple[Floats, Points, Indices]:
        """Each point's distance, negative inside; its offset from the nearest edge; that edge."""
        return nearest(points, *self.edges, self.dimension == 2)

    def heading(self, bearing: float) -> complex:
        """The unit vector in the plane for a bearing from here."""
        angle = math.radians(self.setting.walls.classes.handedness * (bearing - self._up))
        return 1j * cmath.exp(-1j * angle)

    def facade(self, side: str) -> "Facade | None":
        """Its front or back walls, where streets tell them."""
        walls = self.setting.walls
        if self.feature is None or self.zones or walls.fronts is None:
            return None
        own = np.arange(*walls.layout.feature.searchsorted([self.feature, self.feature + 1]))
        if not len(own := own[walls.fronts.side[own] == side]):
            return None
        parts, wall = shapely.get_parts(walls.layout.lines[own], return_index=True)
        street = pd.factorize(walls.fronts.street[own[wall]], use_na_sentinel=False)[0]
        setback = np.nan_to_num(walls.fronts.setback[own[wall]])
        claim = np.bincount(street, shapely.length(parts) / (setback + self.size / 4))
        edges = shapely.get_num_points(parts) - 1
        return Facade(
            Place(self.name, shapely.multilinestrings(parts), self.setting),
            setback.repeat(edges),
            (claim / claim.max())[street].repeat(edges),
        )

    def way_to_street(self) -> complex | None:
        """From its centre to the nearest street, if there are streets and it is not one itself."""
        if (streets := self.setting.streets) is None or self.dimension == 1 or self.scattered:
            return None
        centre = shapely.Point(self._xy[0])
        line = shapely.shortest_line(centre, streets.geometries[streets.nearest(centre)])
        return complex(as_points(shapely.get_coordinates(line))[1] - self.centre) or None

    @property
    def _xy(self) -> Floats:
        return np.array([[self.centre.real, self.centre.imag]])

    @cached_property
    def _up(self) -> float:
        """The bearing of the plane's +y."""
        classes = self.setting.walls.classes
        true = classes.north == "true"
        return float(classes.plane.azimuths(self._xy, np.array([[1.0, 0.0]]), true=true)[0])


@dataclass(frozen=True)
class Facade:
    """Walls, and two values for each of their edges."""

    walls: Place
    setback: Floats
    rank: Floats  # Its street's frontage for its setback, as a share of the main street's.


Landmark = tuple[Place, ...]
"""What a name stands for: any one of these."""


def joined(shapes: Geometries) -> shapely.Geometry:
    """Shapes of one dimension as one."""
    if len(shapes) == 1:
        return shapes[0]
    is_lines = shapely.get_dimensions(shapes[0]) == 1
    return (
        shapely.multilinestrings(shapely.get_parts(shapes))
        if is_lines
        else shapely.union_all(shapes)
    )


def crossings(one: Landmark, other: Landmark, bearing: float | None = None) -> Landmark:
    """Where two streets meet or else come closest; with a bearing, that corner of the junction."""
    first, second = (shapely.union_all([place.shape for place in each]) for each in (one, other))
    metre, link = one[0].metre, shapely.shortest_line(first, second)
    if link.length > _WIDEST_JUNCTION * metre:
        note(f"{one[0].name} and {other[0].name} do not meet: took where they come closest.")
    meetings = shapely.get_parts(first & second) if link.length == 0 else []
    spots = as_points(
        shapely.get_coordinates(shapely.centroid(meetings if len(meetings) else link))
    )
    if bearing is not None:
        spots = spots + one[0].heading(bearing) * _WIDEST_JUNCTION / 3 * metre
    return (_spot(one[0], spots),)


def corners(landmark: Landmark) -> Landmark:
    """The plain corners of polygons, or the ends and bends of lines."""
    spots = []
    for place in landmark:
        rough = place.shape.convex_hull.simplify(place.size / 4 + place.metre)
        spots.append(_spot(place, as_points(shapely.get_coordinates(rough))))
    return tuple(spots)


def extremes(landmark: Landmark, bearing: float) -> Landmark:
    """The end or corner of each place that lies farthest this way."""
    spots = []
    for place in landmark:
        vertices = np.concatenate(place.edges)
        ahead = ((vertices - place.centre) / place.heading(bearing)).real
        # The end of a block is a whole wall, though one of its corners juts out a little more.
        tips = np.unique(vertices[ahead >= ahead.max() - place.size / 10])
        spots.append(_spot(place, tips.mean(keepdims=True)))
    return tuple(spots)


def middles(landmark: Landmark) -> Landmark:
    """The point of each place that is nearest to its centroid."""
    links = (shapely.shortest_line(place.shape, place.shape.centroid) for place in landmark)
    spots = (as_points(shapely.get_coordinates(link)[:1]) for link in links)
    return tuple(map(_spot, landmark, spots))


def courtyards(landmark: Landmark) -> Landmark:
    """The holes in polygons."""
    areas = [place.shape for place in landmark if place.dimension == 2]
    holes = [shapely.Polygon(ring) for part in shapely.get_parts(areas) for ring in part.interiors]
    if not holes:
        raise InputError(f'{landmark[0].name} is drawn with no courtyard: write "behind" or "at".')
    return (Place(landmark[0].name, joined(np.array(holes)), landmark[0].setting),)


def _spot(whole: Place, points: Points) -> Place:
    return Place(whole.name, shapely.multipoints(as_xy(points)), whole.setting)
