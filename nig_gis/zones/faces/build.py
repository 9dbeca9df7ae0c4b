"""From checked features and options to a model's classes."""

from dataclasses import dataclass, replace
from typing import Any

import shapely

from nig_gis.core.errors import InputError, name_rows
from nig_gis.zones.faces.classes import Classes
from nig_gis.zones.faces.faces import find_faces
from nig_gis.zones.faces.inputs import Features
from nig_gis.zones.faces.naming import Names, name_faces
from nig_gis.zones.faces.plane import WIDEST_FEATURE, WIDEST_LAYER, choose_plane


@dataclass(frozen=True)
class Recipe:
    """The options of `softmax_zones` that do not depend on a row."""

    faces: str = "auto"
    north: str = "true"
    crs: Any = None
    names: Names | None = None


def build_classes(features: Features, recipe: Recipe, *, alone: bool = False) -> Classes:
    """Model the features; `alone` says that they are one feature taken out of a layer."""
    widest = WIDEST_FEATURE if alone else WIDEST_LAYER
    plane, polygons = choose_plane(features.geometries, features.crs, recipe.crs, widest)
    if (flat := ~(shapely.area(polygons) > 0)).any():
        raise InputError(f"No area is left in {name_rows(features.labels[flat])} once projected.")
    faces = find_faces(polygons, merge=recipe.faces == "auto")
    classes = Classes(features, plane, faces, recipe.north, features.steepness(plane, faces.size))
    if recipe.names is None:
        return classes
    return replace(classes, face_names=name_faces(classes, recipe.names, strict=not alone))
