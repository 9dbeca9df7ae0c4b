"""Sections on time and memory. Each docstring is the method, and is printed with the table."""

import os
import sys
import tempfile
import timeit
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import geopandas as gpd
import shapely

import nig_gis
from benchmarks import inputs, peers
from benchmarks.measure import Command, Settings, Timing, measure, print_table, side_by_side
from benchmarks.peers import OURS, ROOT
from nig_gis.curves.api import job_of

SAMPLES = ROOT / "sample_data"
SAMPLE_JOBS = {
    "smooth": (SAMPLES / "land_classes.gpkg", "sample.gpkg"),
    "zones": (SAMPLES / "footprints.geojson", "sample.tif"),
}
_COPY = "import sys, geopandas, numba; geopandas.read_file(sys.argv[1]).to_file(sys.argv[2])"


def _sample_job(job: str, settings: Settings) -> Command:
    source, target = SAMPLE_JOBS[job]
    return Command(peers.nig_gis(job, source, "-o", settings.folder / target, "--overwrite"))


def _compile_kernels(settings: Settings) -> None:
    for job in SAMPLE_JOBS:
        measure(_sample_job(job, settings), settings.limit)


def _file_to_file(layers: Iterable[tuple[Path, float]], settings: Settings) -> None:
    def rows() -> Iterator[list[str]]:
        for path, distance in layers:
            timings = side_by_side(peers.smoothers(path, distance, settings), settings)
            label = f"{path.stem}: {inputs.vertex_count(path):,} vertices, distance {distance:g}"
            for tool, timing in timings.items():
                yield [label, tool, timing.time(), timing.over(timings[OURS]), timing.memory()]
                label = ""

    _compile_kernels(settings)
    print_table(["Layer", "Tool", "Time", "Time ÷ ours", "Peak memory"], rows())


def million(settings: Settings) -> None:
    """Generated layers of about a million vertices, from Shapefile to Shapefile."""
    _file_to_file((inputs.generated(name, 1, settings) for name in inputs.MILLION), settings)


def real(settings: Settings) -> None:
    """Real polygonised rasters, from Shapefile to Shapefile, at a distance of one cell."""
    _file_to_file((inputs.real(name, settings) for name in ["water", "landcover"]), settings)


def layers(settings: Settings) -> None:
    """Every real layer at 1, 10 and 100 times its default tolerance, from Shapefile to Shapefile.

    Each tool's start-up, its time on a shape of four of the layer's vertices, is subtracted.
    """

    def timed(path: Path, distance: float) -> list[float]:
        commands = {
            tool: peers.smoother(tool, path, peers.output_of(tool, path, settings), distance)
            for tool in (OURS, "mapshaper")
        }
        return [timing.seconds for timing in side_by_side(commands, settings).values()]

    def rows() -> Iterator[list[str]]:
        for source in sorted(settings.data.glob("*.gpkg")):
            shapes = gpd.read_file(source, layer=0, columns=[]).force_2d()
            shapes = shapes[shapely.length(shapes.geometry.array) > 0]
            if not len(shapes):
                continue
            whole, one = (settings.folder / f"{source.stem}_{end}.shp" for end in ("all", "one"))
            shapes.to_file(whole)
            corners = shapely.multipoints(shapely.get_coordinates(shapes.geometry.array)[:4])
            gpd.GeoSeries([corners.convex_hull], crs=shapes.crs).to_file(one)
            default = job_of(shapes.to_numpy(), shapes.crs).setting.ruler.tolerance.value
            start_up, cells = timed(one, default), []
            for factor in 1, 10, 100:
                times = zip(timed(whole, factor * default), start_up, strict=True)
                ours, theirs = (total - idle for total, idle in times)
                is_noise = min(ours, theirs) < 0.05
                cells.append("too quick" if is_noise else f"{ours:.2f} s, {theirs / ours:.1f} ×")
            yield [source.stem, f"{shapes.count_coordinates().sum():,}", *cells]

    _compile_kernels(settings)
    print("Each cell has our time, and mapshaper's as a multiple of that.\n")
    print_table(["Layer", "Vertices", "Default", "10 ×", "100 ×"], rows())


def _warm_call(function: Callable[[], object], repeat: int) -> Timing:
    function()
    return Timing(min(timeit.repeat(function, number=1, repeat=repeat)))


