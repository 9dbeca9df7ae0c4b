"""A raster as a layer of polygons, with all that the fit would otherwise have to guess."""

from dataclasses import replace
from typing import Any

import numpy as np
import shapely
from pyproj import CRS

from nig_gis.core.arrays import Flags, Ints, Points, as_points, as_xy
from nig_gis.core.distances import degrees_per_unit, in_degrees
from nig_gis.core.errors import InputError
from nig_gis.core.geometries import Geometries, repaired
from nig_gis.core.patches import Patches, Rings
from nig_gis.curves.input.frames import Frame
from nig_gis.curves.input.inputs import Tracing
from nig_gis.curves.input.survey import Grid, Survey, cell_of
from nig_gis.curves.rasters.meaning import Meaning, meaning_of
from nig_gis.curves.rasters.sources import as_raster
from nig_gis.files.crs import settle_crs
from nig_gis.files.layer import Layer
from nig_gis.files.raster import Raster, check_corners

# In cells. A neck only says which cells are joined: the fit widens it, and areas stay cell counts.
_NECK = 5e-5
_TOLERANCE_FOR_SCORES = 0.3  # more rounds off real detail, and less follows their noise
_FRAME_MARGIN = 1e-3


def trace(
    raster: Any,
    *,
    threshold: float | None = None,
    nodata: Any = None,
    connectivity: int = 4,
    band: Any = None,
    transform: Any = None,
    crs: Any = None,
) -> tuple[Layer, Tracing]:
    """A polygon for each patch of one class; the options are those of `vectorize`."""
    if connectivity not in (4, 8):
        raise InputError(f"connectivity must be 4 or 8, not {connectivity!r}.")
    meaning = meaning_of(as_raster(raster, band, nodata, transform), threshold)
    raster = meaning.raster
    check_corners(raster.name, meaning.codes)
    extent = _extent(raster)
    crs = settle_crs(Layer(_placed(extent, raster, None), raster.crs, None, range(1)), crs)
    outline = _placed(shapely.boundary(extent), raster, crs)
    repaired(outline, crs, range(1))  # refuses a CRS in degrees that the cells do not fit

    rings, nodes, bounds = _outlines(meaning, connectivity)
    points = _on_globe(raster.placed(nodes), raster, crs)
    layer = raster.layer(rings.polygons(points, bounds), meaning.classes, rings.codes)
    frame, sides = _frame(raster, crs), _sides(raster)
    cell = cell_of(sides, points if len(points) else frame.corners, crs)
    survey = Survey(cell.side, Grid.of_raster(*sides.tolist()), 0.0, cell, traced=True)
    if meaning.scores is not None:
        survey = replace(survey, detail=_TOLERANCE_FOR_SCORES * cell.side, grid=None)
    return replace(layer, crs=crs), Tracing(survey, frame, outline, rings.codes)


def necks(rings: Rings) -> Points:
    """The steps, in cells, that part the two rings at each joined corner."""
    steps = np.zeros(len(rings.corners), np.complex128)
    steps[rings.joined] = _NECK * rings.turns()
    return steps


def _outlines(meaning: Meaning, connectivity: int) -> tuple[Rings, Points, Ints]:
    """The patches' rings, and their points as column + i × row, with their bounds."""
    raster, patches, joins = meaning.raster, Patches(meaning.codes), None
    if connectivity == 8:
        joins = patches.thinner_diagonals(upside_down=raster.transform.determinant > 0)
        if raster.tiles:  # that touch at a corner have no room for a neck
            cells = patches.cells_round(patches.saddles[0])
            joins[_outside(raster).ravel()[cells].any(axis=0)] = 0
    if meaning.scores is None:
        rings = patches.rings(joins)
        return rings, rings.nodes if joins is None else rings.nodes + necks(rings), rings.bounds
    from nig_gis.curves.rasters.crossings import Crossings

    unscored = len(meaning.classes) - len(meaning.scores)
    crossings = Crossings(patches, meaning.scores, unscored, _outside(raster))
    joins = crossings.winning_diagonals() if joins is None else joins
    rings = patches.rings(joins, every_corner=True)
    return rings, *crossings.outlines(rings)


def _tiles(raster: Raster) -> tuple[tuple[slice, slice], ...]:
    height, width = raster.valid.shape
    return raster.tiles or ((slice(0, height), slice(0, width)),)


def _outside(raster: Raster) -> Flags:
    """By cell, rim included: whether no tile covers it."""
    outside = np.ones(np.add(raster.valid.shape, 2), np.bool_)
    for tile in _tiles(raster):
        outside[1:-1, 1:-1][tile] = False
    return outside


def _extent(raster: Raster) -> Geometries:
    """What the tiles cover, in cells."""
    boxes = [shapely.box(x.start, y.start, x.stop, y.stop) for y, x in _tiles(raster)]
    return np.array([shapely.simplify(shapely.union_all(boxes), 0)])


def _placed(shapes: Geometries, raster: Raster, crs: CRS | None) -> Geometries:
    return shapely.transform(
        shapes, lambda xy: as_xy(_on_globe(raster.placed(as_points(xy)), raster, crs))
    )


def _on_globe(points: Points, raster: Raster, crs: CRS | None) -> Points:
    """A grid whose first row is centred on a pole reaches half a cell past it, which is cut off."""
    if in_degrees(crs):
        pole, y = 90 / degrees_per_unit(crs), points.imag
        past = (np.abs(y) > pole) & (np.abs(y) < pole + 0.51 * abs(raster.transform.e))
        y[past] = np.copysign(pole, y[past])
    return points


def _sides(raster: Raster) -> Points:
    a, b, _, d, e, _ = raster.transform[:6]
    return np.array([complex(a, d), complex(b, e)])


def _frame(raster: Raster, crs: CRS | None) -> Frame:
    height, width = raster.valid.shape
    corners = raster.placed(np.array([0, width, complex(width, height), 1j * height]))
    corners = _on_globe(corners, raster, crs)[:: 1 if raster.transform.determinant > 0 else -1]
    return Frame(corners, np.zeros(4), _FRAME_MARGIN * float(np.abs(_sides(raster)).min()))
