"""Draw docs/images/networks.png: each per-ring network's stages, on an invented lake."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import torch

from nig_gis import nn
from nig_gis.core.arrays import as_xy
from nig_gis.nn.rings import build
from nig_gis.rings.circle import fit_circle
from nig_gis.warp.layer import through

T = np.linspace(0, 1, 600)


def lake():
    angle = 2 * np.pi * (T % 1)
    radius = 1 + 0.22 * np.cos(3 * angle + 1) + 0.12 * np.sin(7 * angle)
    x, y = radius * np.cos(angle), 0.5 * radius * np.sin(angle)
    return np.column_stack([x, y + 0.7 * x**2])


def circle_stages(target):
    network = fit_circle(target, 0.0)
    depths = {"ellipse": 0, "6 warp layers": 6, "10 warp layers": 10}
    stages = {
        label: as_xy(network.frame * through(network.layers[:depth], network.start(T)))
        for label, depth in depths.items()
    }
    return stages | {f"all {len(network.layers)} warp layers": network(T)}


@torch.no_grad()
def torch_stages(name, target):
    curve = nn.fit(build(name).double(), target)
    t, network = torch.tensor(T), curve.network
    start, layers = network.closed(t), network.maps[0].layers
    stages = {"r(θ), a star shape" if name == "pre-aux" else "circle": start}
    if name == "post-aux":
        stages["injective network"] = layers(start)
        stages["read as polar, r + h(θ)"] = network(t)
    else:
        stages["half of the layers"] = layers[: len(layers) // 2](start)
        stages["injective network"] = layers(start)
    return stages | {"placed": curve(t)}


def main():
    torch.set_num_threads(1)
    target = lake()
    rows = {"circle": circle_stages(target)}
    rows |= {name: torch_stages(name, target) for name in ("injective", "pre-aux", "post-aux")}
    figure, grid = plt.subplots(4, 4, figsize=(9, 8), layout="constrained")
    for axes, (name, stages) in zip(grid, rows.items(), strict=True):
        axes[-1].plot(*target.T, color="0.8", linewidth=6)
        for ax, (label, points) in zip(axes, stages.items(), strict=True):
            ax.plot(*np.asarray(points).T, color="tab:blue")
            ax.plot(*np.asarray(points)[0], "o", color="tab:orange")
            ax.set(title=label, xticks=[], yticks=[], frame_on=False, aspect="equal")
            ax.set_adjustable("datalim")
        axes[0].set_ylabel(f'"{name}"', size="large", weight="bold")
    figure.savefig(Path(__file__).parents[1] / "images" / "networks.png", dpi=80)


if __name__ == "__main__":
    main()
