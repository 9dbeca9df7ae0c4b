"""The curves file: a NumPy zip of plain arrays, with a JSON header. Nothing in it is code."""

import io
import json
import zipfile
import zlib
from dataclasses import astuple, replace
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import shapely
from pyarrow import feather

from nig_gis.core.arrays import bounds_from
from nig_gis.core.distances import Area, Cell
from nig_gis.core.errors import InputError
from nig_gis.core.geometries import Geometries
from nig_gis.curves.graph.subject import Subject
from nig_gis.curves.input.inputs import Inputs
from nig_gis.curves.input.paths import Paths
from nig_gis.curves.result import schema
from nig_gis.curves.result.fitted import Fitted
from nig_gis.files.staging import staged

FORMAT = "nig-gis curves"
VERSION = 2


def save(
    inputs: Inputs, paths: Paths, fitted: Fitted, path: str | PathLike[str], *, overwrite: bool
) -> None:
    writer, subject = _Writer(), fitted.subject
    header = {
        "format": FORMAT,
        "version": VERSION,
        "layers": [writer.layer(layer) for layer in inputs.layers],
        "given": writer.geometries(inputs.geometries),
        "layer_bounds": inputs.bounds.tolist(),
        "repairs": list(inputs.repairs.items()),
        "cell": inputs.cell and [inputs.cell.side, *astuple(inputs.cell.area)],
        "dropped": inputs.dropped,
        "mended": writer.geometries(paths.geometries),
        "arrangement": schema.arrangement_record(paths, writer.keep),
        "roles": writer.keep(subject.roles),
        "area_error": subject.area_error,
        "graph": schema.graph_record(fitted.graph, writer.keep),
        "network": schema.network_record(fitted.network, writer.keep),
        "drawing": schema.drawing_record(fitted.drawing, writer.keep),
    }
    with staged(Path(path), overwrite=overwrite) as temporary, open(temporary, "wb") as file:
        np.savez_compressed(
            file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **writer.arrays
        )


def load(path: str | PathLike[str]) -> tuple[Inputs, Paths, Fitted]:
    if not Path(path).is_file():
        raise InputError(f"There is no curves file at {path}.")
    try:
        with open(path, "rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            return _Reader(arrays, path).contents()
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError) as error:
        raise InputError(
            f"{path} is truncated, damaged or not a curves file: save it again."
        ) from error


class _Writer:
    """Turns layers into JSON, setting their arrays aside under numbered names."""

    def __init__(self) -> None:
        self.arrays: dict[str, Any] = {}

    def keep(self, array: Any) -> str:
        name = f"array{len(self.arrays)}"
        self.arrays[name] = array
        return name

    def geometries(self, geometries: Geometries) -> list[str]:
        blobs = [blob or b"" for blob in shapely.to_wkb(geometries, flavor="iso")]
        bounds = bounds_from(np.array([len(blob) for blob in blobs], np.int64))
        return [self.keep(np.frombuffer(b"".join(blobs), np.uint8)), self.keep(bounds)]

    def layer(self, layer: Any) -> dict[str, Any]:
        if isinstance(layer, gpd.GeoDataFrame):
            return {"kind": "frame", "active": layer.active_geometry_name, **self._table(layer)}
        if isinstance(layer, pd.Series):
            return {
                "kind": "series",
                "name": layer.name,
                **self._table(gpd.GeoSeries(layer).to_frame("geometry")),
            }
        single = isinstance(layer, shapely.Geometry)
        kind = "geometry" if single else type(layer).__name__
        return {
            "kind": kind,
            "geometries": self.geometries(np.array([layer] if single else layer, object)),
        }

    def _table(self, frame: pd.DataFrame) -> dict[str, Any]:
        table, shapes, nested = pd.DataFrame(frame).copy(), [], []
        for at in range(frame.shape[1]):
            column = frame.iloc[:, at]
            if isinstance(column.dtype, gpd.array.GeometryDtype):
                crs = column.array.crs and column.array.crs.to_wkt()
                shapes.append([at, crs, self.geometries(np.asarray(column.array))])
                table.isetitem(at, np.zeros(len(frame), np.bool_))
            elif column.dtype == object and pd.api.types.infer_dtype(column).startswith("mixed"):
                nested.append(at)
                table.isetitem(at, [_as_json(item, frame.columns[at]) for item in column])
        objects = [
            at for at in range(frame.shape[1]) if pd.api.types.is_object_dtype(frame.iloc[:, at])
        ]
        sink = io.BytesIO()
        try:
            feather.write_feather(pa.Table.from_pandas(table), sink, compression="uncompressed")
        except (pa.ArrowException, ValueError) as error:
            raise InputError(
                f"An attribute cannot be saved ({error}): drop or convert it."
            ) from error
        data = self.keep(np.frombuffer(sink.getvalue(), np.uint8))
        return {"table": data, "shapes": shapes, "nested": nested, "objects": objects}


