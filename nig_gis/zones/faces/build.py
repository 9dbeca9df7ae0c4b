"""From checked features and options to a model's classes."""

from dataclasses import dataclass, replace
from typing import Any

import shapely

from nig_gis.core.errors import InputError, name_rows
from nig_gis.zones.faces.classes import Classes
from nig_gis.zones.faces.faces import find_faces
from nig_gis.zones.faces.inputs import Features
from nig_gis.zones.faces.naming import Names, name_faces
from nig_gis.zones.faces.plane import WIDEST_FEATURE, WIDEST_LAYER, choose_plane, reproject


@dataclass(frozen=True)
class FaceOptions:
    """The options of `softmax_zones` that say how faces are found and named."""

    faces: str = "auto"
    north: str = "true"
    crs: Any = None
    names: Names | None = None


def build_classes(features: Features, face_options: FaceOptions, *, alone: bool = False) -> Classes:
    """Model the features; `alone` says that they are one feature taken out of a layer."""
    widest = WIDEST_FEATURE if alone else WIDEST_LAYER
    plane, polygons = choose_plane(features.geometries, features.crs, face_options.crs, widest)
    if (flat := ~(shapely.area(polygons) > 0)).any():
        raise InputError(f"No area is left in {name_rows(features.labels[flat])} once projected.")
    faces = find_faces(polygons, merge=face_options.faces == "auto")
    classes = Classes(
        features, plane, faces, face_options.north, features.steepness(plane, faces.size)
    )
    if face_options.names is None:
        return classes
    return replace(classes, face_names=name_faces(classes, face_options.names, strict=not alone))


def options_by_feature(features: Features, face_options: FaceOptions) -> list[FaceOptions]:
    """The options for each feature alone, with the placed names that are in it or nearest to it."""
    count, names = len(features.labels), face_options.names
    if names is None:
        return [face_options] * count
    marks = shapely.point_on_surface(reproject(names.marks, names.crs, features.crs))
    nearest = shapely.STRtree(features.geometries).nearest(marks)
    return [replace(face_options, names=names.only(nearest == row)) for row in range(count)]
