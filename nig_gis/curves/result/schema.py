"""The records of a curves file, spelled out field by field.

The names on the left are the file's, and never change. The classes on the right may change freely,
for as long as this module can fill them from every version that was released.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from pyproj import CRS

from nig_gis.core.distances import Distance
from nig_gis.curves.draw.export import Drawing
from nig_gis.curves.graph.borders import Borders
from nig_gis.curves.graph.bundles import Bundles
from nig_gis.curves.graph.graph import Graph
from nig_gis.curves.graph.subject import Subject
from nig_gis.curves.input.paths import Arrangement, Paths
from nig_gis.curves.input.ruler import Ruler
from nig_gis.curves.network.network import Network, OwnCurves
from nig_gis.curves.shape.spline import Spline
from nig_gis.warp.layer import WarpLayer
from nig_gis.warp.stack import Stack

Record = dict[str, Any]
Keep = Callable[[Any], str]  # sets an array aside, and returns the name that it is stored under
Arrays = Mapping[str, Any]

# Each record's arrays: the file's name for one, and the attribute that holds it.
_BORDERS = {
    "points": "points",
    "bounds": "bounds",
    "role": "role",
    "junction": "junction",
    "fixed": "fixed",
    "sharp": "sharp",
    "use_arc": "use_arc",
    "use_backward": "use_backward",
    "use_bounds": "use_bounds",
}
_SPLINE = {"bounds": "bounds", "knots": "knots", "controls": "controls", "rounding": "rounding"}
_WARP = {"tiles": "tiles", "bounds": "bounds", "nodes": "nodes", "coefficients": "coefficients"}
_OWN = {"arcs": "arcs", "parameters": "parameters", "points": "points"}
_NETWORK = {
    "density": "density",
    "scale": "scale",
    "required": "required",
    "source": "source",
}
_GRAPH = {"path_starts": "path_starts", "unsmoothed": "unsmoothed", "tangled": "tangled"}
_ARRANGEMENT = {"order": "order", "backward": "backward", "start": "start"}
_BUNDLES = {
    "points": "points",
    "given": "given",
    "source": "source",
    "run_bounds": "run_bounds",
    "nodes": "nodes",
    "arc_runs": "arc_runs",
    "strand_bounds": "strand_bounds",
    "strand_use": "strand_use",
    "strand_flip": "strand_flip",
}
_DRAWING = {
    "parameters": "parameters",
    "points": "points",
    "bounds": "bounds",
    "source": "source",
}


def upgrade(header: Record, arrays: dict[str, Any]) -> None:
    """Bring the records of an older file up to the present version, in place."""
    if header["version"] == 1:  # no bundles, tangles or hairlines, and sources only in the network
        network, drawing = header["network"], header["drawing"]
        source, parameters = arrays[network["source"]], arrays[drawing["parameters"]]
        if len(source):
            source = np.interp(2 * parameters, np.arange(len(source)), source)
        zeros = np.zeros(len(arrays[header["roles"]]))
        arrays |= {"source": source, "unsmoothed": zeros, "tangled": zeros > 0}
        drawing["source"], header["arrangement"] = "source", None
        header["graph"] = {
            "bundles": None,
            "hairlines": 0,
            "path_starts": network["path_starts"],
            "unsmoothed": "unsmoothed",
            "tangled": "tangled",
        }


def arrangement_record(paths: Paths, keep: Keep) -> Record | None:
    return _stored(paths.arrangement, _ARRANGEMENT, keep) if paths.arrangement else None


def arranged_paths(paths: Paths, record: Record | None, arrays: Arrays) -> Paths:
    return paths.arranged(Arrangement(**_loaded(record, _ARRANGEMENT, arrays))) if record else paths


def graph_record(graph: Graph, keep: Keep) -> Record:
    bundles = graph.bundles and {
        "borders": _stored(graph.bundles.borders, _BORDERS, keep),
        **_stored(graph.bundles, _BUNDLES, keep),
    }
    return {"bundles": bundles, "hairlines": graph.hairlines, **_stored(graph, _GRAPH, keep)}


def graph_from(record: Record, arrays: Arrays, subject: Subject, leaders: Borders) -> Graph:
    bundles = record["bundles"] and Bundles(
        borders=Borders(**_loaded(record["bundles"]["borders"], _BORDERS, arrays)),
        **_loaded(record["bundles"], _BUNDLES, arrays),
    )
    return Graph(
        subject, leaders, bundles, hairlines=record["hairlines"], **_loaded(record, _GRAPH, arrays)
    )


def network_record(network: Network, keep: Keep) -> Record:
    ruler = network.ruler
    return {
        "borders": _stored(network.borders, _BORDERS, keep),
        "ruler": {
            "tolerance": {"value": ruler.tolerance.value, "on_ground": ruler.tolerance.on_ground},
            "crs": ruler.crs and ruler.crs.to_wkt(),
            "origin": _pair(ruler.origin),
            "unit": _pair(ruler.unit),
            "uniform": ruler.uniform,
        },
        "start": _stored(network.start, _SPLINE, keep),
        "stack": {
            "broad": _warp_records(network.stack.broad, keep),
            "local": _warp_records(network.stack.local, keep),
        },
        "own": {"name": network.own.name, **_stored(network.own, _OWN, keep)},
        "noise": _warp_records(network.noise, keep),
        **_stored(network, _NETWORK, keep),
    }


def network_from(record: Record, arrays: Arrays) -> Network:
    ruler, stack = record["ruler"], record["stack"]
    return Network(
        borders=Borders(**_loaded(record["borders"], _BORDERS, arrays)),
        ruler=Ruler(
            tolerance=Distance(ruler["tolerance"]["value"], ruler["tolerance"]["on_ground"]),
            crs=ruler["crs"] and CRS.from_wkt(ruler["crs"]),
            origin=complex(*ruler["origin"]),
            unit=complex(*ruler["unit"]),
            uniform=ruler["uniform"],
        ),
        start=Spline(**_loaded(record["start"], _SPLINE, arrays)),
        stack=Stack(_warps_from(stack["broad"], arrays), _warps_from(stack["local"], arrays)),
        own=OwnCurves(name=record["own"]["name"], **_loaded(record["own"], _OWN, arrays)),
        noise=_warps_from(record["noise"], arrays),
        **_loaded(record, _NETWORK, arrays),
    )


def drawing_record(drawing: Drawing, keep: Keep) -> Record:
    return _stored(drawing, _DRAWING, keep)


def drawing_from(record: Record, arrays: Arrays) -> Drawing:
    return Drawing(**_loaded(record, _DRAWING, arrays))


def _warp_records(warps: tuple[WarpLayer, ...], keep: Keep) -> list[Record]:
    return [
        {"spacing": warp.spacing, "origin": _pair(warp.origin), **_stored(warp, _WARP, keep)}
        for warp in warps
    ]


def _warps_from(records: list[Record], arrays: Arrays) -> tuple[WarpLayer, ...]:
    return tuple(
        WarpLayer(
            spacing=record["spacing"],
            origin=complex(*record["origin"]),
            **_loaded(record, _WARP, arrays),
        )
        for record in records
    )


def _stored(holder: object, fields: dict[str, str], keep: Keep) -> Record:
    return {name: keep(getattr(holder, attribute)) for name, attribute in fields.items()}


def _loaded(record: Record, fields: dict[str, str], arrays: Arrays) -> dict[str, Any]:
    return {attribute: arrays[record[name]] for name, attribute in fields.items()}


def _pair(point: complex) -> list[float]:
    return [point.real, point.imag]
