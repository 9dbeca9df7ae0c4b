"""`softmax_zones`: the way in to the zones job."""

from dataclasses import replace
from typing import Any, Literal, overload

from nig_gis.core.errors import InputError, require_choice
from nig_gis.core.layers import as_frame
from nig_gis.zones.faces.build import FaceOptions, build_classes
from nig_gis.zones.faces.inputs import read_features
from nig_gis.zones.faces.naming import read_names
from nig_gis.zones.model import Zones
from nig_gis.zones.per_feature import FeatureZones
from nig_gis.zones.walls.streets import read_streets


@overload
def softmax_zones(layer: Any, *, per_feature: Literal[True], **options: Any) -> FeatureZones: ...
@overload
def softmax_zones(layer: Any, *, per_feature: Literal[False] = False, **options: Any) -> Zones: ...
def softmax_zones(  # type: ignore[misc]
    layer: Any,
    *,
    width: Any = None,
    steepness: Any = None,
    faces: str = "auto",
    names: Any = None,
    name_column: str | None = None,
    feature_column: str | None = None,
    north: str = "true",
    crs: Any = None,
    streets: Any = None,
    street_column: str | None = None,
    per_feature: bool = False,
    invalid: str = "repair",
) -> Zones | FeatureZones:
    """Model a polygon layer as one softmax, with a class for each interior and exposed face.

    Parameters
    ----------
    layer : GeoDataFrame, GeoSeries, shapely geometries or fiona collection
        Rows with no area get no zones.
    width : distance or column, optional
        The distance across a wall over which a probability goes from 10% to 90%. By default a
        quarter of the median feature's size, which is 4 × area / perimeter.
    steepness : positive number or column, optional
        In place of `width`: the logit's slope, 2 ln 9 / width.
    faces : {"auto", "edges"}
        "auto" merges edges into the faces that a person would name; "edges" keeps each one.
    names : layer of points or lines, or mapping, optional
        Names for faces. A mapping takes a name to a geometry or (x, y); or it takes a zone id,
        a compass point or (feature, compass point) to a name. A feature's faces of one name are
        one class.
    name_column : str, default "name"
        The column of the `names` layer that holds them.
    feature_column : str, optional
        The column that identifies features, in place of the index.
    north : {"true", "grid"}
        What azimuths and compass labels are measured from.
    crs : CRS, optional
        A projected CRS to model in. By default the layer's, or a local one if that is in degrees.
    streets : layer of lines, optional
        Gives each of `Zones.walls` its side, street, setback and frontage. Not with `per_feature`.
    street_column : str, optional
        The streets' names. By default a column called "name", if there is one.
    per_feature : bool
        Model each polygon alone, and return `FeatureZones`.
    invalid : {"repair", "error"}
        Repair invalid polygons, with a warning, or refuse them.

    Examples
    --------
    >>> import shapely
    >>> softmax_zones(shapely.box(0, 0, 20, 10)).table["label"].tolist()
    ['interior', 'N', 'E', 'S', 'W']
    """
    require_choice("faces", faces, ("auto", "edges"))
    require_choice("north", north, ("true", "grid"))
    features = read_features(as_frame(layer), width, steepness, feature_column, invalid)
    if names is not None:
        names = read_names(names, name_column, features.crs)
    face_options = FaceOptions(faces, north, crs, names)
    if streets is not None and per_feature:
        raise InputError("streets needs the neighbours, which hide them: drop per_feature.")
    if streets is not None:
        streets = read_streets(streets, street_column, features.crs)
    if per_feature:
        # Models are made when asked for, so one is made now to refuse bad options at once.
        build_classes(features.only(0), replace(face_options, names=None), alone=True)
        return FeatureZones(features, face_options)
    return Zones(build_classes(features, face_options), face_options, streets)
