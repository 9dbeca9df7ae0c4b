"""The groups of options that `nig-gis smooth` takes."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Fitting:
    """The options of `fit_curves`, and whether to add to its locks what a filter leaves out."""

    tolerance: str | None
    network: str
    preserve_area: bool
    keep_corners: bool
    lock: tuple[str, ...]
    lock_neighbours: bool
    along: tuple[str, ...]
    invalid: str
    min_area: str | None
    keep_rows: bool
    clean: str | None


@dataclass(frozen=True)
class Vectorizing:
    """The options of `vectorize`."""

    threshold: float | None = None
    nodata: tuple[float, ...] = ()
    connectivity: str = "4"


@dataclass(frozen=True)
class Writing:
    """What to write, besides the smoothed layer, and how."""

    deviation: str | None
    spacing: str | None
    precision: str | None
    format: str | None
    output_layer: str | None
    along_output: tuple[Path, ...]
    feature_report: Path | None
    save_curves: Path | None
    variants: int
    sigma: str | None
    correlation_length: str | None
    seed: int
