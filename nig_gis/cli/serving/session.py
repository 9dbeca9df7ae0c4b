"""The questions. Shapes come and go as WKB in base64, and a CRS as WKT."""

import base64
from typing import Any

import geopandas as gpd
import numpy as np
import shapely

import nig_gis
from nig_gis.cli.serving.preview import Preview
from nig_gis.core.distances import parse_distance
from nig_gis.core.errors import EmptyLayerError
from nig_gis.curves.api import job_of

_MOST_VERTICES = 100_000  # from which a tolerance is found; more make it surer, and slower


class Session:
    def __init__(self) -> None:
        self._key: str | None = None

    def tolerance(self, shapes: list[str], crs: str | None) -> dict[str, Any]:
        """The default tolerance of smoothing."""
        layer = _layer(shapes, crs)
        sample = _thinned(layer)
        found = job_of(sample.to_numpy(), sample.crs).tolerance
        return _default(found.value, layer, exact=sample is layer)

    def width(self, shapes: list[str], crs: str | None) -> dict[str, Any]:
        """The default width of zones."""
        layer = _layer(shapes, crs)
        return _default(nig_gis.softmax_zones(layer).width, layer, exact=True)

    def resolution(
        self, shapes: list[str], crs: str | None, width: str | None, **options: Any
    ) -> dict[str, Any]:
        """The default cell size of zones that are written with these options."""
        layer = _layer(shapes, crs)
        grid = nig_gis.softmax_zones(layer, width=width).grid(written=True, **options)
        return _default(grid.cell, layer, exact=True)

    def view(self) -> str | None:
        """The key of the last `look`."""
        return self._key

    def look(
        self, key: str, shapes: list[str], crs: str | None, bounds: list[float], pixel: float
    ) -> None:
        """Keep these shapes, to draw them within the bounds on pixels of this size."""
        self._key = None
        self._preview = Preview(gpd.GeoSeries(_decoded(shapes), crs=crs), bounds, pixel)
        self._key = key

    def first_tile(self, tolerance: float, keep_corners: bool) -> dict[str, Any]:
        """The smoothed borders in the middle of the view."""
        self._tiles = self._preview.tiles(tolerance, keep_corners=keep_corners)
        return self.next_tile()

    def next_tile(self) -> dict[str, Any]:
        """More `lines`, whether they are the `last`, and the tolerance in `pixels`."""
        lines, is_last, pixels = next(self._tiles)
        return {"lines": base64.b64encode(lines.wkb).decode(), "last": is_last, "pixels": pixels}


def _decoded(shapes: list[str]) -> Any:
    wkb = np.array([base64.b64decode(shape) for shape in shapes], object)
    return shapely.force_2d(shapely.from_wkb(wkb, on_invalid="fix"))


def _layer(shapes: list[str], crs: str | None) -> gpd.GeoSeries:
    if not shapes:
        raise EmptyLayerError("The layer has no shapes.")
    return gpd.GeoSeries(_decoded(shapes), crs=crs)


def _thinned(layer: gpd.GeoSeries) -> gpd.GeoSeries:
    """The layer if it is small, or else some of its rings and lines, none of them very long."""
    total = int(layer.count_coordinates().sum())
    if total <= _MOST_VERTICES:
        return layer
    paths = shapely.get_parts(Preview.borders_of(layer.to_numpy()))
    # A path counts for its vertices, as it does in the whole layer.
    share, sizes = _MOST_VERTICES / total, shapely.get_num_coordinates(paths)
    is_long = sizes * share > 100
    starts = [
        shapely.LineString(shapely.get_coordinates(path)[: int(size * share)])
        for path, size in zip(paths[is_long], sizes[is_long], strict=True)
    ]
    return gpd.GeoSeries([*starts, *paths[~is_long][:: round(1 / share)]], crs=layer.crs)


def _default(value: Any, layer: gpd.GeoSeries, *, exact: bool) -> dict[str, Any]:
    text = parse_distance(float(value), "value", layer.crs).describe(layer.crs)
    return {"value": float(value), "text": text, "exact": exact}
