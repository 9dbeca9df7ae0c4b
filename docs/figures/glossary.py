"""Draw the glossary's picture in docs/architecture.md, from the engine. Run it in the checkout."""

from itertools import pairwise
from unittest import mock

import numpy as np
from matplotlib import colormaps
from smoothing import BLUE, GREY, RED, panels, save

import nig_gis
from nig_gis.curves.run import plan

MAP = """
............
....aaaa....
..aaaaabbb..
.aaaaabbbbb.
.aaaaabbbbb.
.aaaabbbbbb.
.cccccbbbb..
..ccccccbb..
...ccccc....
............
"""
COLOURS = [colormaps["tab10"](number) for number in (0, 1, 2, 4, 5, 9, 6, 8)]


def watched():
    """The spans and strokes that the engine makes of three patches, and their smooth borders."""
    cells = np.array([list(map(ord, row)) for row in MAP.split()[::-1]], np.uint8)
    with mock.patch.object(plan, "start_curves", wraps=plan.start_curves) as start_curves:
        result = nig_gis.vectorize(cells, nodata=ord("."))
    spans, _, strokes, _, _, ruler = start_curves.call_args.args
    return spans, strokes, ruler, result


def line(ax, points, *style, **options):
    ax.plot(points.real, points.imag, *style, **options)


def draw():
    spans, strokes, ruler, result = watched()
    points, bounds = ruler.to_layer(spans.outlines.points), spans.outlines.bounds
    arcs = [points[first:stop] for first, stop in pairwise(bounds)]
    titles = ["Arcs, between junctions", "Strokes", "Spans, and their means", "The result"]
    figure, axes = panels(titles, 3.0)
    for stroke, (first, stop) in enumerate(pairwise(strokes.bounds)):
        for arc in range(first, stop):
            line(axes[0], arcs[arc], color=COLOURS[arc % 8], linewidth=2.5)
            line(axes[1], arcs[arc], color=COLOURS[stroke % 8], linewidth=2.5)
            line(axes[3], arcs[arc], color=GREY, linewidth=0.8)
    for ax in axes[:2]:
        line(ax, points[np.r_[bounds[:-1], bounds[1:] - 1]], "o", color="black")
    for number, (arc, start) in enumerate(zip(spans.arc, spans.starts, strict=True)):
        along = np.linspace(start, start + spans.lengths[number])[4:-4]
        piece = np.interp(along, spans.along[bounds[arc] : bounds[arc + 1]], arcs[arc])
        line(axes[2], piece, color=BLUE, linewidth=1.5, solid_capstyle="butt")
    line(axes[2], ruler.to_layer(spans.means[0]), ".", color=RED, markersize=5)
    result.boundary.plot(ax=axes[3], color=BLUE, linewidth=1.5)
    save(figure, "glossary.png")


if __name__ == "__main__":
    draw()
