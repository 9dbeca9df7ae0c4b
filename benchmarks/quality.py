"""Sections on the results' quality. Each docstring is the method, and is printed with them."""

from collections.abc import Iterator
from pathlib import Path

import geopandas as gpd
import numpy as np
from matplotlib.figure import Figure

from benchmarks import inputs, peers
from benchmarks.judge import judge as judge_layer
from benchmarks.measure import Command, Settings, measure, print_table
from benchmarks.peers import OURS, ROOT
from benchmarks.truth import CELL, mean_offset, scene

BLURS = (2, 4, 8)
SEEDS = (0, 1, 2)
# By the judge's name for each figure: its heading and its format.
FIGURES = {
    "invalid": ("Invalid", "d"),
    "rows_with_other_ring_count": ("Rings changed", "d"),
    "new_overlaps": ("New overlaps", "d"),
    "new_gaps": ("New gaps", "d"),
    "borders_lost": ("Borders lost", "d"),
    "max_shift": ("Largest shift", ".3g"),
    "area_error_median": ("Area error, median", ".2%"),
    "area_error_max": ("Area error, worst", ".2%"),
    "corner_share": ("Corner share", ".3f"),
    "turning_ratio": ("Turning", ".2f"),
    "vertex_ratio": ("Vertices ÷ input", ".2f"),
}
PICTURE_WINDOW = (750_600, 4_044_000, 753_800, 4_047_200)
PICTURE_DISTANCE = 90


def _results(
    source: Path, commands: dict[str, Command], settings: Settings
) -> Iterator[tuple[str, gpd.GeoDataFrame | str]]:
    """Each tool's smoothed layer, or why there is none."""
    for tool, command in commands.items():
        failure = measure(command, settings.limit).failure
        yield tool, failure or gpd.read_file(peers.output_of(tool, source, settings))


def _figures(before: gpd.GeoDataFrame, after: gpd.GeoDataFrame | str) -> list[str]:
    if not isinstance(after, str) and len(after) != len(before):
        after = f"{len(after)} rows for {len(before)}"
    if isinstance(after, str):
        return [after, *[""] * (len(FIGURES) - 1)]
    found = judge_layer(before.geometry.array, after.geometry.array)
    return [format(found[name], layout) for name, (_, layout) in FIGURES.items()]


def judge(settings: Settings) -> None:
    """Real layers, judged against their input with GEOS alone. QGIS's Smooth takes no distance."""

    def rows() -> Iterator[list[str]]:
        names = list(inputs.REAL_DISTANCES)
        for name in names[: max(1, round(len(names) * settings.scale))]:
            path, distance = inputs.real(name, settings)
            before, label = gpd.read_file(path), f"{name}, {distance:g}"
            for tool, after in _results(path, peers.smoothers(path, distance, settings), settings):
                yield [label, tool, *_figures(before, after)]
                label = ""

    print_table(["Layer, distance", "Tool", *(heading for heading, _ in FIGURES.values())], rows())


def truth(settings: Settings) -> None:
    """Mean offset from a known true boundary, in cells, averaged over seeds 0 to 2.

    nig-gis gets no options; the peers are told the cell size.
    """
    offsets: dict[str, dict[int, list[float]]] = {}
    for blur in BLURS:
        for seed in SEEDS[: max(1, round(len(SEEDS) * settings.scale))]:
            true_shape, pixels = scene(blur, seed)
            path = settings.folder / "scene.shp"
            pixels.to_file(path)
            commands = peers.smoothers(path, CELL, settings)
            commands[OURS] = peers.smoother(OURS, path, peers.output_of(OURS, path, settings), None)
            for tool, layer in [("The staircase", pixels), *_results(path, commands, settings)]:
                failed = isinstance(layer, str)
                offset = np.nan if failed else mean_offset(true_shape, layer.geometry.array)
                offsets.setdefault(tool, {}).setdefault(blur, []).append(offset)
    print_table(
        ["Tool", *(f"Blur {blur}" for blur in BLURS)],
        ([tool, *(f"{np.mean(found[b]):.3f}" for b in BLURS)] for tool, found in offsets.items()),
    )


def picture(settings: Settings) -> None:
    """The sample land classes, smoothed by one cell. Gaps show red, and overlaps black."""
    path = settings.folder / "land_classes.shp"
    before = gpd.read_file(ROOT / "sample_data" / "land_classes.gpkg")
    before.to_file(path)
    commands = peers.smoothers(path, PICTURE_DISTANCE, settings)
    panels = [("Input", before), *_results(path, commands, settings)]
    figure = Figure(figsize=(3 * len(panels), 3.3), layout="constrained")
    for axes, (title, layer) in zip(figure.subplots(1, len(panels)), panels, strict=True):
        if isinstance(layer, str):
            title = f"{title}: {layer}"
        else:
            layer = layer.set_geometry(layer.make_valid())
            layer.plot("code", ax=axes, cmap="YlGn", vmin=0.5, vmax=6, ec="#333333", lw=0.4)
            _mark_faults(before, layer, axes)
        left, bottom, right, top = PICTURE_WINDOW
        axes.set(title=title, xlim=(left, right), ylim=(bottom, top), xticks=[], yticks=[])
        axes.set(aspect="equal", xlabel="", ylabel="")
    figure.savefig(settings.folder / "peers.png", dpi=110)
    print(f"![Side by side]({settings.folder / 'peers.png'})\n")


def _mark_faults(before: gpd.GeoDataFrame, after: gpd.GeoDataFrame, axes: object) -> None:
    shapes = after.geometry.array
    first, second = after.sindex.query(shapes, predicate="overlaps")
    gaps = [before.union_all() - after.union_all()]
    for faults, colour in [(gaps, "red"), (shapes[first].intersection(shapes[second]), "black")]:
        parts = gpd.GeoSeries(faults).explode()
        if (parts.area > 0).any():
            parts[parts.area > 0].plot(ax=axes, color=colour, lw=0)
