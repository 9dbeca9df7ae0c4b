"""Sentences as clauses: each holds, and is one or more statements of which any may.

Names may hold commas, "and" and the words of relations, so the longest run of words that is a
known name is taken as one.
"""

import re
from dataclasses import dataclass, replace
from itertools import accumulate

from nig_gis.core.errors import InputError, LimitError
from nig_gis.zones.locate.landmarks import (
    Landmark,
    corners,
    courtyards,
    crossings,
    extremes,
    middles,
)
from nig_gis.zones.locate.language.gazetteer import Gazetteer
from nig_gis.zones.locate.language.phrases import (
    BEARING,
    EXAMPLES,
    Relation,
    read_bearing,
    read_relation,
    skip_doubt,
    with_afterthought,
)
from nig_gis.zones.locate.language.words import composed, split

MOST_CHARACTERS = 2_000

_LONGEST_NAME = 30  # Words. More find longer names, with more look-ups at each word.
_LONGEST_AFTERTHOUGHT = 8  # Likewise, of the words after a name that refine its relation.
_JOINT = re.compile(r"(?:(?P<any>and or|or)|and|but|nor|then) ")
_PAIRING = re.compile(r"(?:and|with|at|x) ")
_CROSSING = re.compile(
    r"(?:the )?(?:street )?(?:corner|junction|intersection|crossing|crossroads) (?:of|between) "
)
_MEETING = re.compile(r"(?:the corner )?where ")
_MEETS = re.compile(r"(?:meets?|cross(?:es)?|joins?|intersects?) ")
_EXTREME = re.compile(rf"(?:the )?{BEARING}(?:corner|end|tip) of ")
_MIDDLE = re.compile(r"(?:the )?(?:middle|cent(?:re|er)) of |(?:half|mid) ?way (?:along|down|up) ")
_COURTYARD = re.compile(r"(?:the )?(?:inner )?(?:court ?)?yard of ")
_ENTRANCE = re.compile(r"(?:the )?(?:main |front )?(?:entrance|doors?|steps) (?:(?:of|to) )?")
_JUNCTION = re.compile(r"(?:corner|junction|intersection|crossing) ")
_QUANTIFIER = re.compile(r"(?:both|either) ")
_PRONOUN = re.compile(r"(?:it|there) ")


@dataclass(frozen=True)
class Statement:
    relation: Relation
    landmarks: tuple[Landmark, ...]  # Two for "between".


@dataclass(frozen=True)
class Clause:
    text: str
    options: tuple[Statement, ...]


def parse(text: object, names: Gazetteer) -> list[Clause]:
    """Read a sentence, or refuse it by naming the words that are not understood."""
    if not isinstance(text, str):
        raise InputError(f"The statement {text!r} is not understood: write {EXAMPLES}.")
    if len(text) > MOST_CHARACTERS:
        raise LimitError(
            f"A description of {len(text):,} characters is past the limit of {MOST_CHARACTERS:,}:"
            " keep only what says where."
        )
    return _Sentence(composed(text), names).clauses()