def warm(settings: Settings) -> None:
    """The water layer in a warm Python process, with all cores for both tools."""
    peers.require_smoothify()
    from smoothify import smoothify

    path, distance = inputs.real("water", settings)
    layer = gpd.read_file(path)
    layer = layer.head(max(1, round(len(layer) * settings.scale)))
    calls = {
        OURS: lambda: nig_gis.smooth(layer, tolerance=distance),
        "Smoothify": lambda: smoothify(layer, distance),
        "Smoothify, not merging rows": lambda: smoothify(
            layer, distance, **peers.SMOOTHIFY_OPTIONS
        ),
    }
    timings = {tool: _warm_call(call, settings.repeat) for tool, call in calls.items()}
    print_table(
        ["Tool", "Time", "Time ÷ ours"],
        ([tool, timing.time(), timing.over(timings[OURS])] for tool, timing in timings.items()),
    )


def small(settings: Settings) -> None:
    """Small jobs. A copy imports geopandas and numba, and writes the same input to a GeoPackage."""
    _compile_kernels(settings)
    help_ = side_by_side({"help": Command(peers.nig_gis("--help"))}, settings)["help"]
    rows = [["`nig-gis --help`", help_.time(), "", ""]]
    for job, (source, _) in SAMPLE_JOBS.items():
        copy = Command([sys.executable, "-c", _COPY, source, settings.folder / "copy.gpkg"])
        pair = {"job": _sample_job(job, settings), "copy": copy}
        ours, copied = side_by_side(pair, settings).values()
        rows.append(
            [f"`nig-gis {job} {source.name}`", ours.time(), copied.time(), ours.over(copied)]
        )
    polygons = gpd.read_file(SAMPLE_JOBS["smooth"][0]).geometry
    polygon = polygons[(polygons.count_coordinates() - 30).abs().idxmin()]
    call = _warm_call(lambda: nig_gis.smooth(polygon), 20 * settings.repeat)
    label = f"Warm `smooth` of a polygon of {len(polygon.exterior.coords)} vertices"
    rows.append([label, f"{1000 * call.seconds:.1f} ms", "", ""])
    print_table(["Job", "Time", "Copy", "Time ÷ copy"], rows)


def first_run(settings: Settings) -> None:
    """The sample jobs with an empty kernel cache, and then again."""

    def rows() -> Iterator[list[str]]:
        for job in SAMPLE_JOBS:
            with tempfile.TemporaryDirectory() as cache:
                arguments = _sample_job(job, settings).arguments
                command = Command(arguments, {**os.environ, "NUMBA_CACHE_DIR": cache})
                yield [job, *(measure(command, settings.limit).time() for _ in range(2))]

    print_table(["Job", "First run", "Second run"], rows())


def scaling(settings: Settings) -> None:
    """`nig-gis smooth` on the generated coverage, each ten times the last, file to file.

    The last row is a single polygon.
    """

    def rows() -> Iterator[list[str]]:
        previous = Timing(failure="none")
        for name, millions in ("coverage", 0.1), ("coverage", 1), ("coverage", 10), ("island", 10):
            path, distance = inputs.generated(name, millions, settings)
            command = peers.smoother(OURS, path, peers.output_of(OURS, path, settings), distance)
            timing = side_by_side({OURS: command}, settings)[OURS]
            count = f"{inputs.vertex_count(path):,}"
            yield [count, timing.time(), timing.over(previous), timing.memory()]
            previous = timing

    _compile_kernels(settings)
    print_table(["Vertices", "Time", "Time ÷ the row above", "Peak memory"], rows())


def qgis(settings: Settings) -> None:
    """The sample jobs through the plugin, in a running QGIS desktop, and on the command line."""
    _compile_kernels(settings)
    script = Path(__file__).with_name("inside_qgis.py")

    def rows() -> Iterator[list[str]]:
        with peers.qgis().desktop() as desktop:
            for job, (source, _) in SAMPLE_JOBS.items():
                alone = side_by_side({job: _sample_job(job, settings)}, settings)[job]
                inside = Timing(desktop.call(script, "best_time", job, source, settings.repeat))
                added = f"{inside.seconds - alone.seconds:.2f} s"
                yield [f"{job}, {source.name}", alone.time(), inside.time(), added]

    print_table(["Job", "Command line", "In QGIS", "Added"], rows())