def _as_json(item: Any, column: Any) -> str:
    try:
        return json.dumps(item.tolist() if isinstance(item, np.ndarray | np.generic) else item)
    except TypeError as error:
        raise InputError(
            f"Column {column!r} cannot be saved ({error}): drop or convert it."
        ) from error


class _Reader:
    def __init__(self, arrays: Any, path: str | PathLike[str]) -> None:
        self.arrays = dict(arrays)
        self.header = json.loads(arrays["header"].tobytes())
        if self.header["format"] != FORMAT:
            raise ValueError(self.header["format"])
        if self.header["version"] > VERSION:
            raise InputError(
                f"{path} has format version {self.header['version']}, and this nig-gis reads up to"
                f" {VERSION}: upgrade to a newer nig-gis."
            )
        schema.upgrade(self.header, self.arrays)

    def contents(self) -> tuple[Inputs, Paths, Fitted]:
        header = self.header
        layers = tuple(self._layer(layer) for layer in header["layers"])
        bounds = np.array(header["layer_bounds"])
        labels = (
            layers[0].index if isinstance(layers[0], pd.DataFrame | pd.Series) else range(bounds[1])
        )
        inputs = Inputs(
            layers, self._geometries(header["given"]), bounds, labels, dict(header["repairs"])
        )
        cell = header.get("cell") and Cell(header["cell"][0], Area(*header["cell"][1:]))
        inputs = replace(inputs, cell=cell, dropped=header.get("dropped", 0))
        network = schema.network_from(header["network"], self.arrays)
        paths = Paths.of(self._geometries(header["mended"]))
        paths = schema.arranged_paths(paths, header["arrangement"], self.arrays)
        subject = Subject.of(
            paths, self.arrays[header["roles"]], network.ruler, header["area_error"]
        )
        graph = schema.graph_from(header["graph"], self.arrays, subject, network.borders)
        return (
            inputs,
            paths,
            Fitted(graph, network, schema.drawing_from(header["drawing"], self.arrays)),
        )

    def _geometries(self, names: list[str]) -> Geometries:
        data, bounds = self.arrays[names[0]].tobytes(), self.arrays[names[1]].tolist()
        blobs = [data[start:stop] or None for start, stop in pairwise(bounds)]
        return shapely.from_wkb(np.array(blobs, object))

    def _layer(self, stored: dict[str, Any]) -> Any:
        if "geometries" in stored:
            geometries = self._geometries(stored["geometries"])
            kinds: dict[str, Any] = {
                "geometry": lambda array: array[0],
                "list": list,
                "tuple": tuple,
            }
            return kinds.get(stored["kind"], np.asarray)(geometries)
        table = feather.read_table(pa.BufferReader(self.arrays[stored["table"]].tobytes()))
        frame = table.to_pandas(integer_object_nulls=False)
        for at in stored["objects"]:
            items = table.column(at).to_pylist()
            items = [json.loads(item) for item in items] if at in stored["nested"] else items
            frame.isetitem(at, pd.Series(items, frame.index, object))
        for at, crs, names in stored["shapes"]:
            frame.isetitem(at, gpd.array.GeometryArray(self._geometries(names), crs=crs))
        if stored["kind"] == "series":
            return gpd.GeoSeries(frame["geometry"]).rename(stored["name"])
        return gpd.GeoDataFrame(frame).set_geometry(stored["active"])
