"""Drawing the curves as polylines with few vertices, the input's map and the input's areas."""

from dataclasses import dataclass

import numpy as np

from nig_gis.curves.areas import Areas, swept
from nig_gis.curves.arrays import (
    NO_POINTS,
    Flags,
    Floats,
    Ints,
    Points,
    cross,
    dot,
    norm,
    ranges,
    sizes_of,
    stretched,
    times,
)
from nig_gis.curves.network import Network
from nig_gis.curves.paths import LOCK, SMOOTH
from nig_gis.curves.ruler import Scales
from nig_gis.curves.samples import Fineness, Samples
from nig_gis.curves.topology import HAIR, Topology
from nig_gis.kernels import helper, kernel, over_ranges

_ROUNDS = 14


@dataclass(frozen=True)
class Drawing:
    """A polyline for each arc."""

    parameters: Floats
    working: Points
    points: Points  # in the layer's coordinates
    bounds: Ints
    trouble: Points  # places in the working plane where a promise could not be kept


def draw(
    network: Network,
    topology: Topology,
    areas: Areas | None,
    fineness: Fineness,
    halves: Points | None = None,
) -> Drawing:
    """Choose vertices, balance the areas, and add vertices wherever the result breaks the map."""
    borders, ruler = network.borders, network.ruler
    samples = Samples.of(network, fineness, halves)
    required = network.required.nonzero()[0] + 0.5
    give, fewest = network.scale.copy(), len(samples.points)
    for attempt in range(_ROUNDS):
        chosen, working, bounds = _vertices(
            network, samples, fineness, required, give / network.scale.clip(1e-30)
        )
        parameters = samples.parameters[chosen]
        unbalanced = np.zeros(len(working), np.bool_)
        if areas is not None:
            unbalanced = _balance(network, areas, parameters, working, bounds, give)
        points = _in_layer(network, working, bounds)
        broken = topology.conflicts(
            points, bounds, HAIR * 1e-5 * ruler.size, 0.002 * attempt**2 * ruler.size
        )
        faulty = (
            (broken | unbalanced) & (borders.role != LOCK).repeat(sizes_of(bounds))
        ).nonzero()[0]
        if not len(faulty):
            return Drawing(parameters, working, points, bounds, NO_POINTS)
        fewest = min(fewest, len(faulty))
        if attempt > 3 and len(faulty) > 4 * fewest + 100:  # the curves themselves are at fault
            break
        low, high = chosen[faulty], chosen[faulty + 1]
        inside = ranges(low, high - low + 1)
        give[
            _slots_around(
                network, samples.parameters[inside[broken[faulty].repeat(high - low + 1)]], attempt
            )
        ] *= 0.3
        middles = samples.middles(network, low[high == low + 1])
        kept = inside if attempt > 1 else np.concatenate([low, (low + high) // 2, high])
        required = np.concatenate([required, samples.parameters[kept], middles[0]])
        samples = samples.joined(*middles)
    return Drawing(parameters, working, points, bounds, working[faulty])


def _slots_around(network: Network, parameters: Floats, attempt: int) -> Flags:
    """The slots near these parameters, over a stretch that doubles with each attempt."""
    slots, bounds = parameters.astype(np.int64), network.start.bounds
    arc, reach = bounds.searchsorted(slots, "right") - 1, (1 << attempt) // 2
    opened = np.bincount(np.maximum(slots - reach, bounds[arc]), minlength=bounds[-1] + 1)
    closed = np.bincount(np.minimum(slots + reach + 1, bounds[arc + 1]), minlength=bounds[-1] + 1)
    return (opened - closed).cumsum()[:-1] > 0


def _vertices(
    network: Network, samples: Samples, fineness: Fineness, required: Floats, freedom: Floats
) -> tuple[Ints, Points, Ints]:
    keep = np.zeros(len(samples.points), np.bool_)
    keep[samples.parameters.searchsorted(required)] = True
    placed = np.empty_like(samples.points)
    arrays = (
        samples.parameters,
        samples.points,
        samples.bounds,
        network.borders.role,
        network.scales,
    )
    limits = (fineness.sag, fineness.longest, np.tan(0.52 * fineness.turn))
    over_ranges(
        _choose, len(samples.bounds) - 1, *arrays, *limits, freedom, keep, placed, grain=4096
    )
    chosen = keep.nonzero()[0]
    return chosen, placed[chosen], chosen.searchsorted(samples.bounds)


def _in_layer(network: Network, working: Points, bounds: Ints) -> Points:
    """The drawing in the layer's coordinates, with all that is locked exactly as it came."""
    borders = network.borders
    points = network.ruler.to_layer(working)
    locked = (borders.role == LOCK).nonzero()[0]
    sizes = sizes_of(borders.bounds)[locked]
    points[ranges(bounds[locked], sizes)] = borders.points[ranges(borders.bounds[locked], sizes)]
    fixed = borders.fixed[borders.junction]
    points[np.column_stack([bounds[:-1], bounds[1:] - 1])[fixed]] = borders.homes[
        borders.junction[fixed]
    ]
    return points


def _balance(
    network: Network, areas: Areas, parameters: Floats, points: Points, bounds: Ints, give: Floats
) -> Flags:
    """Nudge vertices until each ring has its area. Marks the edges of the rings that still lack it."""
    borders = network.borders
    pushed, gain = np.empty_like(points), np.empty(len(borders.role))
    for _ in range(8):
        lacking = areas.lacking(swept(points, bounds, areas.homes))
        if not (wrong := np.abs(lacking) > areas.allowed).any():
            return np.zeros(len(points), np.bool_)
        over_ranges(
            _directions,
            len(gain),
            parameters,
            points,
            bounds,
            borders.role,
            borders.lone_loops,
            give,
            pushed,
            gain,
            grain=8192,
        )
        pushed *= areas.pushes(lacking, gain, 0.5).repeat(sizes_of(bounds))
        points += pushed
    # One ring that cannot be balanced upsets its neighbours, which are not to blame.
    excess = np.abs(lacking) / areas.allowed.clip(1e-300)
    wrong &= ~(excess < 0.2 * np.nanmax(excess))
    arcs = np.zeros(len(gain), np.bool_)
    arcs[borders.use_arc[wrong[borders.use_path]]] = True
    marked = arcs.repeat(sizes_of(bounds))
    marked[bounds[1:] - 1] = False
    return marked


@kernel
def _directions(
    first_arc: int,
    last_arc: int,
    parameters: Floats,
    points: Points,
    bounds: Ints,
    role: Ints,
    alone: Flags,
    give: Floats,
    pushed: Points,
    gain: Floats,
) -> None:
    """How each vertex moves under a unit push to the right, and the area that this adds.

    The movement fades out towards junctions, so that strokes stay smooth through them.
    """
    for arc in range(first_arc, last_arc):
        first, last = bounds[arc], bounds[arc + 1] - 1
        fade = min(1.5, (parameters[last] - parameters[first]) / 2)
        total = 0.0
        for at in range(first, last):
            chord = points[at + 1] - points[at - 1 if at > first else last - 1]
            t = min(
                min(parameters[at] - parameters[first], parameters[last] - parameters[at]) / fade,
                1.0,
            )
            freedom = (
                give[int(parameters[at])]
                * (role[arc] == SMOOTH)
                * (1.0 if alone[arc] else t * t * (3 - 2 * t))
            )
            width = norm(chord)
            pushed[at] = times(complex(chord.imag, -chord.real), freedom / width) if width else 0j
            total += freedom * width / 2
        pushed[last], gain[arc] = pushed[first], total


@helper
def _unit(vector: complex) -> complex:
    return times(vector, 1 / max(norm(vector), 1e-300))


@kernel
def _choose(
    first_arc: int,
    last_arc: int,
    parameters: Floats,
    points: Points,
    bounds: Ints,
    role: Ints,
    scales: Scales,
    sag: float,
    longest: float,
    lean: float,
    freedom: Floats,
    keep: Flags,
    placed: Points,
) -> None:
    """Keep as few samples as the limits allow, and place each so that its edges straddle the curve."""
    for arc in range(first_arc, last_arc):
        first, last = bounds[arc], bounds[arc + 1] - 1
        keep[first] = keep[last] = True
        if role[arc] == LOCK or (role[arc] != SMOOTH and points[first] == points[first + 1]):
            for at in range(first, last + 1):
                placed[at] = points[at]
            continue
        smooth, start, previous, owed = role[arc] == SMOOTH, first, first, 0.0
        while start < last:
            scale = scales[int(parameters[start])]
            stop = _reach(
                points, start, first, last, scale, keep, sag, longest, lean if smooth else 10.0
            )
            keep[stop] = True
            bulge = _bulge(points, start, stop, first, last) if smooth else 0.0
            placed[start] = points[start]
            if start > first and smooth:
                across = points[stop] - points[previous]
                span = norm(points[stop] - points[start]) + norm(points[start] - points[previous])
                placed[start] += times(
                    _unit(complex(across.imag, -across.real)),
                    (bulge + owed) / span * freedom[int(parameters[start])],
                )
            previous, start, owed = start, stop, bulge
        placed[last] = points[last]


@helper
def _tangent(points: Points, at: int, first: int, last: int, scale: complex) -> complex:
    behind = _unit(stretched(points[at] - points[max(at - 1, first)], scale))
    return behind + _unit(stretched(points[min(at + 1, last)] - points[at], scale))


@helper
def _reach(
    points: Points,
    start: int,
    first: int,
    last: int,
    scale: complex,
    keep: Flags,
    sag: float,
    longest: float,
    lean: float,
) -> int:
    """The farthest sample that one edge can run to: each sample passed narrows the edge's slope."""
    back = _unit(_tangent(points, start, first, last, scale)).conjugate()
    high = lean if start > first else lean / 2
    low, passed, stop = -high, 0.0, start + 1
    for at in range(start + 1, last + 1):
        ahead = stretched(points[at] - points[start], scale) * back
        if at > start + 1:
            if (
                not (ahead.real > passed and low * ahead.real <= ahead.imag <= high * ahead.real)
                or norm(ahead) > longest
            ):
                break
            tangent = _tangent(points, at, first, last, scale) * back
            if abs(cross(ahead, tangent)) <= (lean if at < last else lean / 2) * dot(
                ahead, tangent
            ):
                stop = at
        if keep[at] or ahead.real <= 0:
            break
        passed = ahead.real
        low, high = max(low, (ahead.imag - sag) / passed), min(high, (ahead.imag + sag) / passed)
    return stop


@helper
def _bulge(points: Points, start: int, stop: int, first: int, last: int) -> float:
    """The area between an edge and the curve to its right, taking the curve as parabolic."""
    area = 0.0
    for at in range(start, stop):
        edge = points[at + 1] - points[at]
        behind = points[at] - points[at - 1] if at > first else edge
        ahead = points[at + 2] - points[at + 1] if at + 2 <= last else edge
        length, before, after = norm(edge), norm(behind), norm(ahead)
        if before > 0 and after > 0:
            turn = cross(behind, edge) / (before * (before + length)) + cross(edge, ahead) / (
                after * (after + length)
            )
            area += cross(points[at] - points[start], edge) / 2 + turn * length * length / 12
    return area
