"""`nig-gis frame`, with which the QGIS plugin keeps a selection's part of the map's frame."""

from pathlib import Path

import click

from nig_gis.cli.options import PATH, Reading, overwrite_option


@click.command("frame", hidden=True)
@click.argument("part", type=PATH)
@click.argument("rest", type=PATH)
@click.option("-o", "--output", type=PATH, required=True)
@overwrite_option
def command(part: Path, rest: Path, output: Path, overwrite: bool) -> None:
    """Write the edges of PART on the frame that it has together with REST, if there are any."""
    import geopandas as gpd

    from nig_gis.cli.smoothing.shared_frame import edges_on_frame
    from nig_gis.files import write_layer

    layer, others = Reading().load(part), Reading().load(rest)
    edges = edges_on_frame(layer.geometries, others.geometries, layer.crs)
    if len(edges):
        write_layer(gpd.GeoDataFrame(geometry=edges, crs=layer.crs), output, overwrite=overwrite)
