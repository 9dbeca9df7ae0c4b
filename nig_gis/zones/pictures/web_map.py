"""Zones on a web map, for notebooks."""

from collections.abc import Callable
from html import escape
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from nig_gis.core.errors import InputError, LimitError, require_extra
from nig_gis.zones.raster.grid import Bounds
from nig_gis.zones.raster.legend import Legend, legend_of
from nig_gis.zones.walls.model import Walls

MOST_POLYGONS = 50_000


def explore(
    walls: Walls,
    polygons: Callable[..., gpd.GeoDataFrame],
    by: str,
    bounds: Bounds | None,
    m: Any,
    tiles: Any,
) -> Any:
    """See `Zones.explore`. A map that could not be drawn is refused before `polygons` is called."""
    require_extra("folium", "explore", "explore")
    legend = legend_of(walls, by)
    if walls.classes.plane.crs is None:
        raise InputError("The layer has no CRS to place it on a web map: set one, or use plot.")
    if (count := len(legend.table)) > MOST_POLYGONS and bounds is None:
        raise LimitError(
            f"{count:,} polygons is past the limit of {MOST_POLYGONS:,} on a web map: give bounds."
        )
    return _web_map(polygons(by=legend.key, bounds=bounds), legend, m, tiles)


def _web_map(polygons: gpd.GeoDataFrame, legend: Legend, m: Any, tiles: Any) -> Any:
    """Add the polygons to a folium map, coloured as in `plot`, with their rows as tooltips."""
    import folium

    ids, shapes = polygons[legend.key].to_numpy(np.int64), polygons.geometry.to_numpy()
    a, b = ids[shapely.STRtree(shapes).query(shapes)]
    colours = legend.colours(a[a < b] << 32 | b[a < b])[ids]
    columns = pd.DataFrame(polygons).drop(columns="geometry")
    texts = {
        _as_html(name): values.astype(object).map(_as_html) for name, values in columns.items()
    }
    layer = gpd.GeoDataFrame(texts, geometry=polygons.geometry).to_crs("EPSG:4326")
    layer = layer.set_axis(["#{:02x}{:02x}{:02x}-{}".format(*c, i) for i, c in enumerate(colours)])
    if m is None:
        west, south, east, north = layer.total_bounds.tolist()
        m = folium.Map(tiles=tiles, prefer_canvas=True, control_scale=True)
        m.fit_bounds([(south, west), (north, east)])
    style = {"color": "#333333", "weight": 0.5, "fillOpacity": 0.6}
    folium.GeoJson(
        layer.to_geo_dict(),
        name=f"{legend.key}s",
        style_function=lambda feature: style | {"fillColor": feature["id"][:7]},
        tooltip=folium.GeoJsonTooltip(list(texts)),
    ).add_to(m)
    return m


def _as_html(value: Any) -> str:
    """Leaflet puts tooltips into the page as they are, and folium reads them as a template."""
    if pd.isna(value) is True:
        return ""
    return escape(f"{value:.6g}" if isinstance(value, float) else str(value)).replace("{", "&#123;")
