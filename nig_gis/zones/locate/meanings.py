"""How likely each statement is to be made of a point, from 0 to 1.

Every chance takes a `slack`, and is then about the best within that distance of each point.
Lengths here are metres on the ground.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from itertools import product

import numpy as np
import shapely

from nig_gis.core.arrays import Points, as_xy
from nig_gis.core.errors import InputError
from nig_gis.core.notes import note
from nig_gis.zones.faces.inputs import LOG_ODDS
from nig_gis.zones.kernel.scene import Floats
from nig_gis.zones.locate.landmarks import Facade, Place
from nig_gis.zones.locate.language.grammar import Clause, Statement
from nig_gis.zones.locate.language.phrases import Relation
from nig_gis.zones.locate.measures import HALF_AT, bell, turn
from nig_gis.zones.walls.streets import BACK, FRONT

Chance = Callable[[Points, Floats], Floats]

NO_SLACK = np.zeros(1)

# How far a relation is as likely as not: from a small landmark, and as a share of a large one.
# These, and all the spreads in this module, are chosen and not fitted. Larger ones make the region
# hold the true place more often, and make it larger.
_REACH = {
    "at": (15, 0.1),
    "along": (15, 0.0),
    "side": (15, 0.1),
    "beside": (18, 0.15),
    "outside": (20, 0.15),
    "front": (20, 0.25),
    "behind": (25, 0.25),
    "opposite": (40, 0.25),
    "near": (50, 0.5),
    "direction": (90, 1.0),
}
_JUST, _PROBABLY = 0.4, 1.5  # What these words do to a reach; the second, to any spread.
_CLEARANCE = 2.0  # From a wall to where one is plainly outside.
_LEAST_ERROR, _ERROR, _ROUGH_ERROR = 4.0, 0.07, 0.1  # Of a stated distance; then as its shares.
_WRONG_SIDE = 1e-4  # The chance that someone indoors is said to be outdoors, or the reverse.


@dataclass(frozen=True)
class Meaning:
    """A clause as a function of place."""

    text: str
    chance: Chance
    is_exact: bool
    box: Floats | None  # Bounds that hold nearly all of it, if any do.
    places: tuple[Place, ...]


def meaning_of(clause: Clause, near: float | None) -> Meaning:
    """`near` is the reach of that word in the plane, if the user has set it."""
    chances, boxes, places = [], [], []
    for statement in clause.options:
        chance, own = _statement(statement, near, clause.text)
        chances.append(chance)
        boxes += own
        places += [place for landmark in statement.landmarks for place in landmark]
    bounded = not any(statement.relation.negated for statement in clause.options)
    box = enclosing(boxes) if bounded else None
    return Meaning(
        clause.text, _any(chances), all(map(_is_exact, clause.options)), box, tuple(places)
    )


def log_chance(meanings: list[Meaning], points: Points, slack: Floats) -> Floats:
    """The logarithm of the chance that all of these are said of each point."""
    return reduce(np.add, (np.log(each.chance(points, slack) + 1e-300) for each in meanings))


def enclosing(boxes: list[Floats]) -> Floats:
    return np.r_[np.min(boxes, axis=0)[:2], np.max(boxes, axis=0)[2:]]


def _is_exact(statement: Statement) -> bool:
    relation = statement.relation
    if relation.doubtful or (relation.rough and not relation.negated):
        return False
    is_area = all(place.dimension == 2 for place in statement.landmarks[0])
    is_within = relation.kind == "within" and relation.bearing is None
    return relation.negated or is_within or (relation.kind == "inside" and is_area)


def _any(chances: list[Chance]) -> Chance:
    return lambda points, slack: reduce(np.maximum, (each(points, slack) for each in chances))


def _statement(statement: Statement, near: float | None, text: str) -> tuple[Chance, list[Floats]]:
    relation, chances, boxes = statement.relation, [], []
    for places in product(*statement.landmarks):
        likelihood = _Likelihood(_as_meant(relation, places[0], text), places[0], near, text)
        chances.append(likelihood.between(places[1]) if len(places) > 1 else likelihood.chance())
        for place in places:
            boxes.append(place.bounds + likelihood.margin * np.array([-1, -1, 1, 1]))
    chance = _any(chances)
    if not relation.negated:
        return chance, boxes
    firmness = 0.9 if relation.doubtful else 1.0
    return lambda points, slack: 1 - firmness * chance(points, -slack), boxes


def _as_meant(relation: Relation, place: Place, text: str) -> Relation:
    """The relation that people mean of this shape: "in" a street is along it."""
    kind = relation.kind
    if kind in ("inside", "part") and place.zones:
        raise InputError(f'{text!r} names a face, which has no inside: use "in front of".')
    if kind == "behind" and place.zones:
        return replace(relation, kind="indoors")
    if kind in ("inside", "at") and place.dimension < 2:
        return replace(relation, kind="along" if place.dimension else "at")
    return relation


@dataclass(frozen=True)
class _Likelihood:
    """One relation to one place."""

    relation: Relation
    place: Place
    near: float | None
    text: str

    def chance(self) -> Chance:
        kind = self.relation.kind
        if kind in ("front", "behind", "opposite"):
            return self._facing()
        if kind in ("direction", "side"):
            return self._towards(self.place.heading(self.relation.bearing or 0.0))
        own = {
            "inside": self._within,
            "within": self._within,
            "part": self._part,
            "indoors": self._indoors,
        }
        return own.get(kind, self._around)

    @cached_property
    def margin(self) -> float:
        """Past this distance from the place, hardly anything is left."""
        if self.relation.kind in ("inside", "within") and not self._is_loose:
            return self._length + 3 * self.place.width
        return 2.5 * self._length + 10 * self._reach

    @cached_property
    def _length(self) -> float:
        """The stated distance in the plane, or 0."""
        if (length := self.relation.length) is None:
            return 0.0
        plane = self.place.setting.walls.classes.plane
        if length.in_metres and plane.crs is None:
            plane.length(f"{length.value:g}m", f"The distance in {self.text!r}")  # Refuses it.
        if not length.in_metres and plane.crs is not None and self.relation.kind != "within":
            raise InputError(f"The distance in {self.text!r} needs a unit, such as m or ft.")
        value = length.value * (1 + length.leeway if self.relation.kind == "within" else 1)
        if not 1e-6 < value < 2e7:
            raise InputError(f"The distance in {self.text!r} is none that could be on a map.")
        return value * (self.place.metre if length.in_metres else plane.unit)

    @cached_property
    def _reach(self) -> float:
        relation, place = self.relation, self.place
        least, share = _REACH.get(relation.kind, _REACH["at"])
        reach = math.hypot(least * place.metre, share * place.size)
        reach = self.near if relation.kind == "near" and self.near else reach
        return reach * self._doubt * (_JUST if relation.tight and relation.kind != "at" else 1)

    @property
    def _doubt(self) -> float:
        return _PROBABLY if self.relation.doubtful else 1.0

    @property
    def _is_loose(self) -> bool:
        return self.relation.doubtful or self.relation.rough

    def _fade(self, distance: Floats, slack: Floats) -> Floats:
        """1 close by, and a half at the reach."""
        return bell(distance - (slack + self._reach / 3), self._reach * 2 / 3 / HALF_AT)

    def _outdoors(
        self, distance: Floats, slack: Floats, place: Place | None = None
    ) -> Floats | float:
        """Nearly nothing inside a polygon. Whoever says "not near" it does not mean inside."""
        place = place or self.place
        if place.dimension < 2 or (self.relation.negated and self.relation.kind == "near"):
            return 1.0
        clearance = min(_CLEARANCE * place.metre, self._reach / 4)
        return np.clip((distance + slack) * (1 / clearance), _WRONG_SIDE, 1)

    def _range(self, points: Points, distance: Floats, slack: Floats) -> Floats:
        """How well the distance fits the stated one, or else the relation's reach."""
        if (length := self.relation.length) is None:
            return self._fade(distance, slack)
        stated, share = self._length, _ROUGH_ERROR if self.relation.rough else _ERROR
        least = min(_LEAST_ERROR * self.place.metre, stated / 3)
        spread = self._doubt * math.hypot(least, share * stated, 0.7 * length.leeway * stated)
        chance = bell(np.abs(distance - stated) - slack, spread)
        if not self.place.has_centre:
            return chance
        # People measure from the edge, from the middle, or from a door somewhere between.
        offset = points - self.place.centre
        from_centre = np.sqrt(offset.real**2 + offset.imag**2)
        miss = np.maximum(distance - stated, stated - np.maximum(from_centre, distance))
        return 0.4 * chance + 0.6 * bell(miss - slack, spread)

    def _around(self, points: Points, slack: Floats) -> Floats:
        distance = self.place.measure(points)[0]
        chance = self._range(points, distance, slack)
        if self.relation.kind in ("at", "along"):
            return chance
        return chance * self._outdoors(distance, slack)

    def _within(self, points: Points, slack: Floats) -> Floats:
        distance, offset, _ = self.place.measure(points)
        past = distance - (self._length + slack)
        if self._is_loose and not self.relation.negated:
            chance = bell(past, 0.15 * (self._length or self.place.size))
        else:
            width = min(self.place.width, self._length / 2 or math.inf)
            chance = 1 / (1 + np.exp(np.minimum(past * (LOG_ODDS / width), 200)))
        if self.relation.bearing is None:
            return chance
        way = self.place.heading(self.relation.bearing)
        return chance * self._aim(points, offset, way, slack) * self._outdoors(distance, slack)

    def _aim(self, points: Points, offset: Points, way: complex, slack: Floats) -> Floats:
        """How well the bearing fits, as seen from the place's nearest point or from its middle."""
        spread, ways = math.radians(_bearing_error(self.relation)) * self._doubt, np.array([way])
        # All places abreast of a line tie, so that the middle one is the answer.
        level = spread / 4 if self.place.dimension == 1 else 0.0
        chance = bell(turn(offset, ways, slack) - level, spread)
        if not self.place.has_centre:
            return chance
        from_centre = bell(turn(points - self.place.centre, ways, slack), spread)
        return 0.5 * (chance + from_centre)

    def _towards(self, way: complex) -> Chance:
        def chance(points: Points, slack: Floats) -> Floats:
            distance, offset, _ = self.place.measure(points)
            aim = self._aim(points, offset, way, slack)
            return aim * self._range(points, distance, slack) * self._outdoors(distance, slack)

        return chance

    def _part(self, points: Points, slack: Floats) -> Floats:
        """In the place, and towards that end of it."""
        place = self.place
        way = place.heading(self.relation.bearing or 0.0)
        end = max(((np.concatenate(place.edges) - place.centre) / way).real.max(), place.metre)
        ahead = ((points - place.centre) * way.conjugate()).real
        distance = place.measure(points)[0]
        held = (
            bell(distance - slack, place.size / 30) if place.size else self._fade(distance, slack)
        )
        return held * bell(0.4 * end - ahead - slack, 0.25 * end * self._doubt)

    def _indoors(self, points: Points, slack: Floats) -> Floats:
        """Behind a face."""
        distance, offset, edge = self.place.measure(points)
        inward = bell(turn(offset, -_normals(self.place)[edge], slack), math.radians(30))
        return inward * self._range(points, distance, slack)

    def _facing(self) -> Chance:
        """In front, behind or opposite: by the place's walls, or else by its nearest street."""
        place, kind = self.place, self.relation.kind
        if place.zones:
            return self._before_face
        if facade := place.facade(BACK if kind == "behind" else FRONT):
            return partial(self._before_walls, facade)
        if way := place.way_to_street():
            if kind == "opposite":
                return partial(self._across, way)
            return self._towards(-way if kind == "behind" else way)
        if kind == "behind":
            note(f"No streets tell the back of {place.name}, so {self.text!r} may be on any side.")
        return self._around

    def _across(self, way: complex, points: Points, slack: Floats) -> Floats:
        """About the place's mirror image in the street that lies this way."""
        return bell(np.abs(points - (self.place.centre + 2 * way)) - slack, self._reach / 3)

    def _before_walls(self, facade: Facade, points: Points, slack: Floats) -> Floats:
        distance, offset, edge = facade.walls.measure(points)
        normals, from_centre = _normals(facade.walls), points - self.place.centre
        outward, main = normals[edge], (normals * facade.rank).sum(keepdims=True)
        ahead = bell(turn(offset, outward, slack), 0.5 * self._doubt)
        ahead *= 0.8 + 0.2 * bell(turn(from_centre, outward, slack), 0.5)
        ahead *= 0.5 + 0.5 * facade.rank[edge]
        # Ground on that side counts too where the nearest wall looks another way, as in an L.
        ahead = np.maximum(ahead, 0.7 * bell(turn(from_centre, main, slack), 0.5))
        if self.relation.kind == "opposite":
            # The far pavement is about as far past the centre line as the wall is short of it.
            far = np.maximum(2 * facade.setback[edge], _REACH["at"][0] * self.place.metre)
            there = bell((np.abs(distance - far) - slack) / far - 0.1, 0.25 * self._doubt)
        else:
            there = self._range(points, distance, slack)
        return ahead * there * self._outdoors(self.place.measure(points)[0], slack)

    def _before_face(self, points: Points, slack: Floats) -> Floats:
        """The face's own probability, fading with distance."""
        distance, offset, edge = self.place.measure(points)
        there = self._range(points, distance, slack)
        if slack.any():  # The search needs only a bound, and the softmax has no slack.
            return there * bell(turn(offset, _normals(self.place)[edge], 2 * slack) - 1.4, 0.3)
        classes = self.place.setting.walls.classes
        field = replace(classes.field, group=classes.bands_for(list(self.place.zones)), shared=True)
        share = np.nan_to_num(
            field.at_points(np.asarray(as_xy(points), float), bands=1).bands[0, 0]
        )
        return there * np.maximum(share, _WRONG_SIDE)

    def between(self, other: Place) -> Chance:
        """Where the two lie in opposite directions, and most of all midway."""
        first, second = self.place.hull, other.hull
        if first.shape.intersects(second.shape):
            first, second = self.place, other
        gap = shapely.distance(first.shape, second.shape)
        spread = (0.15 if self.relation.tight else 0.4) * self._doubt

        def chance(points: Points, slack: Floats) -> Floats:
            (one, from_one, _), (two, from_two, _) = first.measure(points), second.measure(points)
            both = np.abs(one) + np.abs(two) + 1e-9 * self._reach
            lent = slack * both / (np.abs(two) + 1e-9 * self._reach)
            opposed = bell(turn(from_one, -from_two, lent) - 0.1, 0.6 * self._doubt)
            midway = bell((np.abs(one - two) - 2 * slack) / both - 0.2, spread)
            close = bell(both - 2 * slack - 1.05 * gap, gap / 2 + self._reach)
            outdoors = self._outdoors(one, slack) * self._outdoors(two, slack, other)
            return opposed * midway * close * outdoors

        return chance


def _bearing_error(relation: Relation) -> float:
    """The spread of a bearing in degrees, by how many compass points the speaker had in mind."""
    if relation.bearing is None or relation.kind == "side":  # A whole wall.
        return 27
    if relation.bearing % 45:  # One of sixteen.
        return 11
    if relation.length:  # Whoever gives a distance takes more care.
        return 15
    return 20 if relation.bearing % 90 else 27  # One of eight, or perhaps of only four.


def _normals(walls: Place) -> Points:
    """Outward, since a wall has its feature on the right."""
    starts, stops = walls.edges
    return 1j * (stops - starts)
