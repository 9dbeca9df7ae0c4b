"""`Zones`: a layer's softmax model, and all that can be asked of it.

This holds only the public signatures and their docstrings. Each method hands its work to a folder
below, and imports that when called if it needs GDAL, xarray or matplotlib.
"""

import os
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import geopandas as gpd
from numpy.typing import ArrayLike
from pyproj import CRS

from nig_gis.zones.faces.build import FaceOptions
from nig_gis.zones.faces.classes import Classes
from nig_gis.zones.faces.inputs import LOG_ODDS
from nig_gis.zones.kernel.linear import LinearSoftmax
from nig_gis.zones.kernel.scene import Floats
from nig_gis.zones.query.points import classify
from nig_gis.zones.query.probabilities import Selection, log_probabilities, probabilities
from nig_gis.zones.query.statistics import zonal_stats
from nig_gis.zones.raster.grid import Bounds, Grid
from nig_gis.zones.raster.virtual import plan_raster
from nig_gis.zones.summary import summary_of
from nig_gis.zones.walls.model import Walls
from nig_gis.zones.walls.streets import Streets

if TYPE_CHECKING:
    import xarray as xr

    from nig_gis.zones.locate.language.gazetteer import Gazetteer
    from nig_gis.zones.locate.location import Location

Length = float | str | None


