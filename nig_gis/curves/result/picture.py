"""A picture of smoothed curves over their input."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.path import Path

from nig_gis.core.arrays import Ints, Points, as_xy, oriented
from nig_gis.core.distances import in_degrees
from nig_gis.curves.result.fitted import Fitted


def draw_curves(fitted: Fitted, ax: Axes | None) -> Axes:
    if ax is None:
        ax = plt.subplots(figsize=(9, 9), layout="constrained")[1]
    subject, drawing, (index, bounds) = fitted.subject, fitted.drawing, fitted.chain
    borders, paths, unit = fitted.graph.borders, subject.paths, subject.ruler.unit
    width = float(np.clip(300 / np.abs(subject.working).max(), 0.25, 1.4))

    # Holes must wind against their shells to be left unfilled.
    filled = paths.given_order[0][subject.is_polygon[paths.given_order[0]]]
    backward = ((subject.areas > 0) == paths.is_hole)[filled]
    order, own = oriented(bounds[filled], np.diff(bounds)[filled], backward)
    if len(filled):
        whole = _path(drawing.points[index[order]], own)
        rows, first = np.unique(paths.row[filled], return_index=True)
        cuts = own[first[1:]]
        shapes = [
            Path(*pair)
            for pair in zip(
                np.split(whole.vertices, cuts), np.split(np.asarray(whole.codes), cuts), strict=True
            )
        ]
        ax.add_collection(
            PathCollection(shapes, facecolors=plt.get_cmap("Pastel1")(rows % 8), linewidths=0)
        )
    for points, arcs, colour, share in (
        (borders.points, borders.bounds, "0.6", 0.6),
        (drawing.points, drawing.bounds, "#14365d", 1),
    ):
        ax.add_collection(
            PathCollection(
                [_path(points, arcs)],
                facecolors="none",
                edgecolors=colour,
                linewidths=width * share,
            )
        )
    ax.update_datalim(as_xy(drawing.points))
    ax.autoscale_view()
    ax.set_aspect(unit.real / unit.imag if in_degrees(subject.ruler.crs) else 1)
    ax.ticklabel_format(style="plain", useOffset=False)
    ax.set_title("Smoothed (blue) over the input (grey)")
    return ax


def _path(points: Points, bounds: Ints) -> Path:
    codes = np.full(len(points), Path.LINETO)
    codes[bounds[:-1]] = Path.MOVETO
    return Path(as_xy(points), codes)
