"""The formulas of docs/zones-model.md in plain float64, with no culling, and GEOS for distances."""

import numpy as np
import shapely
from scipy.special import softmax


def classic(corners, xy, steepness):
    """The model of a convex polygon: the interior, then a face from each corner to the next."""
    corners = np.asarray(corners, float)
    step = np.roll(corners, -1, axis=0) - corners
    normals = step[:, ::-1] * [1, -1] / np.hypot(*step.T)[:, None]
    normals *= 1 if shapely.LinearRing(corners).is_ccw else -1
    signed = ((xy[:, None] - corners) * normals).sum(axis=2)
    return softmax(steepness * np.column_stack([np.zeros(len(xy)), signed]), axis=1)


def classic_order(zones, corners):
    """The zone of each column of `classic`."""
    middles = shapely.points((np.asarray(corners) + np.roll(corners, -1, axis=0)) / 2)
    faces = zones.table.geometry.to_numpy()[1:]
    return [0, *(1 + shapely.distance(faces, middle).argmin() for middle in middles)]


def unculled(zones, xy):
    """Every zone's probability at points of the model's plane."""
    classes = zones._classes
    members = np.array([_members(classes, point) for point in xy])
    return np.array([np.bincount(classes.zone, row) for row in members])


def _members(classes, xy):
    faces, point = classes.faces, shapely.Point(xy)
    union = faces.outline.polygons
    inside = shapely.contains(union, point).any()
    D = shapely.distance(shapely.boundary(union), point).min() * (-1 if inside else 1)
    d = shapely.distance(faces.outline.shapes, point)

    ax, ay, bx, by, ux, uy, cos_a, sin_a, cos_b, sin_b, _, patch = faces.scene.walls.T
    s = (xy[1] - ay) * ux - (xy[0] - ax) * uy
    t = np.array([(ax - xy[0]) * ux + (ay - xy[1]) * uy, (xy[0] - bx) * ux + (xy[1] - by) * uy])
    cos, sin = np.array([cos_a, cos_b]), np.array([sin_a, sin_b])
    c = s * cos + t * sin
    wedge = (t > 0) & (s * sin > t * cos)
    m = np.maximum(s, c.max(axis=0))
    to_wall = np.hypot(s, t.max(axis=0).clip(0))
    g = np.where(wedge.any(axis=0), to_wall, m.clip(0))
    T = np.where(wedge[1], np.maximum(s, c[1]), np.inf)[faces.scene.corners].min(initial=D)
    held = T - 2 * (to_wall - max(D, 0)) - 8 * (to_wall - patch).clip(0)
    q = np.where(patch, held, s - (m - T).clip(0) - (g - max(D, 0)).clip(0))
    best = np.full(faces.members, -np.inf)
    np.maximum.at(best, faces.scene.wall_member, q)

    behind = np.r_[-max(T, 0) - (d - d.min()), min(T, 0) + best[len(d) :] - q.max()]
    return softmax(classes.feature_steepness[classes.feature] * behind)
