"""network="outline" for one ring: the smoothed ring, finely drawn, as a function of t."""

from dataclasses import dataclass

import numpy as np
import shapely
from scipy.optimize import isotonic_regression
from scipy.spatial import KDTree

from nig_gis.core.arrays import Floats, Points, as_points, as_xy
from nig_gis.core.ellipse import subdivided
from nig_gis.core.errors import InputError
from nig_gis.core.geometries import is_valid, made_valid
from nig_gis.curves.api import fit_curves

# Both are shares of the distance between points.
_TOLERANCE = 0.5
_DEVIATION = 1e-3
_LEAST_AREA = 1e-6  # of that distance squared
_HAIRPIN = np.radians(170)
_SPIKE_POINTS = 4  # that are cut from a spike, at most
# Each step in t advances by at least this share of the mean, so the curve never stands still.
_SLOWEST = 0.01


@dataclass(frozen=True)
class DrawnRing:
    """A closed polyline, and how far along it each of some evenly spaced values of t lies."""

    vertices: Points
    shares: Floats  # of the length, at each vertex
    reached: Floats  # rises by 1 in all

    def __call__(self, t: Floats) -> Floats:
        share = np.interp(t, np.linspace(0, 1, len(self.reached)), self.reached) % 1
        return as_xy(np.interp(share, self.shares, self.vertices))

    @property
    def parameter_count(self) -> int:
        return 2 * len(self.vertices) + len(self.reached)


def fit_ring_outline(ring: Floats) -> DrawnRing:
    """Smooth `ring` (n, 2). Where it crosses itself, follow the largest of its loops."""
    points = as_points(subdivided(ring))
    step = np.abs(np.diff(points)).mean()
    # Near the origin and at unit size, so that the ring's own units cannot matter.
    unit = (points - points[0]) / step
    smoothed = fit_curves(_polygon(unit), tolerance=_TOLERANCE).to_layer(deviation=_DEVIATION)
    drawn = _largest(smoothed).exterior
    if drawn.is_ccw != ((unit[:-1].conj() * unit[1:]).imag.sum() > 0):
        drawn = drawn.reverse()
    vertices = as_points(shapely.get_coordinates(drawn.segmentize(_TOLERANCE)))
    shares = _shares(vertices)
    return DrawnRing(points[0] + step * vertices, shares, _matched(unit, vertices, shares))


def _polygon(ring: Points) -> shapely.Polygon:
    polygon = shapely.Polygon(as_xy(ring))
    if not is_valid(polygon):
        blunt = shapely.Polygon(as_xy(_without_spikes(ring[:-1])))
        polygon = made_valid(blunt)
    if polygon.area < _LEAST_AREA:
        raise InputError("points must enclose an area, but they run out and back along one line.")
    return _largest(polygon)


def _without_spikes(points: Points) -> Points:
    """Cut back the places where a ring doubles back, which would stay as spikes of no width."""
    for _ in range(_SPIKE_POINTS):
        turns = np.angle((np.roll(points, -1) - points) * (points - np.roll(points, 1)).conj())
        if (kept := np.abs(turns) < _HAIRPIN).sum() >= 3:
            points = points[kept]
    return points


def _largest(polygons: shapely.Geometry) -> shapely.Polygon:
    parts = shapely.get_parts(polygons)
    return shapely.Polygon(parts[shapely.area(parts).argmax()].exterior)


def _shares(ring: Points) -> Floats:
    lengths = np.append(0, np.abs(np.diff(ring)).cumsum())
    return lengths / lengths[-1]


def _matched(points: Points, vertices: Points, shares: Floats) -> Floats:
    """Find how far along the drawn ring each point lies, never going back."""
    edges = np.diff(vertices)
    headings = points[1:] - np.roll(points[:-1], 1)
    # Comparing headings too keeps a point off the far bank of a narrow strip.
    nearest = KDTree(_poses(vertices[:-1] + edges / 2, edges)).query(_poses(points[:-1], headings))[
        1
    ]
    along = ((points[:-1] - vertices[nearest]) / edges[nearest]).real
    found = shares[nearest] + along * np.diff(shares)[nearest]

    # Shares wrap round at 1, so each is taken on the turn nearest to where it is expected.
    expected = _shares(points)[:-1]
    expected += np.angle(np.exp(2j * np.pi * (found - expected)).sum()) / (2 * np.pi)
    found += np.round(expected - found)
    rising = isotonic_regression(np.concatenate([found - 1, found, found + 1])).x
    rising = rising[len(found) : 2 * len(found)]
    steps = np.maximum(np.diff(rising, append=rising[0] + 1), _SLOWEST / len(found))
    return rising[0] + np.append(0, steps.cumsum() / steps.sum())


def _poses(places: Points, headings: Points) -> Floats:
    return np.hstack([as_xy(places), as_xy(_TOLERANCE * np.exp(1j * np.angle(headings)))])
