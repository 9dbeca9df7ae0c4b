"""A layer's classes: how interiors and faces are numbered, described and tabulated."""

from dataclasses import dataclass
from functools import cached_property

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from nig_gis.core.geometries import Geometries
from nig_gis.zones.faces.compass import POINTS, sector
from nig_gis.zones.faces.faces import Faces
from nig_gis.zones.faces.inputs import Features
from nig_gis.zones.faces.plane import Plane
from nig_gis.zones.kernel.field import Field
from nig_gis.zones.kernel.linear import LinearSoftmax
from nig_gis.zones.kernel.scene import BX, PATCH_RADIUS, UX, UY, Floats, Ints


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
    def zone(self) -> Ints:
        """Each member's zone: feature by feature, with faces of one name as the first of them."""
        place = np.argsort(np.argsort(self.feature, kind="stable"))
        if self.face_names is not None:
            named = np.flatnonzero(pd.notna(self.face_names))
            _, first, same = np.unique(self.face_names[named], True, True)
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
        middle = shapely.get_coordinates(shapely.centroid(self.lines))
        return self.plane.azimuths(middle, self.faces.heading, true=self.north == "true")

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
        k = min(self.feature_steepness[0], 1e30)
        weights, biases = k * np.r_[[[0, 0]], normals], k * np.r_[0, offsets]
        return LinearSoftmax(weights, biases, self.zone.tolist())

    @cached_property
    def table(self) -> gpd.GeoDataFrame:
        interiors = len(self.faces.size)
        blank = np.full(interiors, np.nan)
        length = np.r_[blank, shapely.length(self.lines) / self.plane.unit]
        azimuth = np.r_[blank, self.azimuth]
        geometry = np.r_[self.features.geometries, self.plane.unproject(self.lines)]
        # The longest of a zone's faces speaks for it.
        longest_first = np.argsort(-length, kind="stable")
        lead = longest_first[np.unique(self.zone[longest_first], return_index=True)[1]]
        for zone in np.flatnonzero(np.bincount(self.zone) > 1):
            members = np.flatnonzero(self.zone == zone)
            geometry[lead[zone]] = shapely.multilinestrings(shapely.get_parts(geometry[members]))
            pull = (length[members] * np.exp(1j * np.radians(azimuth[members]))).sum()
            length[lead[zone]] = length[members].sum()
            if abs(pull) > length[lead[zone]] / 100:
                azimuth[lead[zone]] = np.angle(pull, deg=True).round(5) % 360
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

    @cached_property
    def titles(self) -> list[str]:
        """What to call each zone in a legend: its name, or its label after any feature's."""
        table = self.table
        titles = table["label"].tolist()
        if len(self.faces.size) > 1:
            titles = [
                f"{f} {label}" for f, label in zip(table["feature"].tolist(), titles, strict=True)
            ]
        if self.face_names is not None:
            titles = [t if pd.isna(n) else n for t, n in zip(titles, table["name"], strict=True)]
        codes = pd.factorize(np.array(titles, object))[0]
        repeat = pd.Series(codes).groupby(codes).cumcount()
        return [
            f"{title} ({n + 1})" if n else title for title, n in zip(titles, repeat, strict=True)
        ]
