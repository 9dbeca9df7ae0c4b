"""`Zones`: a layer's softmax model, and all that can be asked of it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import geopandas as gpd
import numpy as np
from numpy.typing import ArrayLike
from pyproj import CRS

from nig_gis.core.errors import InputError
from nig_gis.zones.faces.build import Recipe
from nig_gis.zones.faces.classes import Classes
from nig_gis.zones.faces.inputs import LOG_ODDS
from nig_gis.zones.kernel.linear import LinearSoftmax
from nig_gis.zones.kernel.scene import Floats
from nig_gis.zones.query import points as at_points
from nig_gis.zones.raster.grid import MOST_IN_MEMORY, MOST_STREAMED, Bounds, Grid, check_size
from nig_gis.zones.raster.painter import plan_raster

if TYPE_CHECKING:
    import xarray as xr

    from nig_gis.zones.query.location import Location

Length = float | str | None


class Zones:
    """One softmax over a polygon layer: a class for each interior and each exposed face.

    Make one with `softmax_zones`.
    """

    def __init__(self, classes: Classes, recipe: Recipe) -> None:
        self._classes = classes
        self._recipe = recipe

    @property
    def table(self) -> gpd.GeoDataFrame:
        """A row per class: zone, feature, kind, label, azimuth, face_length, any name, geometry."""
        return self._classes.table.copy()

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

    def probabilities(self, xy: ArrayLike) -> Floats:
        """The probability of every class at each point.

        Parameters
        ----------
        xy : array of shape (n, 2)
            In the layer's CRS.

        Returns
        -------
        ndarray of shape (n, len(table))
        """
        return at_points.probabilities(self._classes, xy)

    def classify(
        self, points: Any, *, top: int = 1, max_distance: Length = None
    ) -> gpd.GeoDataFrame:
        """Give each point its likeliest zones.

        Parameters
        ----------
        points : layer of points, or array of shape (n, 2)
            In any CRS; without one, in the layer's.
        top : int
            The number of rows for each point, up to the number of zones.
        max_distance : distance, optional
            Points farther than this from the layer get no zone.

        Returns
        -------
        GeoDataFrame
            The points' index, columns and geometry, with rank, zone, probability and the table's
            other columns. A name that the points already use gets "_zone" added.
        """
        return at_points.classify(self._classes, points, top, max_distance)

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
        bands : {"auto", "faces", "labels", "compass"}
            "faces" gives `probability` by `zone`, and "compass" by `direction`. "labels" gives
            the likeliest `zone`, its `probability`, and the probability of being `inside`.
            "auto" is "faces" up to 32 classes, and otherwise "labels".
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

        painter = plan_raster(
            self._classes,
            resolution=resolution,
            bounds=bounds,
            like=like,
            bands=bands,
            directions=directions,
            select=select,
            max_distance=max_distance,
        )
        limit = MOST_IN_MEMORY if chunks is None else MOST_STREAMED
        check_size(painter.grid, painter.depth, limit, self._classes.plane)
        return as_dataset(painter, chunks).assign_attrs(summary=self.summary(painter.grid))

    def grid(self, **options: Any) -> Grid:
        """The transform, shape and CRS that `raster` would have with these options."""
        return plan_raster(self._classes, **options).grid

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
        result leave with that.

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
            Those of `raster`, apart from `chunks`.
        """
        from nig_gis.files import write_layer
        from nig_gis.files.staging import refuse_existing, staged
        from nig_gis.zones.per_feature import FeatureZones
        from nig_gis.zones.raster import geotiff, leftovers

        if per_feature:
            return FeatureZones(self._classes.features, self._recipe).write(
                path, dtype=dtype, compress=compress, overwrite=overwrite, client=client, **options
            )
        path, encoding = geotiff.raster_path(path), geotiff.Encoding(dtype, compress)
        painter = plan_raster(self._classes, **options)
        geotiff.check_writable(painter, self._classes)
        refuse_existing(geotiff.companion(path, "zones", ".gpkg"), overwrite)
        refuse_existing(geotiff.companion(path, "probability"), overwrite or bool(painter.titles))
        with staged(path, overwrite=overwrite, prepare=leftovers.beside_raster) as temporary:
            write_layer(storable(self.table), geotiff.companion(temporary, "zones", ".gpkg"))
            geotiff.write_raster(painter, self._classes, temporary, encoding, client)
        return path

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
        by : {"zone", "compass"}
            A row for each zone, or for each feature's interior and compass sides.
        side : str or sequence of str, optional
            Keep only faces that look this way, such as "S" or "south".
        directions : {4, 8}, optional
            The points of the compass: 4 if `side` has only N, E, S or W, and otherwise 8.
        within : distance, optional
            Keep only the ground this near to the layer.
        bounds : (xmin, ymin, xmax, ymax), optional
        resolution : distance, optional
            The spacing at which borders are traced near the faces. By default it follows
            their sizes.

        Examples
        --------
        >>> zones.polygons(side="south", within="20m")  # doctest: +SKIP
        """
        from nig_gis.zones.query.polygons import zone_polygons

        return zone_polygons(
            self._classes,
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
            Each is "inside A", "outside A", "near A", "within 20m of A", "north of A" or
            "in front of A", perhaps after "not". A is a feature's label, its value in a column
            called "name", or a face's name.
        prior : path, DataArray, Location or array, optional
            Weights for the cells. A raster also sets the grid, unless another option does.
        near : distance, optional
            Where "near" is as likely as not. By default half the landmark's size.
        level : float
            The probability that the region holds.
        resolution, bounds, like
            As for `raster`.
        """
        from nig_gis.zones.query.location import locate

        return locate(
            self._classes,
            statements,
            prior=prior,
            near=near,
            level=level,
            resolution=resolution,
            bounds=bounds,
            like=like,
        )

    def linear(self) -> LinearSoftmax:
        """The weights, biases and labels of a layer that is one convex polygon.

        There is a class for the interior and for each face, even where faces share a name.
        Coordinates are in `crs`.
        """
        classes = self._classes
        if not classes.faces.convex:
            raise InputError(
                "Only one convex polygon with straight faces has a linear softmax: take one row"
                ' or its convex hull, and for a round shape use faces="edges".'
            )
        local = classes.linear
        biases = local.biases - local.weights @ classes.plane.centre
        labels = [classes.titles[zone] for zone in classes.zone]
        return LinearSoftmax(local.weights, biases, labels, self.crs)

    def plot(self, ax: Any = None, *, bounds: Bounds | None = None) -> Any:
        """Draw the zones in `crs`, paler where they are less sure; return the matplotlib Axes."""
        from nig_gis.zones.raster.plotting import plot_zones

        return plot_zones(self._classes, ax, bounds)

    def summary(self, grid: Grid | None = None) -> str:
        """One line on the features, the zones and the width, and on a raster's grid if given."""
        classes = self._classes
        plane, count = classes.plane, len(classes.faces.size)
        widths = LOG_ODDS / classes.feature_steepness
        width = " to ".join(
            plane.describe(value) for value in np.unique([min(widths), max(widths)])
        )
        line = f"{count:,} feature{'s' * (count > 1)}"
        if classes.features.skipped:
            line += f" ({classes.features.skipped:,} more with no area)"
        line += f", {classes.count:,} zones; width {width}"
        if grid is not None:
            line += f"; {grid.shape[1]:,} × {grid.shape[0]:,} cells"
            line += f" at resolution {plane.describe(grid.cell)}" * (grid.crs == plane.crs)
        return line + "."

    def __repr__(self) -> str:
        return f"<Zones: {self.summary()}>"


def storable(table: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """The table with labels that no file format holds, such as a MultiIndex's tuples, as text."""
    if table["feature"].dtype != object:
        return table
    return table.assign(feature=table["feature"].map(str, na_action="ignore"))
