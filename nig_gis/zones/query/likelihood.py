"""How likely a statement is to be made of each cell of a grid."""

from dataclasses import replace

import numpy as np
import shapely

from nig_gis.core.errors import InputError
from nig_gis.zones.faces.classes import Classes
from nig_gis.zones.faces.compass import POINTS
from nig_gis.zones.faces.inputs import LOG_ODDS
from nig_gis.zones.faces.outline import as_patches, rings_of, scene_of
from nig_gis.zones.kernel.field import Field
from nig_gis.zones.kernel.scene import Floats, Singles
from nig_gis.zones.query.statements import Gazetteer, Landmark, Statement
from nig_gis.zones.raster.grid import Bounds, Grid
from nig_gis.zones.raster.painter import Painter

Mask = np.ndarray


def likelihood(
    statement: Statement, names: Gazetteer, grid: Grid, near: float | None
) -> tuple[Singles, Mask]:
    """P(statement | cell), and the cells where it plainly holds."""
    classes = names.classes
    mark = names.find(statement.name, face_first=statement.relation == "front")
    if statement.relation == "inside":
        chance, holds = _inside(classes, mark, grid, statement)
    elif statement.relation == "front":
        chance, holds = _in_front(classes, mark, grid)
    elif statement.relation == "side":
        chance, holds = _to_the_side(classes, mark, grid, POINTS.index(statement.detail))
    else:
        chance, holds = _near(classes, mark, grid, statement, near)
    chance = np.nan_to_num(chance, copy=False)
    return (1 - chance, ~holds) if statement.negated else (chance, holds)


def support(statement: Statement, names: Gazetteer, near: float | None) -> Bounds | None:
    """A box outside which the statement is all but ruled out, if there is one."""
    if statement.negated or statement.relation in ("front", "side"):
        return None
    mark = names.find(statement.name, face_first=False)
    reach, width = _reach_and_width(names.classes, mark, statement, near)
    west, south, east, north = _shape(names.classes, mark).bounds
    pad = reach + 2.5 * width
    return west - pad, south - pad, east + pad, north + pad


def _reach_and_width(
    classes: Classes, mark: Landmark, statement: Statement, near: float | None
) -> tuple[float, float]:
    """How far from the landmark the statement is as likely as not, and how soft that edge is."""
    width = LOG_ODDS / _steepness(classes, mark)
    if statement.relation == "inside":
        return 0.0, width
    if statement.relation == "within":
        reach = classes.plane.length(statement.detail, f"The distance in {statement.text!r}")
        return reach, min(reach / 2, width)
    sizes = classes.faces.size[classes.feature[_members(classes, mark)]]
    reach = near or float(np.median(sizes)) / 2
    return reach, reach


def _bands(field: Field, group: np.ndarray, count: int, classes: Classes, grid: Grid) -> Singles:
    field = replace(field, group=group.astype(np.int32))
    return Painter(field, classes.plane.crs, grid, [""] * count).paint_all().bands


def _members(classes: Classes, mark: Landmark) -> Mask:
    if mark.zones is not None:
        return np.isin(classes.zone, mark.zones)
    return np.isin(classes.feature, mark.features)


def _shape(classes: Classes, mark: Landmark) -> shapely.Geometry:
    if mark.zones is None:
        return shapely.union_all(classes.faces.outline.shapes[mark.features])
    return shapely.multilinestrings(
        classes.lines[_members(classes, mark)[len(classes.faces.size) :]]
    )


def _steepness(classes: Classes, mark: Landmark) -> float:
    return float(np.median(classes.field.steepness[_members(classes, mark)]))


def _inside_alone(
    shape: shapely.Geometry, steepness: float, classes: Classes, grid: Grid
) -> Singles:
    """1 / (1 + exp(steepness × signed distance)): the model of a shape with one face, unmitred."""
    rings = rings_of(shapely.normalize(np.array([shape])))
    member = np.arange(2, dtype=np.int32)
    scene = scene_of(rings.edges, rings, as_patches(rings.edges[:1]), member[1:], member[:0])
    return _bands(Field(scene, np.full(2, steepness), member), member, 1, classes, grid)[0]


def _inside(
    classes: Classes, mark: Landmark, grid: Grid, statement: Statement
) -> tuple[Singles, Mask]:
    if mark.zones is not None:
        raise InputError(
            f'{statement.text!r} names a face, which has no inside: use "in front of".'
        )
    group = np.ones(classes.faces.members)
    group[mark.features] = 0
    holds = _inside_alone(_shape(classes, mark), _steepness(classes, mark), classes, grid) > 0.5
    return _bands(classes.field, group, 1, classes, grid)[0], holds


def _in_front(classes: Classes, mark: Landmark, grid: Grid) -> tuple[Singles, Mask]:
    """A face's own probability, or that of all of a feature's faces."""
    group = np.where(_members(classes, mark), 0, 2)
    group[: len(classes.faces.size)] = 1
    chance, inside = _bands(classes.field, group, 2, classes, grid)
    # Measured against its peak, which is low for a face much shorter than the width.
    plain = max(np.fmax.reduce(chance, axis=None) / 4, 0.02)
    return chance, (chance > plain) & (inside < 0.25)


def _near(
    classes: Classes, mark: Landmark, grid: Grid, statement: Statement, near: float | None
) -> tuple[Singles, Mask]:
    """The interior of the landmark's buffer, with an edge that is vague for "near"."""
    reach, width = _reach_and_width(classes, mark, statement, near)
    buffer = _shape(classes, mark).buffer(reach)
    chance = _inside_alone(buffer, LOG_ODDS / width, classes, grid)
    return chance, chance > 0.5


def _to_the_side(classes: Classes, mark: Landmark, grid: Grid, point: int) -> tuple[Singles, Mask]:
    """Outside the landmark, and by that side of the compass octagon around it.

    The two diagonal sides next to it count half, so "north" and "east" overlap in the north-east.
    """
    shape, steepness = _shape(classes, mark), _steepness(classes, mark)
    centre = shapely.get_coordinates(shape.centroid)
    normals = _compass_normals(classes, centre)
    reaches = ((shapely.get_coordinates(shape) - centre) @ normals.T).max(axis=0)
    weights = np.roll([1, 0.5, 0, 0, 0, 0, 0, 0.5], point)
    share = np.empty(grid.shape, np.float32)
    for window in grid.windows(max(1, (1 << 15) // grid.shape[1]), grid.shape[1]):
        cells = np.mgrid[window[0] : window[1], window[2] : window[3]]
        xy = classes.plane.project_xy(grid.centres(*cells), grid.crs) - centre
        logits = steepness * (normals @ xy.T - reaches[:, None])
        sides = np.exp(np.maximum(logits - logits.max(axis=0), -60).astype(np.float32))
        share[window[0] : window[1]] = (weights @ sides / sides.sum(axis=0)).reshape(cells[0].shape)
    inside = _inside_alone(shape, steepness, classes, grid) if shape.area else np.zeros_like(share)
    return share * (1 - inside), (share > 0.3) & (inside < 0.25)


def _compass_normals(classes: Classes, at: Floats) -> Floats:
    """Unit vectors in the plane towards each compass point."""
    up = classes.plane.azimuths(at, np.array([[1.0, 0.0]]), true=classes.north == "true")
    angles = np.radians(classes.handedness * (45 * np.arange(8) - up))
    return np.column_stack([np.sin(angles), np.cos(angles)])