class _Sentence:
    """The parser of one text. Every `at`, `after` and `stop` is the position of a word."""

    def __init__(self, text: str, names: Gazetteer) -> None:
        self.text, self.names, self.words = text, names, split(text)
        self.end = len(self.words)
        self.last: Landmark = ()  # What "it" stands for.
        self.line = "".join(f"{word.plain} " for word in self.words)
        self.offsets = [0, *accumulate(len(word.plain) + 1 for word in self.words)]

    def clauses(self) -> list[Clause]:
        clauses: list[Clause] = []
        at, relation, is_option = 0, None, False
        listed = 0  # How many of the last clauses are names that only commas have joined.
        while True:
            start = at
            statement, at, inherited = self._statement(at, relation)
            if refined := self._afterthought(at, statement.relation):
                statement, at = replace(statement, relation=refined[0]), refined[1]
            doubted, after = skip_doubt(self.line, self.offsets[at])
            if doubted and after == len(self.line):
                statement = replace(statement, relation=replace(statement.relation, doubtful=True))
                at = self.end
            relation, text = statement.relation, self._quote(start, at)
            # "Not near A or B" is near neither.
            if is_option and not (inherited and relation.negated):
                count = listed if inherited else 1
                clauses[-count:], earlier = [], clauses[-count:]
                text = f"{', '.join(clause.text for clause in earlier)} or {text}"
                options = (*(one for clause in earlier for one in clause.options), statement)
                clauses.append(Clause(text, options))
                listed = 1
            else:
                clauses.append(Clause(text, (statement,)))
                listed = listed + 1 if inherited and not self._follows_joint(start) else 1
            if at == self.end:
                return clauses
            joint, at = self._take(_JOINT, at)
            is_option = bool(joint and joint["any"])

    def _statement(self, at: int, before: Relation | None) -> tuple[Statement, int, bool]:
        """A statement, its end, and whether it is a bare name that takes the relation before it."""
        relation, after = self._relation(at)
        # A name may begin as a relation does: "Near East Museum".
        if before is not None and self._name(at, before.kind, exact=relation is not None):
            return *self._landmarks(before, at), True
        if relation is not None:
            # "Behind or beside A": the name comes after the next relation.
            other, name = self._relation(self._take(_JOINT, after)[1])
            if other is not None and self._take(_JOINT, after)[0]:
                return self._landmarks(relation, name)[0], after, False
            return *self._landmarks(relation, after), False
        if self._opens_spot(after):
            return *self._landmarks(Relation("at"), after), False
        if before is not None and at < self.end and not self._hides_relation(at):
            return *self._landmarks(before, at), True
        # A name may open a sentence that goes on: "High Street, near A" or "A, 200 m north".
        if (named := self._name(after, "at", exact=False)) and named[1] < self.end:
            return *self._landmarks(Relation("at"), after), False
        raise self._not_understood(after)

    def _afterthought(self, at: int, relation: Relation) -> tuple[Relation, int] | None:
        """Words after a name that refine its relation, unless they open another statement."""
        own, own_stop = self._relation(at)
        for stop in range(min(self.end, at + _LONGEST_AFTERTHOUGHT), at, -1):
            is_last = stop == self.end or self._take(_JOINT, stop)[0]
            if own and (own_stop > stop or (own_stop == stop and not is_last)):
                break
            key = self._key(at, stop)
            refined = self._is_break(stop) and with_afterthought(relation, f"{key} ")
            if refined and not self.names.find(key, "", "at", exact=True):
                return refined, stop
        return None

    def _landmarks(self, relation: Relation, at: int) -> tuple[Statement, int]:
        at = self._take(_QUANTIFIER, at)[1]
        # The layer has no doors, so one that has no name of its own is somewhere on the front.
        by_door = relation.kind in ("at", "beside", "outside", "near", "front")
        if by_door and self._take(_ENTRANCE, at)[0] and not self._name(at, "front", exact=False):
            relation, at = replace(relation, kind="front"), self._take(_ENTRANCE, at)[1]
        first, at = self._landmark(at, relation.kind)
        self.last = first
        if by_door and (door := self._take(_ENTRANCE, at))[0] and self._may_end_name(door[1]):
            relation, at = replace(relation, kind="front"), door[1]
        if relation.kind != "between":
            return Statement(relation, (first,)), at
        paired, at = self._take(_PAIRING, at)
        if not paired:
            raise InputError(f'{self.text!r} names one place: write "between A and B".')
        second, at = self._landmark(at, relation.kind)
        return Statement(relation, (first, second)), at

    def _landmark(self, at: int, kind: str) -> tuple[Landmark, int]:
        """A name, or a spot that names give, such as "the corner of A and B"."""
        if named := self._name(at, kind, exact=self._opens_spot(at)):
            return self._junction(at) or named
        if self.last and (after := self._take(_PRONOUN, at)[1]) > at:
            return self.last, after
        if (after := self._take(_COURTYARD, at)[1]) > at:
            whole, after = self._named(after, "inside")
            return courtyards(whole), after
        extreme, after = self._take(_EXTREME, at)
        bearing = read_bearing(extreme["bearing"]) if extreme else None
        if bearing is not None:
            whole, after = self._named(after, "along")
            if other := self._crossed(after):  # "the north-east corner of A and B"
                return crossings(whole, other[0], bearing), other[1]
            return extremes(whole, bearing), after
        if (after := self._take(_MIDDLE, at)[1]) > at:
            whole, after = self._named(after, "along")
            return middles(whole), after
        if (after := self._take(_CROSSING, at)[1]) > at:
            first, after = self._named(after, "along")
            other = self._crossed(after)
            return (crossings(first, other[0]), other[1]) if other else (corners(first), after)
        if (after := self._take(_MEETING, at)[1]) > at:
            first, after = self._named(after, "along")
            after = max(self._take(_MEETS, after)[1], self._take(_PAIRING, after)[1])
            second, after = self._named(after, "along")
            return crossings(first, second), self._take(_MEETS, after)[1]
        return self._named(at, kind)

    def _junction(self, at: int) -> tuple[Landmark, int] | None:
        """The spot that "the A and B junction" is."""
        if not _JUNCTION.search(self.line, self.offsets[at]):
            return None
        first, after = self._named(at, "along")
        second = self._name(self._take(_PAIRING, after)[1], "along", exact=False)
        if second is None or self._opens_spot(second[1]):
            return None
        closed, after = self._take(_JUNCTION, second[1])
        return (crossings(first, second[0]), after) if closed else None

    def _crossed(self, at: int) -> tuple[Landmark, int] | None:
        """The second street of a corner, if one follows."""
        paired, after = self._take(_PAIRING, at)
        is_slash = 0 < at < self.end and "/" in self._gap(at)
        if not (paired or is_slash) or self._relation(after)[0] is not None:
            return None
        return self._named(after, "along")

    def _named(self, at: int, kind: str) -> tuple[Landmark, int]:
        if named := self._name(at, kind, exact=False):
            return named
        if at == self.end:
            raise InputError(f"The statement {self.text!r} is not understood: a name must follow.")
        stop = next(stop for stop in range(at + 1, self.end + 1) if self._may_end_name(stop))
        for short in range(min(stop - 1, at + _LONGEST_NAME), at, -1):
            if self.names.find(self._key(at, short), self._quote(at, short), kind, exact=True):
                raise self._not_understood(short)
        raise self.names.unknown(self._key(at, stop), self._quote(at, stop))

    def _name(self, at: int, kind: str, *, exact: bool) -> tuple[Landmark, int] | None:
        """The longest name that starts here, and is followed by what may follow."""
        for stop in range(min(self.end, at + _LONGEST_NAME), at, -1):
            key, written = self._key(at, stop), self._quote(at, stop)
            landmark = self.names.find(key, written, kind, exact=exact)
            if not landmark and written.lower().endswith(("'s", "’s")):
                landmark = self.names.find(key[:-1], written[:-2], kind, exact=exact)
            if landmark and self._may_end_name(stop):
                return landmark, stop
        return None

    def _is_break(self, at: int) -> bool:
        return at == self.end or bool(
            re.search(r"[,;.:()/]", self._gap(at)) or self._take(_JOINT, at)[0]
        )

    def _may_end_name(self, at: int) -> bool:
        return (
            self._is_break(at)
            or any(self._take(each, at)[0] for each in (_PAIRING, _MEETS, _JUNCTION, _ENTRANCE))
            or skip_doubt(self.line, self.offsets[at])[0]
            or self._relation(at)[0] is not None
            or self._afterthought(at, Relation("at")) is not None
        )

    def _opens_spot(self, at: int) -> bool:
        return any(
            self._take(each, at)[0] for each in (_CROSSING, _MEETING, _EXTREME, _MIDDLE, _COURTYARD)
        )

    def _hides_relation(self, at: int) -> bool:
        """Whether words that are no name end in one, as "beneath A" does."""
        stop = next(stop for stop in range(at + 1, self.end + 1) if self._may_end_name(stop))
        return self._last_name(at + 1, stop) < stop

    def _last_name(self, at: int, stop: int) -> int:
        """Where the name starts that these words end in; else their end."""
        starts = range(max(at, stop - _LONGEST_NAME), stop)
        found = (i for i in starts if self.names.find(self._key(i, stop), "", "at", exact=False))
        return next(found, stop)

    def _not_understood(self, at: int) -> InputError:
        stops = (stop for stop in range(at + 1, self.end + 1) if self._may_end_name(stop))
        stop = next(stops, self.end)
        name = self._last_name(at, stop)
        if name == at < stop:
            words = self._quote(at, stop)
            return InputError(
                f'{words!r} is not understood without a relation: write "at {words}", or such as'
                f" {EXAMPLES}."
            )
        words = f"{self._quote(at, name)!r} in " if at < name else ""
        return InputError(f"{words}{self.text!r} is not understood: write such as {EXAMPLES}.")

    def _relation(self, at: int) -> tuple[Relation | None, int]:
        relation, after = read_relation(self.line, self.offsets[at])
        return relation, self.offsets.index(after)

    def _take(self, pattern: re.Pattern[str], at: int) -> tuple[re.Match[str] | None, int]:
        found = pattern.match(self.line, self.offsets[at])
        return found, self.offsets.index(found.end()) if found else at

    def _follows_joint(self, at: int) -> bool:
        return bool(self._take(_JOINT, at - 1)[0])

    def _gap(self, at: int) -> str:
        return self.text[self.words[at - 1].stop : self.words[at].start]

    def _key(self, at: int, stop: int) -> str:
        return self.line[self.offsets[at] : self.offsets[stop] - 1]

    def _quote(self, at: int, stop: int) -> str:
        """The words as they were written."""
        return self.text[self.words[at].start : self.words[stop - 1].stop]
