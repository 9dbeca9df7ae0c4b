"""Accuracy and speed of the networks that fit one ring: python -m benchmarks.networks [DATA].

DATA is the folder that holds showcase_shapes.csv and water.gpkg. Torch runs on one thread.
"""

import sys
import time
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from benchmarks.measure import print_table
from nig_gis import fit_curves, fit_ring
from nig_gis.rings.fit import fit_rings
from nig_gis.rings.names import NETWORKS, TORCH_NETWORKS

if HAS_TORCH := find_spec("torch") is not None:
    import torch

    from nig_gis import nn
    from nig_gis.nn.rings import build

Shapes = dict[str, np.ndarray]
Rows = Iterator[list[object]]

T = np.linspace(0, 1, 1000)
# The best errors of the NIGnets showcase, after 10,000 epochs.
PUBLISHED = {
    "stanford_bunny": 8.1e-5,
    "heart": 5e-6,
    "hand": 5.6e-5,
    "puzzle_piece": 3.8e-5,
    "airplane": 6.2e-5,
}
WATER_CELL = 9.0
AVAILABLE = [name for name in NETWORKS if HAS_TORCH or name not in TORCH_NETWORKS]


def timed(function: Callable[..., Any], *args: Any, **options: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return function(*args, **options), time.perf_counter() - start


def error(fitted: np.ndarray, points: np.ndarray) -> str:
    """The mean squared error per coordinate; of the worst ring, for a batch."""
    return f"{np.square(fitted - points).mean((-2, -1)).max():.1e}"


def turned(points: np.ndarray, seed: int) -> np.ndarray:
    angle = np.random.default_rng(seed).uniform(0, 2 * np.pi)
    return points @ np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])


def accuracy(shapes: Shapes) -> Rows:
    yield ["published", *(f"{value:.1e}" for value in PUBLISHED.values()), "", ""]
    targets = [shapes[name] for name in PUBLISHED]
    for network in AVAILABLE:
        fit_ring(targets[0][::111], network=network)
        curves, seconds = zip(*(timed(fit_ring, p, network=network) for p in targets), strict=True)
        errors = [error(curve(T), points) for curve, points in zip(curves, targets, strict=True)]
        most = max(curve.parameter_count for curve in curves)
        yield [network, *errors, f"{most:,}", f"{max(seconds):.3f} s"]


def circle_in_detail(shapes: Shapes) -> Rows:
    for name, shape in shapes.items():
        targets = np.stack([turned(shape, seed) for seed in range(10)])
        curves = [fit_ring(points) for points in targets]
        middles = np.stack([curve((T[1:] + T[:-1]) / 2) for curve in curves])
        dense = shapely.linearrings([curve(np.linspace(0, 1, 8000)) for curve in curves])
        yield [
            name,
            error(np.stack([curve(T) for curve in curves]), targets),
            error(middles, (targets[:, 1:] + targets[:, :-1]) / 2),
            f"{shapely.is_simple(dense).sum()} of 10",
            f"{curves[0].parameter_count:,}",
        ]


def shores(data: Path) -> Rows:
    parts = shapely.get_parts(gpd.read_file(data / "water.gpkg").geometry)
    longest = sorted(shapely.get_rings(parts), key=lambda ring: -ring.length)[:120]
    # Edges are whole cells long, so these points are evenly spaced.
    rings = [shapely.get_coordinates(ring.segmentize(WATER_CELL * 0.51)) for ring in longest]
    curves, seconds = timed(fit_rings, rings, "circle")
    errors = np.array([curve.max_error for curve in curves]) / WATER_CELL
    yield [f"{(errors <= 1).sum()} of 120", f"{errors.max():.2f} cells", f"{seconds:.1f} s"]


def experiments(shapes: Shapes) -> Rows:
    square = nn.Square()(torch.tensor(T)).numpy()
    for label, closed, depth, shape, published in [
        ("square from a circle", nn.Circle(), 3, square, "3.5e-03"),
        ("square from a square", nn.Square(), 1, square, "under 5e-07"),
        ("square, pre-auxiliary", nn.PreAuxiliary(rings=10), 1, square, "3.6e-05"),
        ("bunny, pre-auxiliary", nn.PreAuxiliary(rings=10), 1, shapes["stanford_bunny"], "4.2e-03"),
    ]:
        network = nn.NIGnet(closed, nn.Injective(depth, activation="prelu", rings=10))
        for seed in range(10):
            torch.manual_seed(seed)
            for value in network.parameters():
                value.data[seed] += 0.02 * torch.randn_like(value[seed])
        targets = np.stack([turned(shape, seed) for seed in range(10)])
        count = sum(value[0].numel() for value in network.parameters())
        yield [label, published, error(sampled(nn.fit(network, targets)), targets), count]


def sampled(curve: Any) -> np.ndarray:
    return curve(torch.tensor(T)).detach().numpy()


