"""The English phrases that relate a place to a landmark.

Every pattern matches plain words that are each followed by one space.
"""

import math
import re
from dataclasses import dataclass, replace

from pyproj import CRS

from nig_gis.core.distances import parse_distance
from nig_gis.core.errors import InputError
from nig_gis.zones.locate.language.words import NUMBER, read_number, read_range

EXAMPLES = (
    '"near A", "in front of A", "between A and B", "200 m north of A", "within 20m of A" or'
    ' "not inside A"'
)

_ON_EARTH = CRS(4326)
_POINTS = re.findall(r"\w+", "n nne ne ene e ese se sse s ssw sw wsw w wnw nw nnw")
_WIND = r"(?:(?:north|south|east|west)(?:ern|erly|wards?)?|[nsew])"
BEARING = rf"(?P<bearing>(?:{_WIND} ?){{0,2}}{_WIND}) "

# Units that `parse_distance` lacks, in metres. A minute is one of walking.
_LOOSE_UNITS = {"pace": 0.75, "step": 0.75, "minute": 80.0, "min": 80.0, "block": 100.0}
_UNIT = (
    r"(?:kilomet(?:er|re)s?|met(?:er|re)s?|kms?|mtrs?|[mc]?m|f(?:ee|oo)?t|y(?:ar)?ds?|mi(?:les?)?"
    r"|paces?|steps?|blocks?|min(?:ute)?s?(?= walk))"
)
_ROUGHLY = r"(?:about|around|approximately|approx|roughly|some|circa|ca|c|nearly|almost|maybe) "
_LENGTH = (
    rf"(?P<rough>{_ROUGHLY})?(?:(?:between )?"
    rf"(?P<least>{NUMBER})(?:(?P<least_unit>{_UNIT}) )?(?:to|or|-) )?"
    rf"(?P<number>{NUMBER})(?:(?P<unit>{_UNIT}) (?:walk )?)?(?P<or_so>or so )?(?:away )?"
)
_TOWARDS = rf"(?:due |directly |straight )?(?:(?:to|towards?) (?:the )?)?{BEARING}(?:of|from) "
_STREET = r"(?:the )?(?:street|road|way|square)"
_FRONT = r"(?:(?:in|at|on|by) )?(?:the )?(?:(?:in)?front|street side) (?:side )?of "
_BACK = r"(?:behind|(?:(?:in|at|on|to|a?round) )?(?:the )?(?:back|rear) (?:side )?of) "

_AT_MOST = r"(?:within|(?:less|closer|no more|no f[au]rther) than|under|up to|at most|<) "
_ON_THE = r"(?:(?:on|at|by|along|to|near|outside) )?(?:the )?"

# The first that matches is taken, so longer phrases come before those that they begin with.
_WORDINGS = [
    ("within", rf"{_AT_MOST}{_LENGTH}(?:{_TOWARDS}|(?:of|from|to) )"),
    ("beyond", rf"(?:(?:more|f[au]rther) than|over|at least|>) {_LENGTH}(?:of|from) "),
    ("direction", rf"(?:at )?{_LENGTH}{_TOWARDS}"),
    ("front", rf"{_LENGTH}{_FRONT}"),
    ("behind", rf"{_LENGTH}{_BACK}"),
    ("distance", rf"(?:at (?:a distance of )?)?{_LENGTH}(?:from|off|outside(?: of)?) "),
    ("side", rf"{_ON_THE}{BEARING}(?:side|wall|facade|face|edge) of "),
    ("part", rf"(?:in|inside|within) (?:the )?{BEARING}(?:(?:part|half|wing|section) )?of "),
    ("direction", rf"(?:on the )?{_TOWARDS}"),
    ("front", _FRONT),
    ("behind", _BACK),
    ("opposite", rf"(?:opposite(?: to| of| from)?|facing|(?:across|over)(?: {_STREET})? from) "),
    ("opposite", rf"on the (?:other|opposite|far) side of {_STREET} from "),
    ("between", r"(?:(?:in ?)?between|(?P<midway>half ?way|mid ?way) between) "),
    ("near", r"(?:near ?by|near(?:er)?(?: to)?|closer? (?:to|by)|around(?: the corner from)?) "),
    ("near", r"in the (?:vicinity|neighbou?rhood|area) of "),
    ("near", r"(?:not (?:too |very )?far(?: away)?|a short (?:walk|way|distance)) from "),
    ("near", r"a stones throw from "),
    ("far", r"(?:far(?: away)?|away|a long way|nowhere) (?:from|near) "),
    ("beside", r"(?:beside|next (?:door )?to|adjacent to|adjoining|(?:at|by|on|to) the side of) "),
    ("beside", r"(?:by|off|against) "),
    ("outside", r"(?:outside(?: of)?|out of) "),
    ("along", r"(?:along(?: ?side)?(?: of)?|on|down|up) "),
    ("inside", r"(?:inside(?: of)?|within|in) "),
    ("at", r"at |(?=(?:half ?way|mid ?way) (?:along|down|up) )"),
]
_PHRASES = [(kind, re.compile(pattern)) for kind, pattern in _WORDINGS]
# Before a relation, this says only that the place is outdoors, as the relation does.
_GROUND = re.compile(r"(?:on|in) the (?:pavement|sidewalk|street|road|ground) ")
_MODIFIER = re.compile(
    r"(?:(?P<negated>not|neither|isnt|wasnt)"
    r"|(?P<tight>just|right|immediately|directly|very)"
    r"|(?P<doubtful>probably|possibly|perhaps|maybe|(?:most )?likely|presumably|apparently|i think)"
    r"|(?P<rough>about|roughly|approximately|approx|fairly|quite|pretty|more or less)"
    r"|(?P<slight>slightly|a (?:little )?bit|a little)"
    # These say that something was somewhere, and nothing of where.
    r"|its?|is|was|i|im|am|we|are|were|somewhere|located|situated|found|seen|collected|standing"
    r"|parked|waiting|either|both|also|exactly|definitely) "
)


