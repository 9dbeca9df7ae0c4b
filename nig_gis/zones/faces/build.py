"""From checked features and options to a model's classes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import shapely

from nig_gis.core.errors import InputError, name_rows
from nig_gis.zones.faces.classes import Classes
from nig_gis.zones.faces.faces import find_faces
from nig_gis.zones.faces.inputs import Features
from nig_gis.zones.faces.naming import Names, name_faces
from nig_gis.zones.faces.plane import WIDEST_FEATURE, WIDEST_LAYER, choose_plane, reproject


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


def recipes_by_feature(features: Features, recipe: Recipe) -> list[Recipe]:
    """A recipe for each feature alone, with the placed names that are in it or nearest to it."""
    recipes, names = [recipe] * len(features.labels), recipe.names
    if names is None:
        return recipes
    marks = shapely.point_on_surface(reproject(names.marks, names.crs, features.crs))
    nearest = shapely.STRtree(features.geometries).nearest(marks)
    for position in range(len(recipes)):
        own = np.flatnonzero(nearest == position)
        own_names = replace(names, texts=names.texts[own], marks=names.marks[own])
        recipes[position] = replace(recipe, names=own_names)
    return recipes
