"""A layer's walls: their table, and the softmax that gives every place one of them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from nig_gis.zones.faces.classes import Classes, titles_of
from nig_gis.zones.faces.compass import POINTS, sector
from nig_gis.zones.kernel.ground import Ground, interior_codes
from nig_gis.zones.kernel.scene import Floats
from nig_gis.zones.walls.layout import Layout, lay_out
from nig_gis.zones.walls.pieces import NONE
from nig_gis.zones.walls.streets import Fronts, Streets, courtyards, find_fronts

# Past this share of features with no exposed face, zones say little and walls are the default.
# Less would switch for a block of terraces, and more would leave parcels without any zones.
_MOST_ENCLOSED = 0.1


@dataclass(frozen=True)
class Walls:
    """Each part is worked out when first asked for, so a model that needs no walls pays nothing."""

    classes: Classes
    streets: Streets | None = None

    @cached_property
    def is_coverage(self) -> bool:
        """Whether the layer is mostly free of gaps, as parcels and districts are."""
        faces = self.classes.faces
        enclosed = np.bincount(faces.feature, minlength=len(faces.size)) == 0
        return bool(enclosed.mean() > _MOST_ENCLOSED)

    @cached_property
    def layout(self) -> Layout:
        return lay_out(self.classes.faces)

    @cached_property
    def fronts(self) -> Fronts | None:
        if self.streets is None:
            return None
        return find_fronts(self.classes, self.layout, self.streets, self.is_coverage)

    @cached_property
    def ground(self) -> Ground:
        classes = self.classes
        group = np.r_[interior_codes(len(classes.faces.size)), self.layout.of_face].astype(np.int32)
        outside = replace(classes.field, group=group, shared=False, faces_only=True)
        yards = self.layout.yards(classes.feature_steepness)
        return Ground(outside, yards, len(self.layout.feature))

    @cached_property
    def azimuth(self) -> Floats:
        classes, layout = self.classes, self.layout
        azimuth, shared = classes.azimuth[layout.face], layout.face == NONE
        azimuth[shared] = classes.azimuths(layout.lines[shared], layout.heading[shared])
        return azimuth

    @cached_property
    def table(self) -> gpd.GeoDataFrame:
        classes, layout, fronts = self.classes, self.layout, self.fronts
        labels, unit, shared = classes.features.labels, classes.plane.unit, layout.face == NONE
        length = shapely.length(layout.lines) / unit
        zone = classes.zone[len(labels) + layout.face]
        columns = {
            "wall": np.arange(len(shared), dtype=np.int32),
            "feature": labels[layout.feature],
            "kind": _texts(["exposed", "shared"], shared),
            "zone": pd.arrays.IntegerArray(zone, shared.copy()),
            "neighbour": take_or_null(labels, layout.neighbour),
            "courtyard": courtyards(classes, layout) if fronts is None else fronts.courtyard,
            "label": _texts(POINTS, sector(self.azimuth)),
            "azimuth": self.azimuth,
            "face_length": length,
        }
        if classes.face_names is not None:
            columns["face_name"] = np.array([*classes.face_names, None])[layout.face]
        if fronts is not None:
            columns["side"], columns["street"] = fronts.side, fronts.street
            columns["setback"], columns["frontage"] = fronts.setback / unit, fronts.share * length
        for name, values in classes.features.columns.items():
            name = free_name(name, [*columns, "geometry"], "_feature")
            columns[name] = values.array.take(layout.feature)
        geometry = classes.plane.unproject(layout.lines)
        return gpd.GeoDataFrame(columns, geometry=geometry, crs=classes.features.crs)

    @cached_property
    def titles(self) -> list[str]:
        """What to call each wall in a legend."""
        table, named = self.table, self.classes.face_names is not None
        label = table["label"] if self.fronts is None else table["label"] + " " + table["side"]
        names = table["face_name"] if named else None
        return titles_of(table["feature"], label, names, len(self.classes.faces.size))


def take_or_null(values: pd.Index | pd.Series, rows: np.ndarray) -> Any:
    """The values at these rows, and null at -1, with no whole number or flag made a float."""
    is_plain = isinstance(values.dtype, np.dtype) and values.dtype.kind in "iub"
    array = pd.array(values.to_numpy()) if is_plain and (rows < 0).any() else values.array
    return array.take(rows, allow_fill=True)


def free_name(name: Any, taken: Any, suffix: str) -> Any:
    """A column's name, with the suffix if it is taken; most formats ignore case in names."""
    taken = {str(other).lower() for other in taken}
    while str(name).lower() in taken:
        name = f"{name}{suffix}"
    return name


def _texts(texts: Any, rows: np.ndarray) -> Any:
    return pd.Series(texts).array.take(rows.astype(np.intp))
