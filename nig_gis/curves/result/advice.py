"""What a summary suggests for a layer whose neighbours do not fit."""

import math

from nig_gis.curves.graph.gaps import Gaps
from nig_gis.curves.graph.graph import Graph

_WIDEST = 0.25  # tolerances, on average along it
_SLENDER = 30  # widths, round it
_FEWEST_SIDES = 6
_WIDEST_OF_MEAN = 2.5


def sliver_remark(graph: Graph) -> str:
    """A value for `clean`, if several long, thin gaps or overlaps lie between polygons."""
    borders, ruler = graph.borders, graph.subject.ruler
    lengths, widths = Gaps.of(graph.subject, borders, graph.topology).sizes()
    is_shared = borders.junction[:, 0] != borders.junction[:, 1]
    widths = widths[is_shared & (widths < _WIDEST) & (lengths > _SLENDER * widths)]
    if len(widths) < _FEWEST_SIDES:
        return ""
    enough = _WIDEST_OF_MEAN * widths.max() * ruler.tolerance.value
    step = 10.0 ** math.floor(math.log10(enough))
    value = f"{math.ceil(enough / step) * step:.10g}{'m' * ruler.tolerance.on_ground}"
    return f"; slivers lie between neighbours, which a clean of {value} would close"