class Zones:
    """One softmax over a polygon layer: a class for each interior and each exposed face.

    Make one with `softmax_zones`.
    """

    def __init__(
        self, classes: Classes, face_options: FaceOptions, streets: Streets | None = None
    ) -> None:
        self._classes = classes
        self._walls = Walls(classes, streets)
        self._face_options = face_options

    @property
    def table(self) -> gpd.GeoDataFrame:
        """A row per class: zone, feature, kind, label, azimuth, face_length, any name, geometry."""
        return self._classes.table.copy()

    @property
    def walls(self) -> gpd.GeoDataFrame:
        """A row per wall, shared ones too, with its feature's own columns.

        The others are wall, feature, kind, zone, neighbour, courtyard, label, azimuth, face_length
        and geometry; and with streets, side, street, setback and frontage.
        """
        return self._walls.table.copy()

    @property
    def crs(self) -> CRS | None:
        """The CRS of the model and its rasters: the layer's, unless that is in degrees."""
        return self._classes.plane.crs

    @property
    def steepness(self) -> float | Floats:
        """The logit's slope per unit of a bare number; one for each feature if they differ."""
        each = self._classes.feature_steepness * self._classes.plane.unit
        return float(each[0]) if (each == each[0]).all() else each

    @property
    def width(self) -> float | Floats:
        """The distance, as a bare number, over which a wall takes a probability from 10% to 90%."""
        return LOG_ODDS / self.steepness

    def probabilities(self, xy: ArrayLike, select: Selection = None) -> Floats:
        """The probability of every zone at each point.

        Parameters
        ----------
        xy : array of shape (n, 2)
            In the layer's CRS.
        select : int or sequence of int, optional
            The zones to give a column each, in this order. No memory goes to the others.

        Returns
        -------
        ndarray of shape (n, len(table)), or (n, len(select))
        """
        return probabilities(self._classes, xy, select)

    def log_probabilities(self, xy: ArrayLike, select: Selection = None) -> Floats:
        """The logarithm of `probabilities`, which stays finite however far away a zone is."""
        return log_probabilities(self._classes, xy, select)

    def classify(
        self,
        points: Any,
        *,
        to: str = "zones",
        top: int = 1,
        max_distance: Length = None,
        accuracy: Any = None,
        heading: Any = None,
    ) -> gpd.GeoDataFrame:
        """Give each point its likeliest zones or walls.

        A point on the outline, to within rounding, belongs to its face.

        Parameters
        ----------
        points : layer of points, or array of shape (n, 2)
            In any CRS; without one, in the layer's.
        to : {"zones", "walls"}
        top : int
            The number of rows for each point, up to the number of zones or walls.
        max_distance : distance, optional
            Points farther than this from the layer get none.
        accuracy : distance or column, optional
            The standard deviation of a position along each axis. With this or `heading`, the
            probability is that of the wall at which the point was taken.
        heading : number or column, optional
            The way that the observer looks, in degrees clockwise from north.

        Returns
        -------
        GeoDataFrame
            The points' index, columns and geometry, with rank, zone or wall, probability and that
            table's other columns. A name that the points already use gets "_zone" or "_wall" added.
        """
        options = {"max_distance": max_distance, "accuracy": accuracy, "heading": heading}
        return classify(self._walls, points, to=to, top=top, **options)

    def zonal_stats(
        self,
        values: Any,
        *,
        to: str = "zones",
        within: Length = None,
        column: str | None = None,
        band: int | None = None,
    ) -> gpd.GeoDataFrame:
        """Share a raster or points out among the zones or walls, by their probabilities.

        Parameters
        ----------
        values : raster (path, rasterio dataset or DataArray), or layer of points
            In any CRS. Nodata and null values are left out.
        to : {"zones", "walls"}
        within : distance, optional
            Leave out what is farther than this from the layer.
        column : str, optional
            The points' values. By default each point is a 1.
        band : int, optional
            The band of a raster that has several, from 1.

        Returns
        -------
        GeoDataFrame
            `table` or `walls`, with the `count` of cells or points, their `sum` and `mean`, and
            for a raster their `area`.
        """
        return zonal_stats(self._walls, values, to=to, within=within, column=column, band=band)

    def raster(
        self,
        *,
        resolution: Length = None,
        bounds: Bounds | None = None,
        like: Any = None,
        bands: str = "auto",
        directions: int = 8,
        select: Sequence[int] | None = None,
        max_distance: Length = None,
        chunks: Any = None,
    ) -> "xr.Dataset":
        """Evaluate the model at the centre of each cell of a grid.

        Parameters
        ----------
        resolution : distance, optional
            By default a quarter of the width, coarsened to stay within about 16 million cells.
        bounds : (xmin, ymin, xmax, ymax), optional
            In the layer's CRS. By default the layer's, padded so that the outer zones show.
        like : path, rasterio dataset or xarray object, optional
            A raster to match cell for cell, in any CRS.
        bands : {"auto", "faces", "labels", "compass", "walls"}
            "faces" gives `probability` by `zone`, and "compass" by `direction`. "labels" gives
            the likeliest `zone`, its `probability`, and the probability of being `inside`.
            "walls" gives the same for each cell's `wall`. "auto" is "walls" if over a tenth of the
            features have no exposed face; else "faces" up to 32 classes, and then "labels".
        directions : {8, 4}
            The points of the compass.
        select : sequence of int, optional
            The zones to give a band each; a last band, zone -1, sums all others.
        max_distance : distance, optional
            Cells farther than this from the layer are nodata: NaN, or zone -1.
        chunks : int, (rows, columns), {"y": rows, "x": columns} or "auto", optional
            Return lazy Dask arrays.
        """
        from nig_gis.zones.raster.dataset import as_dataset

        raster = plan_raster(
            self._walls,
            resolution=resolution,
            bounds=bounds,
            like=like,
            bands=bands,
            directions=directions,
            select=select,
            max_distance=max_distance,
        )
        dataset = as_dataset(raster, self._classes.plane, chunks)
        return dataset.assign_attrs(summary=self.summary(raster.grid))

    def grid(self, *, written: bool = False, **options: Any) -> Grid:
        """The transform, shape and CRS that `raster` would have, or if `written`, `write`."""
        return plan_raster(self._walls, written=written, **options).grid

    def write(
        self,
        path: str | os.PathLike[str],
        *,
        dtype: str = "float32",
        compress: str = "deflate",
        overwrite: bool = False,
        per_feature: bool = False,
        client: Any = None,
        **options: Any,
    ) -> Path:
        """Stream a raster to NAME.tif, and write the table to NAME_zones.gpkg.

        With labels, NAME.tif holds the zone ids and an attribute table, and NAME_probability.tif
        the other two bands. The files appear together, or not at all, and those of an earlier
        result leave with that. With walls the same holds, and NAME_walls.gpkg is their table.

        Parameters
        ----------
        dtype : {"float32", "uint16"}
            uint16 files are smaller, and carry the scale that leads back to 0 to 1.
        compress : {"deflate", "zstd", "none"}
            zstd is quicker to write, but some builds of QGIS and ArcGIS cannot read it.
        overwrite : bool
        per_feature : bool
            Model each polygon alone, and write into the folder `path`: see `FeatureZones.write`.
        client : dask.distributed.Client, optional
            A cluster to work out the windows; this process writes them.
        **options
            Those of `raster`, apart from `chunks`. The default resolution is finer if that gives
            nearly every feature a cell.
        """
        from nig_gis.zones.raster.output import Encoding, write_each_feature, write_whole_layer

        how = Encoding(dtype, compress), overwrite, client, options
        if per_feature:
            return write_each_feature(self._classes.features, self._face_options, Path(path), *how)
        return write_whole_layer(self._walls, path, *how)

    def polygons(
        self,
        *,
        by: str = "zone",
        side: str | Sequence[str] | None = None,
        directions: int | None = None,
        within: Length = None,
        bounds: Bounds | None = None,
        resolution: Length = None,
    ) -> gpd.GeoDataFrame:
        """The ground on which each zone is the likeliest, with no gaps or overlaps.

        Parameters
        ----------
        by : {"zone", "compass", "wall"}
            A row for each zone; for each feature's interior and compass sides; or for each wall,
            with its ground inside its feature as well as outside.
        side : str or sequence of str, optional
            Keep only faces that look this way, such as "S" or "south". With `by="wall"` and
            streets, it may be "front", "side" or "back" too.
        directions : {4, 8}, optional
            The points of the compass: 4 if `side` has only N, E, S or W, and otherwise 8.
        within : distance, optional
            Keep only the ground this near to the layer. A zone still ends where another's
            begins, as at the middle of a street: `FeatureZones.polygons` gives whole strips.
        bounds : (xmin, ymin, xmax, ymax), optional
        resolution : distance, optional
            The spacing at which borders are traced near the faces. By default it follows
            their sizes.

        Examples
        --------
        >>> import nig_gis, shapely
        >>> zones = nig_gis.softmax_zones(shapely.box(0, 0, 30, 10))
        >>> zones.polygons(side="south", within=20)["label"].tolist()
        ['S']
        """
        from nig_gis.zones.query.polygons import zone_polygons

        return zone_polygons(
            self._walls,
            by=by,
            side=side,
            directions=directions,
            within=within,
            bounds=bounds,
            resolution=resolution,
        )

    def locate(
        self,
        statements: str | Sequence[str],
        *,
        landmarks: Any = (),
        prior: Any = None,
        near: Length = None,
        level: float = 0.95,
        resolution: Length = None,
        bounds: Bounds | None = None,
        like: Any = None,
    ) -> "Location":
        """Turn statements about where something is into the probability of each cell.

        Parameters
        ----------
        statements : str or sequence of str
            In English, such as "behind A, about 200 m north of B". A name is that of a feature,
            a face, a street or a landmark, or a distinctive part of one; or a feature's label.
        landmarks : layer or sequence of layers
            Points, lines or polygons in any CRS, with a column called "name".
        prior : path, DataArray, Location or array, optional
            Weights for the cells. A raster also sets the grid, unless another option does.
        near : distance, optional
            Where "near" is as likely as not. By default 50 m, and more for a large landmark.
        level : float
            The probability that the region holds.
        resolution, bounds, like
            As for `raster`. By default the grid covers the ground that the statements leave open.
        """
        from nig_gis.zones.locate.locator import Locator

        locator = Locator.of(self._gazetteer, landmarks, near, level)
        return locator.locate(statements, prior, resolution, bounds, like)

    def locate_each(
        self,
        table: Any,
        column: str,
        *,
        landmarks: Any = (),
        near: Length = None,
        level: float = 0.95,
    ) -> gpd.GeoDataFrame:
        """Locate the description in each row of a table. A row that fails stops no other.

        Parameters
        ----------
        table : DataFrame, layer, or the path of a CSV file or a layer
        column : str
            The descriptions.
        landmarks, near, level
            As for `locate`.

        Returns
        -------
        GeoDataFrame
            The table's index and columns, with the likeliest point in the layer's CRS, its `radius`
            in metres, a `message` where a row failed, and a `note`, as on an outvoted statement.
        """
        from nig_gis.zones.locate.locator import Locator
        from nig_gis.zones.locate.table import locate_each

        return locate_each(Locator.of(self._gazetteer, landmarks, near, level), table, column)

    @cached_property
    def _gazetteer(self) -> "Gazetteer":
        from nig_gis.zones.locate.language.gazetteer import Gazetteer

        return Gazetteer.of(self._walls)

    def linear(self) -> LinearSoftmax:
        """The weights, biases and labels of a layer that is one convex polygon.

        There is a class for the interior and for each face, even where faces share a name.
        Coordinates are in `crs`.
        """
        return self._classes.linear_in_plane()

    def plot(self, ax: Any = None, *, bounds: Bounds | None = None, by: str = "auto") -> Any:
        """Draw the zones in `crs`, paler where they are less sure; return the matplotlib Axes.

        `by` is "zone", "wall", or "auto", which is "wall" where `bands="auto"` is "walls".
        """
        from nig_gis.zones.pictures.plotting import plot_zones

        return plot_zones(self._walls, by, ax, bounds)

    def explore(
        self,
        m: Any = None,
        *,
        by: str = "auto",
        within: Length = None,
        bounds: Bounds | None = None,
        tiles: Any = "OpenStreetMap",
    ) -> Any:
        """Show `polygons` on a web map, with their rows as tooltips; return the folium Map.

        Parameters
        ----------
        m : folium.Map, optional
            A map to add to.
        by : {"auto", "zone", "wall"}
            As for `plot`.
        within, bounds
            As for `polygons`.
        tiles : str, optional
            The background of a new map, as folium takes it.
        """
        from nig_gis.zones.pictures.web_map import explore

        polygons = partial(self.polygons, within=within)
        return explore(self._walls, polygons, by, bounds, m, tiles)

    def summary(self, grid: Grid | None = None) -> str:
        """One line on the features, the zones and the width, and on a raster's grid if given."""
        return summary_of(self._classes, grid)

    def __repr__(self) -> str:
        return f"<Zones: {self.summary()}>"
