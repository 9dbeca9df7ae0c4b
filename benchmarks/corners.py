"""How well keep_corners finds the true corners of traced shapes, and leaves lakes round.

Usage: python -m benchmarks.corners [DATA]   scores scenes, and the real layers in DATA
       python -m benchmarks.corners fit      prints the weights of the clues, from other scenes

Scenes are drawn in cells of one unit, and a cell belongs to the shape that holds its centre.
"""

import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from unittest import mock

import geopandas as gpd
import numpy as np
import shapely
from rasterio import Affine, features
from scipy import ndimage, optimize, spatial
from shapely import affinity

import nig_gis
from benchmarks import judge
from nig_gis.curves.shape.joints import Joints
from nig_gis.curves.shape.wall_odds import clues_of, odds_of

FITTED_SEEDS, UNSEEN_SEEDS = range(100, 104), range(3)
CORNER = 25  # degrees
CURVED = 0.8  # cells: true curves are drawn with shorter edges than this
CLEAR = 4  # cells: a corner with a shorter wall hardly shows in a raster


@dataclass(frozen=True)
class Scene:
    codes: np.ndarray  # zero where there is nothing
    truth: np.ndarray  # the polygons with straight walls

    @classmethod
    def of(cls, shapes, size, *, curved=False):
        pairs = [(shape, code) for code, shape in enumerate(shapes, 1)]
        codes = features.rasterize(pairs, (size, size), transform=Affine.identity(), dtype="int32")
        return cls(codes, np.array([] if curved else shapes, object))

    def traced(self):
        pieces = features.shapes(self.codes, self.codes > 0, transform=Affine.identity())
        return np.array([shapely.geometry.shape(piece) for piece, _ in pieces])


def _scattered(rng, shapes, pitch):
    """Each shape turned at random, in a square of its own."""
    columns, placed = int(np.ceil(np.sqrt(len(shapes)))), []
    for at, shape in enumerate(shapes):
        shape = affinity.rotate(shape, rng.uniform(0, 360))
        middle = np.reshape(shape.bounds, (2, 2)).mean(axis=0)
        place = pitch * (np.array(divmod(at, columns)) + 0.5) + rng.uniform(-0.5, 0.5, 2)
        placed.append(affinity.translate(shape, *(place - middle)))
    return placed, columns * pitch


def _building(rng):
    """A block with wings, or with its corners cut away."""
    width, depth = np.exp(rng.uniform(np.log(7), np.log(45), 2))
    shape = shapely.box(0, 0, width, depth)
    for x, y in rng.permutation([(0, 0), (width, 0), (width, depth), (0, depth)])[
        : rng.integers(4)
    ]:
        dx, dy = rng.uniform(0.2, 0.42, 2) * (width, depth)
        if min(dx, dy) > 2.5:
            wing = shapely.box(x - dx, y - dy, x + dx, y + dy)
            shape = shape - wing if rng.random() < 0.7 else shape | wing
    return shape


def buildings(rng, count=64):
    return Scene.of(*_scattered(rng, [_building(rng) for _ in range(count)], 124))


def _ornate(rng):
    """A building as surveyed: with bays too small to show well, cut corners and slight bends."""
    ring = shapely.get_coordinates(shapely.simplify(_building(rng), 0.01)) @ [1, 1j]
    points = []
    for start, stop in pairwise(ring * rng.uniform(0.8, 1.2)):
        along, kind = (stop - start) / abs(stop - start), rng.random() * (abs(stop - start) > 10)
        first, last = start + (stop - start) * np.sort(rng.uniform(0.25, 0.75, 2))
        depth = 1j * along * rng.uniform(-2.5, 2.5)
        if kind > 0.75:
            points += [start, first, first + depth, last + depth, last]
        elif kind > 0.6:
            points += [start, first + depth / 3]
        elif kind > 0.45:
            points += [start, first, first + depth, stop + depth - 2 * along]
        else:
            points += [start]
    return shapely.Polygon(np.c_[np.real(points), np.imag(points)])


def ornate(rng, count=49):
    shapes = [shape for shape in (_ornate(rng) for _ in range(count)) if shape.is_valid]
    return Scene.of(*_scattered(rng, shapes, 146))


