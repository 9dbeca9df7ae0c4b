"""A picture of smoothed curves over their input."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import to_rgba_array
from matplotlib.patches import Patch
from matplotlib.path import Path

from nig_gis.core.arrays import Floats, Ints, Points, as_xy, oriented
from nig_gis.core.distances import in_degrees
from nig_gis.curves.graph.areas import ring_areas
from nig_gis.curves.input.paths import Paths
from nig_gis.curves.result.smoothed import Smoothed

_MOST_NAMED = 24  # classes in a legend


def draw_curves(
    result: Smoothed, ax: Axes | None, classes: dict[str, list[Any]] | None = None
) -> Axes:
    """`classes` are the columns of a raster's polygons, which then give the colours."""
    if ax is None:
        ax = plt.subplots(figsize=(9, 9), layout="constrained")[1]
    given, drawn = map(Paths.of, (result._inputs.geometries, result._rows.geometries))
    ruler, bounds = result._ruler, drawn.bounds
    width = float(np.clip(300 / np.abs(ruler.to_working(drawn.points)).max(), 0.25, 1.4))

    # Holes must wind against their shells to be left unfilled.
    filled = ((drawn.dimension == 2) & (drawn.row < result._inputs.bounds[1])).nonzero()[0]
    backward = ((ring_areas(drawn.points, bounds) > 0) == drawn.is_hole)[filled]
    order, own = oriented(bounds[filled], np.diff(bounds)[filled], backward)
    if len(filled):
        whole = _path(drawn.points[order], own)
        rows, first = np.unique(drawn.row[filled], return_index=True)
        cuts = own[first[1:]]
        shapes = [
            Path(*pair)
            for pair in zip(
                np.split(whole.vertices, cuts), np.split(np.asarray(whole.codes), cuts), strict=True
            )
        ]
        fills = _class_colours(classes, ax)[rows] if classes else plt.get_cmap("Pastel1")(rows % 8)
        ax.add_collection(PathCollection(shapes, facecolors=fills, linewidths=0))
    for paths, colour, share in (given, "0.6", 0.6), (drawn, "#14365d", 1):
        ax.add_collection(
            PathCollection(
                [_path(paths.points, paths.bounds)],
                facecolors="none",
                edgecolors=colour,
                linewidths=width * share,
            )
        )
    ax.update_datalim(as_xy(drawn.points))
    ax.autoscale_view()
    ax.set_aspect(ruler.unit.real / ruler.unit.imag if in_degrees(ruler.crs) else 1)
    ax.ticklabel_format(style="plain", useOffset=False)
    ax.set_title("Smoothed (blue) over the input (grey)")
    return ax


def _class_colours(columns: dict[str, list[Any]], ax: Axes) -> Floats:
    """Each row's colour, which the legend beside the axes explains."""
    values, first, kind = np.unique(columns["class"], return_index=True, return_inverse=True)
    names, given = (columns.get(name, [None] * len(kind)) for name in ("name", "color"))
    spare = plt.get_cmap("Set3")
    colours = to_rgba_array([given[row] or spare(at % spare.N) for at, row in enumerate(first)])
    if len(values) <= _MOST_NAMED:
        ax.legend(
            [Patch(facecolor=colour, edgecolor="0.6") for colour in colours],
            [
                f"{value} {names[row] or ''}".replace("$", r"\$")
                for value, row in zip(values, first, strict=True)
            ],
            loc="upper left",
            bbox_to_anchor=(1, 1),
            frameon=False,
        )
    return colours[kind]


def _path(points: Points, bounds: Ints) -> Path:
    codes = np.full(len(points), Path.LINETO)
    codes[bounds[:-1]] = Path.MOVETO
    return Path(as_xy(points), codes)
