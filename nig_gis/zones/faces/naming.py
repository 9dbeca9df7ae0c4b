"""Users' names for faces, from a layer of points or lines or from a mapping."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from pyproj import CRS

from nig_gis.core.errors import InputError
from nig_gis.core.geometries import Geometries, single_parts
from nig_gis.core.layers import as_frame
from nig_gis.zones.faces.classes import Classes
from nig_gis.zones.faces.compass import POINTS, read_point
from nig_gis.zones.faces.inputs import column_of, name_column_of
from nig_gis.zones.faces.plane import refuse_lone_crs
from nig_gis.zones.kernel.linear import as_coordinates

_SAMPLES_PER_LINE = 256  # More find shorter faces along a line, and take longer.


@dataclass(frozen=True)
class Names:
    """Names placed on the map, and names for a zone id, a compass point or (feature, point)."""

    texts: np.ndarray
    marks: Geometries
    crs: CRS | None = None
    keyed: dict[Any, str] = field(default_factory=dict)

    def only(self, placed: np.ndarray) -> "Names":
        """With only these of the names that are placed on the map."""
        return replace(self, texts=self.texts[placed], marks=self.marks[placed])


def read_names(names: Any, column: str | None, polygons_crs: CRS | None) -> Names:
    """Bring the `names` option into one form."""
    if isinstance(names, Mapping) and not type(names).__module__.startswith("fiona"):
        keyed = {key: value for key, value in names.items() if isinstance(value, str)}
        placed = {str(key): _mark(value) for key, value in names.items() if key not in keyed}
        texts, marks, crs = list(placed), list(placed.values()), None
    else:
        frame = as_frame(names, "names")
        refuse_lone_crs("names", frame.crs, polygons_crs)
        values = _name_values(frame, column)
        given = values.notna() & (values.astype(str).str.strip() != "")
        texts = [str(value).strip() for value in values[given]]
        marks, crs, keyed = list(frame.geometry[given]), frame.crs, {}
    parts, row = single_parts(np.array(marks, dtype=object))
    if (shapely.get_dimensions(parts) > 1).any():
        raise InputError("names must be points or lines by the faces that they name, not polygons.")
    return Names(np.array(texts, dtype=object)[row], parts, crs, keyed)


def name_faces(classes: Classes, names: Names, *, strict: bool = True) -> np.ndarray:
    """Each face's name, or None. Unless `strict`, a key may pick no face."""
    claims = [(name, _keyed(classes, key, strict)) for key, name in names.keyed.items()]
    marks = classes.plane.project(names.marks, names.crs)
    claims += zip(names.texts, _marked(classes, marks), strict=True)
    result = np.full(len(classes.faces.feature), None)
    for name, faces in claims:
        for face in faces:
            if result[face] not in (None, name):
                feature = classes.features.labels[classes.faces.feature[face]]
                raise InputError(
                    f"The names {result[face]!r} and {name!r} fall on one face of feature"
                    f' {feature}: move one, or split its wall with faces="edges".'
                )
            result[face] = name
    return result


def _name_values(frame: gpd.GeoDataFrame, column: str | None) -> pd.Series:
    if column is None and len(frame.columns) == 1 and frame.index.inferred_type == "string":
        return frame.index.to_series()
    return column_of(frame, column or name_column_of(frame) or "name", "name_column")


def _mark(value: Any) -> shapely.Geometry:
    if isinstance(value, shapely.Geometry):
        return value
    if isinstance(value, list | tuple) and all(isinstance(v, shapely.Geometry) for v in value):
        return shapely.GeometryCollection(list(value))
    return shapely.multipoints(as_coordinates(value))


def _keyed(classes: Classes, key: Any, strict: bool) -> np.ndarray:
    """The faces that a key of the mapping picks."""
    interiors = len(classes.faces.size)
    feature, side = key if isinstance(key, tuple) and len(key) == 2 else (None, key)
    if (point := read_point(side)) is not None:
        picked = classes.direction(8)[interiors:] == 1 + POINTS.index(point)
    else:
        picked = classes.zone[interiors:] == side
    if feature is not None:
        picked = picked & classes.features.labels.isin([feature])[classes.faces.feature]
    if strict and not picked.any():
        raise InputError(
            f"names has the key {key!r}, which picks no face: use a face's zone id, its label, or"
            " (feature, label), as in the table of the zones without names."
        )
    return np.flatnonzero(picked)


def _marked(classes: Classes, marks: Geometries) -> list[np.ndarray]:
    """For each point its face, and for each line the faces that it runs along."""
    if not len(marks):
        return []
    length = shapely.length(marks)
    counts = np.where(length > 0, _SAMPLES_PER_LINE, 1)
    samples, on_line = np.repeat(marks, counts), np.repeat(length > 0, counts)
    shares = np.resize((np.arange(_SAMPLES_PER_LINE) + 0.5) / _SAMPLES_PER_LINE, on_line.sum())
    samples[on_line] = shapely.line_interpolate_point(samples[on_line], shares, normalized=True)
    face = _face_at(classes, shapely.centroid(samples))
    face_length, picked = shapely.length(classes.lines), []
    for own, total in zip(np.split(face, np.cumsum(counts)[:-1]), length, strict=True):
        faces, hits = np.unique(own, return_counts=True)
        covered = hits / len(own) * total >= face_length[faces] / 2
        picked.append(faces[covered | (hits == hits.max())])
    return picked


def _face_at(classes: Classes, points: Geometries) -> np.ndarray:
    """The face whose zone holds each point; for a point inside, the nearest face."""
    xy = shapely.get_coordinates(points)
    if not np.isfinite(xy).all():
        raise InputError("names has places that lie outside the layer's CRS: check their CRS.")
    faces = classes.faces
    face = faces.partition().at_points(xy, ranks=1).zone[0, 0] - len(faces.size)
    inside = face < 0
    face[inside] = shapely.STRtree(classes.lines).nearest(points[inside])
    return face
