"""What `nig-gis smooth` tells about its results."""

from pathlib import Path
from typing import Any

from nig_gis.core.distances import unit_name
from nig_gis.curves.result.figures import dropped_remark, remarks
from nig_gis.files.formats import note
from nig_gis.files.layer import Layer
from nig_gis.files.staging import write_whole

_MOST_REPAIRS_SHOWN = 10


def note_repairs(curves: Any, layer: Layer) -> None:
    """Name the rows that were invalid."""
    repairs = sorted(curves.repairs.items())
    for position, outcome in repairs[:_MOST_REPAIRS_SHOWN]:
        note(f"row {layer.labels[position]}: {outcome}")
    if (more := len(repairs) - _MOST_REPAIRS_SHOWN) > 0:
        note(f"{more:,} more rows were invalid: --feature-report and --report list them all.")


def figures(curves: Any, layer: Layer) -> dict[str, Any]:
    """An input's entry in the batch report."""
    return {
        "features": len(layer.geometries),
        "unit": "m" if curves.tolerance.on_ground else unit_name(layer.crs),
        "tolerance": float(curves.tolerance.value),
        "largest_shift": float(curves.largest_shift),
        "largest_area_change": float(curves.largest_area_change),
        "hairlines": curves._figures.hairlines,
        "unsmoothed": float(curves._figures.unsmoothed_share),
        "dropped": curves._inputs.dropped,
        "repairs": {str(layer.labels[row]): text for row, text in curves.repairs.items()},
    }


def overall(entries: list[dict[str, Any]]) -> str:
    """The figures of a whole batch, for its summary line."""
    if not entries:
        return ""
    tolerances, shifts = [], []
    for unit in sorted({entry["unit"] for entry in entries}):
        alike = [entry for entry in entries if entry["unit"] == unit]
        used = [entry["tolerance"] for entry in alike]
        tolerances.append(
            f"{' to '.join(dict.fromkeys(map(_short, (min(used), max(used)))))} {unit}"
        )
        shifts.append(f"{_short(max(entry['largest_shift'] for entry in alike))} {unit}")
    line = (
        f"{sum(entry['features'] for entry in entries):,} features, tolerance"
        f" {' and '.join(tolerances)}, largest shift {' and '.join(shifts)}, largest area change"
        f" {max(entry['largest_area_change'] for entry in entries):.3%}"
        f"{remarks(sum(entry['hairlines'] for entry in entries), 0.0)}"
        f"{dropped_remark(sum(entry['dropped'] for entry in entries))}"
    )
    if count := sum(entry["unsmoothed"] > 0 for entry in entries):
        line += f"; some boundary left unsmoothed in {count:,} file{'s' * (count > 1)}"
    return line


def _short(number: float) -> str:
    return f"{number:.0f}" if number >= 1e4 else f"{number:.4g}"


def write_feature_report(curves: Any, layer: Layer, path: Path, overwrite: bool) -> None:
    """Write `Curves.report` as CSV. It holds none of the layer's text, so no formula."""
    text = curves.report.set_axis(layer.labels).to_csv(index_label="row")
    write_whole(path, [text.encode()], overwrite=overwrite)