def polygons(rng, count=36):
    """Shapes with corners of any angle."""
    shapes = []
    for corners in rng.integers(4, 9, count):
        turns = (np.arange(corners) + rng.uniform(-0.25, 0.25, corners)) / corners
        ring = rng.uniform(12, 45) * rng.uniform(0.55, 1, corners) * np.exp(2j * np.pi * turns)
        shapes.append(shapely.Polygon(np.c_[ring.real, ring.imag]))
    return Scene.of(*_scattered(rng, shapes, 96))


def fields(rng, size=300, splits=60):
    """A turned square, split again and again, so that borders end on each other."""
    plots = [shapely.box(*np.array([0.17, 0.17, 0.83, 0.83]) * size)]
    for _ in range(splits):
        plot = plots.pop(int(np.argmax(shapely.area(plots) * rng.uniform(0.3, 1, len(plots)))))
        left, bottom, right, top = plot.bounds
        x, y = np.array([left, bottom]) + rng.uniform(0.35, 0.65) * np.array(
            [right - left, top - bottom]
        )
        angle = 90 * (right - left < top - bottom) + rng.choice([0, rng.normal(0, 12)])
        half = shapely.box(x, y - 2 * size, x + 2 * size, y + 2 * size)
        half = affinity.rotate(half, angle, (x, y))
        plots += [plot & half, plot - half]
    angle = rng.uniform(0, 90)
    return Scene.of([affinity.rotate(plot, angle, (size / 2, size / 2)) for plot in plots], size)


def tiles(rng, size=130):
    """Fields that the grid's edge cuts."""
    plots = shapely.transform(fields(rng).truth, lambda xy: xy - (150 - size / 2))
    plots = shapely.intersection(plots, shapely.box(0, 0, size, size))
    return Scene.of(list(plots[shapely.area(plots) > 0]), size)


def apses(rng, count=36):
    """Buildings with a round part."""
    shapes = []
    for shape in (_building(rng) for _ in range(count)):
        middle = shape.exterior.interpolate(rng.random(), normalized=True)
        shapes.append(shape | middle.buffer(rng.uniform(4, 16), quad_segs=64))
    return Scene.of(*_scattered(rng, shapes, 140))


def shores(rng, size=300):
    """Fields with ponds among them."""
    middles = shapely.points(rng.uniform(0.25, 0.75, (7, 2)) * size)
    water = shapely.union_all(shapely.buffer(middles, rng.uniform(6, 25, 7), quad_segs=64))
    land = shapely.get_parts(shapely.difference(fields(rng, size).truth, water))
    return Scene.of([*land[~shapely.is_empty(land)], *shapely.get_parts(water)], size)


def _noise(rng, blur, size):
    field = ndimage.gaussian_filter(rng.normal(size=(size, size)), blur)
    return field / field.std()


def _inland(field, margin):
    """Where the field is high, away from the grid's edge, whose cuts would be true walls."""
    rim = np.minimum(np.arange(len(field)), np.arange(len(field))[::-1])
    return field - 6 * np.exp(-((np.minimum.outer(rim, rim) / margin) ** 2)) > 0.2


def lakes(rng, blurs=(2, 3, 5, 8), size=150):
    """Smooth shores, and rough ones, with features of each size."""
    masks = [
        _inland(_noise(rng, blur, size) + rough * _noise(rng, blur / 3, size), 2 * blur)
        for blur in blurs
        for rough in (0, 0.2)
    ]
    return Scene(np.hstack(masks).astype(np.int32), np.empty(0, object))


def ponds(rng, count=36):
    """Ellipses, from a few cells across to a hundred."""
    radii = np.exp(rng.uniform(np.log(3), np.log(50), count))
    circles = shapely.buffer(shapely.Point(0, 0), radii, quad_segs=64)
    shapes = [affinity.scale(circle, 1, rng.uniform(0.45, 1)) for circle in circles]
    return Scene.of(*_scattered(rng, shapes, 104), curved=True)


