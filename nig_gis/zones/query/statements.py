"""The grammar of statements such as "north of A", and the names that they may use."""

import difflib
import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from nig_gis.core.errors import InputError
from nig_gis.zones.faces.classes import Classes
from nig_gis.zones.faces.compass import read_point

GRAMMAR = (
    '"inside A", "outside A", "near A", "within 20m of A", "north of A" or "in front of A",'
    ' with "not" before it if need be'
)

_STATEMENT = re.compile(
    r"(?P<not>not\s+)?"
    r"(?:(?P<front>in\s+front\s+of)|(?P<inside>inside(?:\s+of)?|in)|(?P<outside>outside(?:\s+of)?)"
    r"|(?P<near>near(?:\s+to)?)|within\s+(?P<within>[-+.\d]\S*(?:\s+[a-z]+)?)\s+of"
    r"|(?:to\s+the\s+)?(?P<side>(?:north|south)[\s-]?(?:east|west)?|[nsew]{1,2}|east|west)\s+of)"
    r"\s+(?P<name>.+)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Statement:
    text: str
    negated: bool
    relation: str  # front, inside, near, within or side
    detail: str  # The distance, or the compass point.
    name: str


@dataclass(frozen=True)
class Landmark:
    """What a name stands for: some features, or some zones that are faces."""

    features: list[int]
    zones: list[int] | None = None


def parse(text: str) -> Statement:
    """Read one statement."""
    found = _STATEMENT.fullmatch(" ".join(text.split())) if isinstance(text, str) else None
    if found is None or (found["side"] and read_point(found["side"]) is None):
        raise InputError(f"The statement {text!r} is not understood: write {GRAMMAR}.")
    relation = next(r for r in ("front", "inside", "outside", "near", "within", "side") if found[r])
    negated = bool(found["not"]) != (relation == "outside")
    detail = found["within"] or read_point(found["side"]) or ""
    return Statement(text, negated, relation.replace("outside", "inside"), detail, found["name"])


@dataclass(frozen=True)
class Gazetteer:
    """Features by their label or name, and faces by their name or title."""

    classes: Classes

    def find(self, name: str, *, face_first: bool) -> Landmark:
        """Look up a name, whatever its case, quotes, full stop or leading "the"."""
        books = [self._faces, self._features] if face_first else [self._features, self._faces]
        bare = re.sub(r"^the\s+", "", name.rstrip("."), flags=re.IGNORECASE).strip("\"'“”‘’")
        for key in (_key(name), _key(bare), _key(f"the {bare}")):
            for book in books:
                if key in book:
                    return self._one(book[key], name)
        known = {key: min(book[key]) for book in books for key in book}
        close = difflib.get_close_matches(_key(bare), known, n=3, cutoff=0)
        nearest = ", ".join(repr(known[key]) for key in close)
        raise InputError(f"Nothing is called {bare!r}: the nearest names are {nearest}.")

    @staticmethod
    def _one(spellings: dict[str, Landmark], name: str) -> Landmark:
        exact = [mark for text, mark in spellings.items() if name.endswith(text)]
        if len(spellings) > 1 and len(exact) != 1:
            raise InputError(f"{name!r} could be any of {sorted(spellings)}: match the case.")
        return (exact or list(spellings.values()))[0]

    @cached_property
    def _features(self) -> dict[str, dict[str, Landmark]]:
        features = self.classes.features
        books = []
        names: Any = () if features.names is None else features.names
        for texts in features.labels, names:
            book: dict[str, dict[str, Landmark]] = defaultdict(dict)
            for position, text in enumerate(texts):
                if pd.isna(text) is not True:
                    mark = book[_key(text)].setdefault(str(text), Landmark([]))
                    mark.features.append(position)
            books.append(book)
        return {**books[1], **books[0]} if features.labels.name else {**books[0], **books[1]}

    @cached_property
    def _faces(self) -> dict[str, dict[str, Landmark]]:
        book: dict[str, dict[str, Landmark]] = defaultdict(dict)
        for zone, kind in enumerate(self.classes.table["kind"]):
            if kind == "face":
                title = self.classes.titles[zone]
                book[_key(title)][title] = Landmark([], [zone])
        # A name that the faces of several features have stands for all of them.
        table = self.classes.table
        for name, zones in table.groupby("name")["zone"] if "name" in table else ():
            book[_key(name)][name] = Landmark([], zones.tolist())
        return book


def _key(text: object) -> str:
    return " ".join(unicodedata.normalize("NFC", str(text)).casefold().split())
