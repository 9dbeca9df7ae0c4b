"""Names, and the features, faces, streets and other landmarks that have them."""

import difflib
import os
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import shapely

from nig_gis.core.errors import InputError
from nig_gis.core.geometries import Geometries, single_parts
from nig_gis.core.layers import as_frame, checked_geometries
from nig_gis.zones.faces.compass import read_point
from nig_gis.zones.faces.inputs import name_column_of
from nig_gis.zones.faces.plane import refuse_lone_crs
from nig_gis.zones.locate.landmarks import Landmark, Place, Setting, joined
from nig_gis.zones.locate.language.words import composed, key_of
from nig_gis.zones.walls.model import Walls

# More places of one name than this are measured as one, which is quicker but has no fronts.
_MOST_APART = 8
_MOST_COMPARED = 200  # Names that a misspelt one is compared with. More advise better, and slower.
_COMMON = re.compile(r"the|and|from|near|not|north|south|east|west|side|.?.|.*\d.*")
_KIND_OF_THING = re.compile(r" (building|street|road|facade|statue|monument|memorial)$")
# The dimension that a relation suggests, for a name that a street and a tram stop share.
_SUGGESTED = {"along": 1, "inside": 2, "part": 2, "front": 2, "behind": 2}


@dataclass(frozen=True, eq=False)
class NameIndex:
    """One layer's names, and its shapes in the plane."""

    names: Any
    shapes: Geometries
    are_features: bool = False

    @cached_property
    def rows(self) -> dict[str, list[int]]:
        rows, keys = defaultdict(list), {}
        for row in np.flatnonzero(pd.notna(self.names)).tolist():
            if (name := str(self.names[row])) not in keys:
                keys[name] = key_of(name)
            rows[keys[name]].append(row)
        rows.pop("", None)
        return dict(rows)

    @cached_property
    def keys_with(self) -> dict[str, list[str]]:
        """For each word, the names that have it."""
        keys = defaultdict(list)
        for key in self.rows:
            for word in set(key.split()):
                keys[word].append(key)
        return dict(keys)

    @cached_property
    def by_ends(self) -> dict[str, list[str]]:
        """The names by the first and the last letters of their words, as a typo spares one."""
        keys: dict[str, list[str]] = defaultdict(list)
        for word, having in self.keys_with.items():
            for end in _ends(word):
                keys[end] += having[:_MOST_COMPARED]
        return dict(keys)

    def spelling(self, key: str) -> str:
        return str(self.names[self.rows[key][0]])

    def containing(self, words: list[str]) -> list[str]:
        """The names that have all of these words, in this order."""
        fewest = min((self.keys_with.get(word, []) for word in words), key=len)
        return [key for key in fewest if _in_order(words, key.split())]


