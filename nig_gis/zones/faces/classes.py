"""A layer's classes: how interiors and faces are numbered, described and tabulated."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from nig_gis.core.errors import InputError
from nig_gis.core.geometries import Geometries
from nig_gis.zones.faces.compass import POINTS, sector
from nig_gis.zones.faces.faces import Faces
from nig_gis.zones.faces.inputs import LOG_ODDS, Features
from nig_gis.zones.faces.plane import Plane
from nig_gis.zones.kernel.field import STEEPEST, Field
from nig_gis.zones.kernel.index import Index, index_edges
from nig_gis.zones.kernel.linear import LinearSoftmax
from nig_gis.zones.kernel.scene import BX, PATCH_RADIUS, UX, UY, Floats, Indices, Ints


@dataclass(frozen=True)
class Classes:
    """The members of a model (interiors, then faces), and the zones that they make."""

    features: Features
    plane: Plane
    faces: Faces
    north: str
    feature_steepness: Floats
    face_names: np.ndarray | None = None

    @cached_property
    def feature(self) -> np.ndarray:
        """The position of each member's feature."""
        return np.r_[np.arange(len(self.faces.size)), self.faces.feature]

    @cached_property
    def feature_width(self) -> Floats:
        """Each feature's width, in the plane."""
        return LOG_ODDS / self.feature_steepness

    @cached_property
    def zone(self) -> Ints:
        """Each member's zone: feature by feature, where a feature's faces of one name are one."""
        place = np.argsort(np.argsort(self.feature, kind="stable"))
        if self.face_names is not None:
            named = np.flatnonzero(pd.notna(self.face_names))
            name = pd.factorize(self.face_names[named])[0]
            _, first, same = np.unique(name * len(place) + self.faces.feature[named], True, True)
            named += len(self.faces.size)
            place[named] = place[named[first]][same]
        return np.unique(place, return_inverse=True)[1].astype(np.int32)

    @cached_property
    def count(self) -> int:
        return int(self.zone.max()) + 1

    @cached_property
    def field(self) -> Field:
        steepness = self.feature_steepness[self.feature]
        return Field(self.faces.scene, steepness, self.zone, shared=self.count < len(self.zone))

    @cached_property
    def lines(self) -> Geometries:
        """Each face, in the plane."""
        return self.faces.lines()

    @cached_property
    def azimuth(self) -> Floats:
        """Each face's outward bearing."""
        return self.azimuths(self.lines, self.faces.heading)

    def azimuths(self, lines: Geometries, heading: Floats) -> Floats:
        """The bearing of the left-hand normal of each line, whose heading is given."""
        middle = shapely.get_coordinates(shapely.centroid(lines))
        return self.plane.azimuths(middle, heading, true=self.north == "true")

    @cached_property
    def handedness(self) -> float:
        """1, or -1 if the plane mirrors the ground."""
        at = self.faces.edges[[0, 0], :BX]
        up, right = self.plane.azimuths(
            at, np.array([[1.0, 0], [0, -1]]), true=self.north == "true"
        )
        return float(np.sign(np.sin(np.radians(right - up))))

    @cached_property
    def face_index(self) -> Index:
        return index_edges(self.faces.edges)

    def selected(self, select: Any) -> Indices:
        """The zones that the option `select` gives."""
        chosen = np.ravel(select)
        if not len(chosen) or chosen.dtype.kind not in "iu" or not np.isin(chosen, self.zone).all():
            raise InputError(f"select takes zone ids, 0 to {self.count - 1}, not {select}.")
        return chosen.astype(np.intp)

    def bands_for(self, zones: Any) -> Ints:
        """For each member: the place of its zone among these, or else a last one."""
        band = np.full(self.count, len(zones), np.int32)
        band[zones] = np.arange(len(zones))
        return band[self.zone]

    def direction(self, directions: int) -> Ints:
        """For each member: 0 for an interior, else 1 + its place on the compass."""
        interiors = np.zeros(len(self.faces.size))
        return np.r_[interiors, 1 + sector(self.azimuth, directions)].astype(np.int32)

    @cached_property
    def is_linear(self) -> bool:
        """Whether `linear` is this very model, with no bend left out of a side."""
        return self.faces.convex and not self.faces.scene.walls[:, PATCH_RADIUS].any()

    @cached_property
    def linear(self) -> LinearSoftmax:
        """A convex polygon's members, as a function of the offset from the plane's centre."""
        walls = self.faces.scene.walls
        walls = walls[walls[:, PATCH_RADIUS] == 0]
        normals = np.column_stack([-walls[:, UY], walls[:, UX]])
        offsets = (normals * (self.plane.centre - walls[:, :BX])).sum(axis=1)
        k = min(self.feature_steepness[0], STEEPEST)
        weights, biases = k * np.r_[[[0, 0]], normals], k * np.r_[0, offsets]
        return LinearSoftmax(weights, biases, self.zone.tolist())

    def linear_in_plane(self) -> LinearSoftmax:
        """`linear` as a function of the plane's own coordinates, labelled by titles."""
        if not self.faces.convex:
            raise InputError(
                "Only one convex polygon with straight faces has a linear softmax: take one row"
                ' or its convex hull, and for a round shape use faces="edges".'
            )
        local = self.linear
        biases = local.biases - local.weights @ self.plane.centre
        labels = [self.titles[zone] for zone in self.zone]
        return LinearSoftmax(local.weights, biases, labels, self.plane.crs)

    @cached_property
    def table(self) -> gpd.GeoDataFrame:
        interiors = len(self.faces.size)
        blank = np.full(interiors, np.nan)
        length = np.r_[blank, shapely.length(self.lines) / self.plane.unit]
        azimuth = np.r_[blank, self.azimuth]
        geometry = np.r_[self.features.geometries, self.plane.unproject(self.lines)]
        # A zone's row starts as that of its longest face.
        longest_first = np.argsort(-length, kind="stable")
        lead = longest_first[np.unique(self.zone[longest_first], return_index=True)[1]]
        if self.count < len(self.zone):
            self._merge_named(lead, geometry, length, azimuth)
        is_face = lead >= interiors
        point = np.array(POINTS)[sector(np.nan_to_num(azimuth[lead]))]
        columns = {
            "zone": np.arange(self.count, dtype=np.int32),
            "feature": self.features.labels[self.feature[lead]],
            "kind": np.where(is_face, "face", "interior"),
            "label": np.where(is_face, point, "interior"),
            "azimuth": azimuth[lead],
            "face_length": length[lead],
        }
        if self.face_names is not None:
            columns["name"] = np.r_[np.full(interiors, None), self.face_names][lead]
        return gpd.GeoDataFrame(columns, geometry=geometry[lead], crs=self.features.crs)

    def _merge_named(
        self, lead: np.ndarray, geometry: Geometries, length: Floats, azimuth: Floats
    ) -> None:
        """Make the lead of each zone that has several faces stand for them all."""
        members = np.flatnonzero(np.bincount(self.zone)[self.zone] > 1)
        members = members[np.argsort(self.zone[members], kind="stable")]
        zones, first, group = np.unique(self.zone[members], True, True)
        parts, source = shapely.get_parts(geometry[members], return_index=True)
        lead = lead[zones]
        geometry[lead] = shapely.multilinestrings(parts, indices=group[source])
        normal = np.add.reduceat(length[members] * np.exp(1j * np.radians(azimuth[members])), first)
        length[lead] = np.add.reduceat(length[members], first)
        # Where the faces' normals cancel out, the longest keeps its own azimuth.
        has_mean = np.abs(normal) > length[lead] / 100
        azimuth[lead[has_mean]] = np.angle(normal[has_mean], deg=True).round(5) % 360

    @cached_property
    def titles(self) -> list[str]:
        """What to call each zone in a legend."""
        table = self.table
        return titles_of(table["feature"], table["label"], table.get("name"), len(self.faces.size))


def titles_of(
    feature: pd.Series, label: pd.Series, name: pd.Series | None, features: int
) -> list[str]:
    """Distinct titles: a name that no other row has, or else a name or label after the feature."""
    titles = label.tolist() if name is None else name.astype(object).fillna(label).tolist()
    if features > 1:
        alone = [False] * len(titles) if name is None else name.notna() & ~name.duplicated(False)
        rows = zip(feature.tolist(), titles, alone, strict=True)
        titles = [title if is_alone else f"{own} {title}" for own, title, is_alone in rows]
    codes = pd.factorize(np.array(titles, object))[0]
    repeat = pd.Series(codes).groupby(codes).cumcount()
    return [f"{title} ({n + 1})" if n else title for title, n in zip(titles, repeat, strict=True)]


def storable(table: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """The table with labels that no file format holds, such as a MultiIndex's tuples, as text."""
    mixed = [name for name in ("feature", "neighbour") if name in table]
    mixed = [name for name in mixed if table[name].dtype == object]
    return table.assign(**{name: table[name].map(str, na_action="ignore") for name in mixed})