@dataclass(frozen=True)
class Length:
    value: float
    in_metres: bool  # Or else a bare number, in the layer's unit.
    leeway: float = 0.0  # Half of a range that was given, as a share of the value.


@dataclass(frozen=True)
class Relation:
    """All that a statement says, but for its landmarks."""

    kind: str
    length: Length | None = None
    bearing: float | None = None  # Degrees clockwise from north.
    negated: bool = False
    tight: bool = False  # "just"
    rough: bool = False  # "about"
    doubtful: bool = False  # "probably"


def read_relation(words: str, at: int) -> tuple[Relation | None, int]:
    """The relation that starts at this character, and where it ends or stops being understood."""
    marks: set[str | None] = set()
    if (ground := _GROUND.match(words, at)) and (rest := read_relation(words, ground.end()))[0]:
        return rest
    while True:
        for kind, pattern in _PHRASES:
            if (found := pattern.match(words, at)) and _is_sound(kind, found.groupdict()):
                return _relation(kind, found.groupdict(), marks), found.end()
        if not (modifier := _MODIFIER.match(words, at)):
            return None, at
        marks = marks ^ {"negated"} if modifier["negated"] else marks | {modifier.lastgroup}
        at = modifier.end()


def with_afterthought(relation: Relation, words: str) -> Relation | None:
    """The relation as words after the name refine it: "A, 200 m north" or "north of A, 200 m"."""
    for phrase in f"{words}of ", f"{words}from ", words:
        added, stop = read_relation(phrase, 0)
        if added is None or stop < len(phrase) or relation.negated or relation.length:
            continue
        if (
            relation.kind in ("at", "near", "beside", "outside", "along")
            and added.kind != "between"
        ):
            return replace(added, doubtful=added.doubtful or relation.doubtful)
        if relation.kind in ("direction", "front", "behind") and added.kind == "distance":
            return replace(relation, length=added.length, rough=added.rough)
        if relation.kind == "direction" and added.kind == "within" and not added.negated:
            return replace(added, bearing=relation.bearing)
    return None


def skip_doubt(words: str, at: int) -> tuple[bool, int]:
    """Whether the words that start here cast doubt, as in "..., I think", and where they end."""
    modifier = _MODIFIER.match(words, at)
    return (True, modifier.end()) if modifier and modifier["doubtful"] else (False, at)


def read_bearing(words: str) -> float | None:
    """The degrees for one of 16 compass points, such as "nne" or "north north east"."""
    letters = "".join(wind[0] for wind in re.findall(_WIND, words))
    return 22.5 * _POINTS.index(letters) if letters in _POINTS else None


def _is_sound(kind: str, parts: dict[str, str | None]) -> bool:
    if parts.get("bearing") and read_bearing(parts["bearing"] or "") is None:
        return False
    # Without a unit only digits are a length: "a" may be a name.
    return not parts.get("number") or bool(parts["unit"] or re.search(r"\d", parts["number"] or ""))


def _relation(kind: str, parts: dict[str, str | None], marks: set[str | None]) -> Relation:
    length, loose = _length(parts) if parts.get("number") else (None, False)
    if length is not None and length.value == 0:  # A short way, rounded.
        if kind in ("within", "beyond"):
            raise InputError('A distance of 0 bounds nothing: write "inside" or "not inside".')
        kind, length = {"direction": "side", "distance": "beside"}.get(kind, kind), None
    relation = Relation(
        kind,
        length,
        read_bearing(parts.get("bearing") or ""),
        negated="negated" in marks,
        tight=bool(marks & {"tight", "slight"} or parts.get("midway")),
        rough=loose or "rough" in marks,
        doubtful="doubtful" in marks,
    )
    opposites = {"beyond": "within", "far": "near"} | (
        {"outside": "inside"} if relation.negated else {}
    )
    if kind in opposites:
        return replace(relation, kind=opposites[kind], negated=not relation.negated)
    return relation


def _length(parts: dict[str, str | None]) -> tuple[Length, bool]:
    """The length, and whether it is a loose one."""
    number, unit = parts["number"] or "", parts["unit"] or ""
    least, least_unit = parts["least"] or number, parts["least_unit"] or unit
    unit = unit or least_unit
    low, high = read_range(least, number)
    if parts["least_unit"]:  # "2 m to three hundred m" means just that.
        low = read_number(least)
    ends = low * _metres(least_unit), high * _metres(unit)
    if not all(0 <= end < math.inf for end in ends):
        raise InputError(f"The distance {number + unit!r} must be positive.")
    guessed = bool(re.search("couple|few|several", number)) or unit.rstrip("s") in _LOOSE_UNITS
    leeway = max(abs(ends[1] - ends[0]) / (sum(ends) or 1), 0.3 * guessed)
    loose = bool(parts["rough"] or parts["or_so"] or guessed)
    return Length(sum(ends) / 2, bool(unit), leeway), loose


def _metres(unit: str) -> float:
    """The length of a unit, or 1 where none is given."""
    stem = unit.removesuffix("s").replace("mtr", "m")
    if not stem:
        return 1.0
    return _LOOSE_UNITS.get(stem) or parse_distance(f"1{stem}", "", _ON_EARTH).value