def seas(rng, size=900):
    """Shores so gentle that their straight runs are as long as walls."""
    maps = [_inland(ndimage.zoom(_noise(rng, 3, size // zoom), zoom), 4 * zoom) for zoom in (5, 18)]
    return Scene(np.hstack(maps).astype(np.int32), np.empty(0, object))


def cover(rng, size=160):
    """Four classes with smooth borders."""
    maps = [np.argmax([_noise(rng, blur, size) for _ in range(4)], axis=0) for blur in (2, 4, 9)]
    return Scene(np.hstack(maps).astype(np.int32) + 1, np.empty(0, object))


KINDS = (buildings, ornate, polygons, fields, tiles, apses, shores, lakes, ponds, seas, cover)


def segmented(scene, *, hard, tolerance, keep_corners):
    """Vectorize what a network might make of a scene: blurred and noisy, as a mask or as scores."""
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=scene.codes.shape), 1.5)
    inside = (
        ndimage.gaussian_filter((scene.codes > 0).astype(float), 1) + 0.08 * noise / noise.std()
    )
    raster = (inside > 0.5).astype(np.uint8) if hard else inside.clip(0, 1)
    options = {"tolerance": tolerance, "keep_corners": keep_corners}
    layer = nig_gis.vectorize(raster, transform=Affine.identity(), **options)
    return layer.geometry[layer["class"] == 1].array


def real_scenes(data):
    """Real layers, turned and rasterised at several cell sizes."""
    rng = np.random.default_rng(0)
    for name, cell in [
        ("buildings", 0.5),
        ("buildings", 1.0),
        ("helsinki", 0.5),
        ("helsinki", 1.0),
        ("parcels", 0.5),
        ("parcels", 1.0),
        ("water", 60.0),
    ]:
        layer = gpd.read_file(data / f"{name}.gpkg", layer=0).explode()
        layer = layer.to_crs(layer.estimate_utm_crs())
        layer = layer[layer.is_valid & (layer.geom_type == "Polygon")]
        middle, size = np.median(shapely.get_coordinates(layer.centroid), axis=0), 900
        shapes = layer.translate(*-middle).rotate(rng.uniform(0, 90), (0, 0))
        shapes = shapes.scale(1 / cell, 1 / cell, origin=(0, 0)).translate(size / 2, size / 2)
        shapes = shapes[shapes.within(shapely.box(2, 2, size - 2, size - 2))]
        one, other = shapes.sindex.query(shapes.buffer(-0.5), "intersects")
        shapes = shapes[~np.isin(np.arange(len(shapes)), one[one != other])]  # hidden by others
        yield f"{name}, {cell:g} m", Scene.of(list(shapes), size, curved=name == "water")


def corners_of(shapes, shortest=0.0):
    """The vertices with a turn of over CORNER degrees, and no edge under `shortest`."""
    shapes = shapely.simplify(shapes, 1e-3)
    angle, at = judge.turns(shapes)
    edges = judge.segments(shapes)[0]
    short = edges[np.hypot(*(edges[:, 1] - edges[:, 0]).T) < shortest]
    return np.unique(at[(angle > CORNER) & ~np.isin(at @ [1, 1j], short @ [1, 1j])], axis=0)


def kinks_of(shapes):
    """The places between junctions where a border turns more than a drawn curve does."""
    angle, at = judge.turns(shapes)
    edges = np.unique(np.sort(judge.segments(shapes)[0] @ [1, 1j], axis=1), axis=0)
    ends, count = np.unique(edges, return_counts=True)
    return np.setdiff1d(at[angle > 32] @ [1, 1j], ends[count > 2])


def corner_errors(truth, result):
    """How far each clear, true corner is from the nearest corner of the result."""
    return spatial.KDTree(corners_of(result, 0.5)).query(corners_of(truth, CLEAR))[0]


def scores(scene, draw=None, repeat=1):
    """The figures for one scene. Those of a curved one are for each thousand cells of border.

    `draw` takes `keep_corners`, and by default smooths the traced scene.
    """
    draw = draw or partial(nig_gis.smooth, scene.traced(), tolerance=1)
    results, seconds = [], []
    for keep in (False, True) * repeat:
        start = time.process_time()
        results.append(np.asarray(draw(keep_corners=keep)))
        seconds.append(time.process_time() - start)
    plain, result = results[:2]
    figures = {"time": min(seconds[1::2]) / min(seconds[::2])}
    if not len(scene.truth):
        extra = len(kinks_of(result)) - len(kinks_of(plain))
        return figures | {"false corners": 1000 * extra / shapely.length(result).sum()}
    errors, truth = corner_errors(scene.truth, result), shapely.simplify(scene.truth, 1e-3)
    on_walls = shapely.get_coordinates(shapely.segmentize(result, 2))[::3]
    walls = shapely.STRtree(shapely.linestrings(judge.segments(truth)[0]))
    offsets = walls.query_nearest(shapely.points(on_walls), return_distance=True)[1]
    return figures | {
        "within a cell": (errors <= 1).mean(),
        "median error": np.median(errors),
        "wall offset": offsets.mean(),
        "vertices a corner": len(np.unique(shapely.get_coordinates(result), axis=0))
        / len(np.unique(shapely.get_coordinates(truth).round(3), axis=0)),
    }


def labelled_runs(scene):
    """The runs that keep_corners finds in a scene, and whether each lies on a true wall."""
    with mock.patch.object(Joints, "of", side_effect=StopIteration) as of, suppress(StopIteration):
        nig_gis.smooth(scene.traced(), tolerance=1, keep_corners=True)
    joints, borders = Joints.of(*of.call_args.args), of.call_args.args[0]
    if not len(scene.truth):
        return joints, np.zeros(len(joints.node), bool)
    edges, middles = judge.segments(scene.truth)[0], borders.points[joints.point].mean(axis=1)
    tree = shapely.STRtree(shapely.linestrings(edges))
    nearest = tree.nearest(shapely.points(middles.real, middles.imag))
    return joints, shapely.length(tree.geometries[nearest]) > CURVED


def fit():
    """Logistic regression of the final odds. Long runs count more, and curved scenes twice."""
    samples = []
    for kind in KINDS:
        for seed in FITTED_SEEDS:
            joints, is_wall = labelled_runs(kind(np.random.default_rng(seed)))
            clues, share = clues_of(joints), np.sqrt(joints.runs.lengths)
            table = np.column_stack(list(clues.values()))
            samples.append(
                (joints, table, 2 * is_wall - 1, share / share.sum() * (2 - is_wall.any()))
            )

    def loss(values):
        weights, persuasion = values[:-3], values[-3:]
        return 0.002 * weights @ weights + sum(
            share @ np.logaddexp(0, -sign * odds_of(joints, clues @ weights, persuasion))
            for joints, clues, sign, share in samples
        )

    start = np.append(np.zeros(len(clues)), [2, 2, 1])
    best = optimize.minimize(loss, start, method="BFGS", options={"maxiter": 80, "eps": 1e-4})
    print("WEIGHTS = {")
    for name, weight in zip(clues, best.x, strict=False):
        print(f'    "{name}": {weight:.2f},')
    print(f"}}\nPERSUASION = {tuple(best.x[-3:].round(2).tolist())}")
    print(f"Mean loss: {best.fun / len(samples):.4f}", file=sys.stderr)


def report(name, figures):
    means = (f"{key} {np.mean([each[key] for each in figures]):.2f}" for key in figures[0])
    print(f"- {name}: {', '.join(means)}", flush=True)


def main(data=None):
    unseen = {kind: [kind(np.random.default_rng(seed)) for seed in UNSEEN_SEEDS] for kind in KINDS}
    for kind, scenes in unseen.items():
        report(kind.__name__, [scores(scene, repeat=3) for scene in scenes])
    for name, hard, tolerance in ("mask", True, 1), ("mask", True, 1.5), ("scores", False, 1):
        for kind in buildings, lakes:
            scene = unseen[kind][0]
            draw = partial(segmented, scene, hard=hard, tolerance=tolerance)
            report(f"{kind.__name__}, noisy {name} at {tolerance}px", [scores(scene, draw, 2)])
    for name, scene in real_scenes(Path(data)) if data else ():
        report(name, [scores(scene, repeat=3)])


if __name__ == "__main__":
    fit() if sys.argv[1:] == ["fit"] else main(*sys.argv[1:])