@dataclass(frozen=True, eq=False)
class Gazetteer:
    """Looks names up by their plain words, in time that does not grow with the layers."""

    setting: Setting
    labels: NameIndex  # The features' own, which are matched only whole.
    indexes: tuple[NameIndex, ...]  # The first has the features' names.
    faces: NameIndex  # The names that were given to faces.
    _landmarks: dict[Any, Landmark] = field(default_factory=dict)

    @classmethod
    def of(cls, walls: Walls) -> "Gazetteer":
        classes, setting = walls.classes, Setting(walls)
        features, shapes = classes.features, classes.faces.outline.shapes
        indexes = [NameIndex(_or_none(features.names), shapes, True)]
        if walls.streets is not None and setting.streets is not None:
            indexes.append(NameIndex(walls.streets.names, setting.streets.geometries))
        labels = NameIndex(features.labels.to_numpy(object), shapes, True)
        names = cls(
            setting, labels, tuple(indexes), NameIndex(_or_none(classes.face_names), shapes[:0])
        )
        if (flat := features.without_area) is None:
            return names
        return names.with_layers(flat.set_geometry(flat.convex_hull.array))

    def with_layers(self, landmarks: Any) -> "Gazetteer":
        """With the layers of the option `landmarks` too."""
        is_several = isinstance(landmarks, list | tuple)
        layers = landmarks if is_several else [] if landmarks is None else [landmarks]
        indexes = (*self.indexes, *map(self._read, layers))
        return Gazetteer(self.setting, self.labels, indexes, self.faces)

    def find(self, key: str, written: str, kind: str, *, exact: bool) -> Landmark:
        """The places of this name for a relation of this kind; none if there is no such name.

        Unless `exact`, a part will do that only one name has.
        """
        for form in _forms(key):
            if found := self._whole(form, written, kind):
                return found
        if exact:
            return ()
        if len(wholes := self._having(key)) == 1:
            return self._whole(*wholes.popitem(), kind)
        bare = _KIND_OF_THING.sub("", key)
        return () if wholes or bare == key else self.find(bare, written, kind, exact=False)

    def unknown(self, key: str, written: str) -> InputError:
        """The error for a name that `find` does not know."""
        written = re.sub(r"^the\s+", "", written, flags=re.IGNORECASE)
        if several := sorted(self._having(key).values()):
            more = f" and {len(several) - 5:,} more" * (len(several) > 5)
            return InputError(
                f"{written!r} could be {_listed(several[:5])}{more}: give more of the name."
            )
        known: dict[str, str] = {}
        ends = [end for word in key_of(written).split() for end in _ends(word)]
        for index in self.labels, self.faces, *self.indexes:
            alike = sorted((index.by_ends.get(end, []) for end in ends), key=len)
            for keys in (*alike, index.rows if len(index.rows) < _MOST_COMPARED else ()):
                for other, _ in zip(keys, range(_MOST_COMPARED), strict=False):
                    known.setdefault(other, index.spelling(other))
        close = difflib.get_close_matches(key_of(written), known, n=3, cutoff=0.4)
        advice = f"the nearest names are {_listed(known[other] for other in close)}"
        return InputError(
            f"Nothing is called {written!r}: {advice if close else 'add it as a landmark'}."
        )

    def _having(self, key: str) -> dict[str, str]:
        """The names, with their spellings, of which this is a part that could tell them apart."""
        words = key.removeprefix("the ").split()
        telling = any(not _COMMON.fullmatch(word) for word in words)
        if not telling or words[-1] in ("and", "or") or words[0] in ("and", "or"):
            return {}
        indexes = self.faces, *self.indexes
        return {
            whole: index.spelling(whole) for index in indexes for whole in index.containing(words)
        }

    def _whole(self, key: str, written: str, kind: str) -> Landmark:
        if kind == "front" and (faces := self._faces(key)):
            return faces
        places = self._places(key, written)
        suggested = tuple(place for place in places if place.dimension == _SUGGESTED.get(kind))
        return suggested or places or self._faces(key)

    def _places(self, key: str, written: str) -> Landmark:
        features = [self.labels, self.indexes[0]]
        if not self.setting.walls.classes.features.labels.name:
            features.reverse()  # A row's number yields to a name.
        indexes = [index for index in features if key in index.rows][:1]
        indexes += [index for index in self.indexes[1:] if key in index.rows]
        if not indexes:
            return ()
        if (key, written) not in self._landmarks:
            self._landmarks[key, written] = self._gather(indexes, key, written)
        return self._landmarks[key, written]

    def _gather(self, indexes: list[NameIndex], key: str, written: str) -> Landmark:
        """Each point and polygon as a place, and all the lines as one."""
        name, found = indexes[0].spelling(key), []
        for index in indexes:
            rows = index.rows[key]
            if index.are_features:  # Labels such as "a" and "A" are told apart as they are written.
                rows = [r for r in rows if composed(index.names[r]) == written] or rows
            found += [(index.shapes[row], row if index.are_features else None) for row in rows]
        places = []
        for dimension in 2, 1, 0:
            alike = [pair for pair in found if shapely.get_dimensions(pair[0]) == dimension]
            if len(alike) > (1 if dimension == 1 else _MOST_APART):
                shape = joined(np.array([shape for shape, _ in alike]))
                places.append(Place(name, shape, self.setting, scattered=True))
            else:
                places += [Place(name, shape, self.setting, row) for shape, row in alike]
        return tuple(places)

    def _faces(self, key: str) -> Landmark:
        """Faces by their name, or by a title such as "Library N", as a place for each zone."""
        classes = self.setting.walls.classes
        count = len(classes.faces.size)
        faces = np.array(self.faces.rows.get(key) or self._titled(key), np.intp)
        zones, places = classes.zone[count + faces], []
        for zone in dict.fromkeys(zones.tolist()):
            own = faces[zones == zone]
            feature = int(classes.faces.feature[own[0]])
            places.append(Place(key, joined(classes.lines[own]), self.setting, feature, (zone,)))
        return tuple(places)

    def _titled(self, key: str) -> list[int]:
        classes, words = self.setting.walls.classes, key.split()
        count = len(classes.faces.size)
        for cut in range(len(words)):
            rows = self.labels.rows.get(" ".join(words[:cut]), [0] * (count == 1 and cut == 0))
            if rows and (read_point(words[cut]) or " ".join(words[cut:]) in self.faces.rows):
                own = np.flatnonzero(np.isin(classes.faces.feature, rows)).tolist()
                if faces := [
                    f for f in own if key_of(classes.titles[classes.zone[count + f]]) == key
                ]:
                    return faces
        return []

    def _read(self, layer: Any) -> NameIndex:
        if isinstance(layer, str | os.PathLike):
            raise InputError(f"landmarks takes layers: read {layer} with geopandas.read_file.")
        rows, plane = as_frame(layer, "landmarks"), self.setting.walls.classes.plane
        if (column := name_column_of(rows)) is None:
            raise InputError('landmarks need their names in a column called "name": rename one.')
        refuse_lone_crs("landmarks", rows.crs, plane.crs)
        parts, row = single_parts(shapely.force_2d(checked_geometries(rows.geometry)[0]))
        parts = plane.project(parts, rows.crs)
        placed = np.isfinite(shapely.bounds(parts)).all(axis=1)
        return NameIndex(rows[column].to_numpy(object)[row[placed]], parts[placed])


def _forms(key: str) -> tuple[str, str]:
    """The name, then without its "the" or with one."""
    return key, key[4:] if key.startswith("the ") else f"the {key}"


def _ends(word: str) -> tuple[str, str]:
    return f"{word[:3]}-", f"-{word[-3:]}"


def _in_order(some: list[str], words: list[str]) -> bool:
    rest = iter(words)
    return all(word in rest for word in some)


def _or_none(names: np.ndarray | None) -> np.ndarray:
    return np.empty(0, object) if names is None else names


def _listed(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names))