def adam(network: Any, points: np.ndarray) -> Any:
    """Full-batch Adam from the same start as `fit`, with a decaying rate, which helps it."""
    curve = nn.fit(network, torch.tensor(points).float(), steps=0)
    t, target = torch.tensor(T).float(), torch.tensor(points).float()
    optimiser = torch.optim.Adam(network.parameters(), lr=0.01)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 10_000)
    for _ in range(10_000):
        optimiser.zero_grad()
        nn.pointwise_loss(curve(t), target).backward()
        optimiser.step()
        schedule.step()
    return curve


def optimisers(points: np.ndarray) -> Rows:
    runs = {
        "Adam, 10,000 epochs": timed(adam, build("pre-aux"), points),
        "L-BFGS, 500 steps": timed(nn.fit, build("pre-aux"), points, optimiser="l-bfgs"),
        "Levenberg–Marquardt, 50 steps": timed(nn.fit, build("pre-aux"), points),
    }
    slowest = runs["Adam, 10,000 epochs"][1]
    for label, (curve, seconds) in runs.items():
        yield [
            label,
            error(sampled(curve), points),
            f"{seconds:.2f} s",
            f"{slowest / seconds:.1f} ×",
        ]


def lakes(data: Path) -> Rows:
    """Six lakes of 100 to 300 vertices, smoothed as one layer with each network."""
    parts = shapely.get_parts(gpd.read_file(data / "water.gpkg").geometry)
    vertices = shapely.get_num_coordinates(parts)
    plain = (vertices >= 100) & (vertices <= 300) & (shapely.get_num_interior_rings(parts) == 0)
    layer = gpd.GeoSeries(parts[plain][:6])
    results = {}
    for network in AVAILABLE:
        fit_curves(layer[:1], tolerance=WATER_CELL, network=network)
        start = time.process_time()
        curves = fit_curves(layer, tolerance=WATER_CELL, network=network)
        results[network] = shapes, seconds = curves.geometries(), time.process_time() - start
        default, default_seconds = results["outline"]
        apart = shapely.hausdorff_distance(shapes, default).max() / WATER_CELL
        own = (curves.report["network"] == network).sum()
        yield [network, own, f"{apart:.2f}", f"{seconds / default_seconds:.0f} ×"]


def blobs(count: int, points: int) -> np.ndarray:
    """Rings of radius about 1 with a few random lobes."""
    rng, orders = np.random.default_rng(0), np.array([-4, -3, -2, 2, 3, 4, 5])
    angles = 2 * np.pi * (np.linspace(0, 1, points) % 1)
    sizes = (rng.normal(size=(count, 7, 2)) @ [1, 1j]) / (4 * orders**2)
    rings = np.exp(1j * angles) + sizes @ np.exp(1j * np.outer(orders, angles))
    return np.stack([rings.real, rings.imag], -1)


def batches() -> Rows:
    rings, t = blobs(1000, 40), np.linspace(0, 1, 40)
    devices = ["cpu", "cuda"] if HAS_TORCH and torch.cuda.is_available() else ["cpu"]
    for network in AVAILABLE[1:]:
        for device in devices if network in TORCH_NETWORKS else ["cpu"]:
            if HAS_TORCH:
                torch.set_default_device(None if device == "cpu" else device)
            curves, seconds = timed(fit_rings, list(rings), network, precision=0.005)
            worst = error(np.stack([curve(t) for curve in curves]), rings)
            yield [network, device, worst, f"{seconds:.2f} s"]


def main(data: Path) -> None:
    def show(title: str, header: list[str], rows: Rows) -> None:
        print(f"{title}\n")
        print_table(header, rows)

    if HAS_TORCH:
        torch.set_num_threads(1)
    if data.is_dir():
        table = pd.read_csv(data / "showcase_shapes.csv").groupby("shape", sort=False)
        shapes = {name: rows[["x", "y"]].to_numpy() for name, rows in table}
        header = ["Network", *PUBLISHED, "Most parameters", "Slowest fit"]
        show("Mean squared error per coordinate:", header, accuracy(shapes))
        header = ["Shape", "At the points", "Between them", "Simple at 8 ×", "Parameters"]
        show("The circle network, worst of ten rotations:", header, circle_in_detail(shapes))
        header = ["Within one cell", "Worst", "Time"]
        show("The circle network on water.gpkg's longest rings:", header, shores(data))
        header = ["Network", "Lakes that took it", "Tolerances from outline", "CPU time"]
        show("Smoothing six lakes:", header, lakes(data))
        if HAS_TORCH:
            header = ["Experiment", "Published", "Worst of ten seeds", "Parameters"]
            show("The published experiments:", header, experiments(shapes))
            header = ["Optimiser", "Error", "Time", "Speed against Adam"]
            show(
                "Optimisers, for pre-aux on the bunny:",
                header,
                optimisers(shapes["stanford_bunny"]),
            )
    else:
        print(f"{data} is missing, so only invented rings are measured.\n")
    header = ["Network", "Device", "Worst error", "Time"]
    show("1,000 rings of 40 points, to a precision of 0.5% of the radius:", header, batches())


if __name__ == "__main__":
    beside_checkout = Path(__file__).resolve().parents[2] / "shared" / "data"
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else beside_checkout)
