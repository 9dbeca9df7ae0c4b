"""Pictures of zones and of locations, drawn in the plane of the model."""

from typing import Any

import numpy as np
import pandas as pd
import shapely
from matplotlib import colormaps
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap
from matplotlib.transforms import Affine2D

from nig_gis.core.geometries import Geometries
from nig_gis.zones.faces.classes import Classes
from nig_gis.zones.faces.plane import reproject
from nig_gis.zones.raster.grid import Bounds, Grid, choose_grid
from nig_gis.zones.raster.legend import Legend, legend_of, touching
from nig_gis.zones.raster.virtual import VirtualRaster
from nig_gis.zones.walls.model import Walls

_CELLS, _FEWEST_ACROSS = 4_000_000, 900  # More draw sharper borders, and take longer.
_MOST_TITLES = 60  # More would hide the map.
_POINTS_PER_LETTER = 4  # The room that a title needs. Less names more zones, and overlaps.


def plot_zones(walls: Walls, by: str, ax: Any, bounds: Bounds | None) -> Any:
    """Each zone or wall in its colour, paler where it is less sure."""
    legend = legend_of(walls, by)
    ax, classes, by_wall = _axes(ax), walls.classes, legend.key == "wall"
    grid = choose_grid(classes, bounds=bounds, cells=_CELLS, fewest=_FEWEST_ACROSS)
    results = VirtualRaster(walls.ground if by_wall else classes.field, grid.crs, grid).read_all()
    zone, sureness = results.zone[0], np.nan_to_num(results.probability[0, ..., None])
    if by_wall:  # With no grey interiors, the ground outside is what shows the layer's shape.
        sureness = sureness * np.where(results.inside[0, ..., None] < 0.5, np.float32(0.35), 1)
    colours = legend.colours(touching(zone)).astype(np.float32)
    _show(ax, grid, (255 - (255 - colours[zone]) * sureness).astype(np.uint8))
    shown, cells = np.unique(zone[zone >= 0], return_counts=True)
    _outline(ax, classes.faces.outline.shapes, "black", 0.8 if len(shown) < 500 else 0.2)
    if walls.streets is not None:
        streets = classes.plane.project(walls.streets.lines, walls.streets.crs)
        _draw(ax, streets, colors="0.25", linewidths=1.5, linestyles="dashed")
    for one in shown[cells > zone.size / 400] if len(shown) <= _MOST_TITLES else ():
        _title(
            ax, grid, *_caption(classes, legend, one), np.where(zone == one, sureness[..., 0], 0)
        )
    return ax


def _caption(classes: Classes, legend: Legend, label: int) -> tuple[str, str]:
    """The short text for a zone or a wall, and its colour."""
    row = (classes.table if legend.key == "zone" else legend.table).iloc[label]
    if row["kind"] == "interior" and len(classes.faces.size) > 1:
        names, position = classes.features.names, classes.feature[classes.zone == label][0]
        unnamed = names is None or pd.isna(names[position])
        return str(row["feature"] if unnamed else names[position]), "white"  # type: ignore[index]
    text = row["name"] if isinstance(row.get("name"), str) else row.get("side", row["label"])
    return text, "white" if row["kind"] == "interior" else "black"


def _title(ax: Any, grid: Grid, text: str, colour: str, sureness: np.ndarray) -> None:
    """Write a zone's name where it is surest, if there is room."""
    room = sureness.any(axis=0).mean() * ax.bbox.width / ax.figure.dpi * 72
    if room < _POINTS_PER_LETTER * len(text):
        return
    cells = grid.centres(*np.nonzero(sureness > 0.995 * sureness.max()))
    x, y = cells[np.hypot(*(cells - np.median(cells, axis=0)).T).argmin()]
    ax.text(x, y, text, ha="center", va="center", size=8, color=colour, parse_math=False)


def plot_location(location: Any, walls: Walls, grid: Grid, ax: Any) -> Any:
    """The probabilities over the layer, with the region's edge and the likeliest point."""
    ax, classes, streets = _axes(ax), walls.classes, walls.streets
    # Clear where it is least, so that the edge of a small grid does not show.
    colours = colormaps["Oranges"](np.linspace(0, 1, 256))
    colours[:, 3] = np.minimum(np.arange(256) / 32, 1)
    _show(ax, grid, location.probability.values, cmap=ListedColormap(colours), vmin=0)
    shapes = reproject(classes.faces.outline.shapes, classes.plane.crs, grid.crs)
    _outline(ax, shapes, "black", 0.8)
    if streets is not None:
        lines = reproject(streets.lines, streets.crs or classes.plane.layer_crs, grid.crs)
        _draw(ax, lines, colors="0.5", linewidths=0.8, linestyles="dashed")
    found = np.array([location.region, location.point])
    region, point = reproject(found, classes.plane.layer_crs, grid.crs)
    _outline(ax, np.array([region]), "tab:blue", 1.2)
    ax.plot(point.x, point.y, "+", color="white", markersize=12, markeredgewidth=2)
    if len(classes.faces.size) > _MOST_TITLES:
        west, south, east, north = region.buffer(np.sqrt(region.area)).bounds
    else:
        west, south, east, north = shapely.total_bounds([*shapes, region.buffer(4 * grid.cell)])
    ax.set(xlim=(west, east), ylim=(south, north))
    ax.set_title("; ".join(location.statements), size=10, wrap=True, parse_math=False)
    return ax


def _axes(ax: Any) -> Any:
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(figsize=(8, 8))[1]
    ax.set_aspect("equal")
    ax.ticklabel_format(useOffset=False, style="plain")
    return ax


def _show(ax: Any, grid: Grid, image: np.ndarray, **style: Any) -> None:
    rows, columns = grid.shape
    place = Affine2D(np.reshape(grid.transform[:], (3, 3)))
    ax.imshow(image, extent=(0, columns, rows, 0), transform=place + ax.transData, **style)
    x, y = place.transform([(0, 0), (columns, 0), (0, rows), (columns, rows)]).T
    ax.set(xlim=(x.min(), x.max()), ylim=(y.min(), y.max()))


def _outline(ax: Any, polygons: Geometries, colour: str, width: float) -> None:
    _draw(ax, shapely.get_rings(shapely.get_parts(polygons)), colors=colour, linewidths=width)


def _draw(ax: Any, lines: Geometries, **style: Any) -> None:
    xy, line = shapely.get_coordinates(lines, return_index=True)
    paths = np.split(xy, np.flatnonzero(np.diff(line)) + 1)
    ax.add_collection(LineCollection(paths, **style), autolim=False)
