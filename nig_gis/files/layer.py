"""A layer between reading and writing, held without pandas so that nothing is converted."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from nig_gis.core.errors import InputError
from nig_gis.files.formats import Format, NotALayerError
from nig_gis.files.sources import Source

if TYPE_CHECKING:
    from pyproj import CRS


@dataclass
class Features:
    """GeoJSON's attributes: the members of the collection and of each feature, as JSON text."""

    collection: dict[str, Any]
    rows: list[dict[str, Any]]


@dataclass
class Layer:
    """Geometries, and all else about their rows that must come back unchanged.

    Attributes
    ----------
    attributes : Features or pyarrow.Table
        Everything but the geometry, in the form in which it was read.
    labels : sequence of int
        Each row's position in its file.
    format : Format
        The format that it was read from, if that is one of ours.
    id_column : str
        The table's column that holds feature ids, if any does.
    geometry_position : int
        Where the geometry stood among the columns, in a format that has such an order.
    metadata : dict
        What the file says beside its rows, for a writer that can hold it; plain JSON values.
    origin : Source
        Where it was read, and whether it is all that writing it back would replace.
    neighbours : array of geometries
        If they were asked for, the rows that a filter left out nearby, or on the map's rim.
    """

    geometries: NDArray[np.object_]
    crs: "CRS | None"
    attributes: Any
    labels: Sequence[int]
    format: Format | None = None
    name: str | None = None
    id_column: str | None = None
    geometry_name: str | None = None
    geometry_position: int | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    origin: Source | None = None
    neighbours: NDArray[np.object_] | None = None


def choose_layer(
    names: Sequence[str], wanted: str | None, path: object, kind: str = "layer"
) -> str:
    """The name of the layer to read, which is never silently the first of several."""
    listed = ", ".join(names)
    if not names:
        raise NotALayerError(f"{path} holds no {kind} with geometry.")
    if wanted is None and len(names) > 1:
        raise InputError(f"{path} has {len(names)} {kind}s ({listed}): choose one with --layer.")
    if wanted is not None and wanted not in names:
        raise InputError(f"{path} has no {kind} {wanted!r}: choose from {listed}.")
    return names[0] if wanted is None else wanted


def unused_name(name: str, taken: Sequence[str], most_bytes: int | None = None) -> str:
    """The name, cut and numbered if need be to differ from all that are taken, ignoring case."""

    def numbered(suffix: str) -> str:
        cut = most_bytes and most_bytes - len(suffix)
        return name.encode()[:cut].decode(errors="ignore") + suffix

    lowered = {each.lower() for each in taken}
    candidates = (numbered(f"_{n}" if n else "") for n in range(len(taken) + 2))
    return next(each for each in candidates if each.lower() not in lowered)
