"""Colours for zones, and the attribute table from which GDAL and QGIS take them."""

import colorsys
import re
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path

import numpy as np
import pandas as pd

from nig_gis.core.errors import require_choice
from nig_gis.zones.faces.compass import POINTS
from nig_gis.zones.walls.model import Walls

# Text that XML 1.0 cannot carry, even escaped.
_UNWRITABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_INTEGER, _STRING = 0, 2
_GENERIC, _NAME, _VALUE, _RED, _GREEN, _BLUE = 0, 2, 5, 6, 7, 8
_HUES = dict(zip(POINTS, (0.60, 0.48, 0.33, 0.17, 0.09, 0.0, 0.88, 0.74), strict=True))
_HUES |= {"front": 0.07, "side": 0.58, "back": 0.30}


@dataclass(frozen=True)
class Legend:
    """What the labels of a raster stand for."""

    key: str  # "zone" or "wall"
    table: pd.DataFrame  # The columns that describe each.
    titles: Sequence[str]

    def colours(self, codes: np.ndarray) -> np.ndarray:
        """RGB bytes for each label, given the pairs that touch."""
        return _colours(self.table["side" if "side" in self.table else "label"].tolist(), codes)


def legend_of(walls: Walls, by: str) -> Legend:
    """The legend of a model's zones or walls; "auto" takes the walls of a coverage."""
    require_choice("by", by, ("auto", "zone", "wall"))
    columns = ["feature", "kind", "label"]
    if by == "zone" or (by == "auto" and not walls.is_coverage):
        return Legend("zone", walls.classes.table[columns], walls.classes.titles)
    columns += ["side", "street"] * (walls.streets is not None)
    return Legend("wall", walls.table[columns], walls.titles)


def touching(zone: np.ndarray) -> np.ndarray:
    """The pairs of zones that meet in a label raster, each as one 64-bit code."""
    codes = []
    for a, b in (zone[:, 1:], zone[:, :-1]), (zone[1:], zone[:-1]):
        differs = a != b
        codes.append(pd.unique(a[differs].astype(np.int64) << 32 | b[differs].view(np.uint32)))
    return np.concatenate(codes)


def _colours(labels: Sequence[str], codes: np.ndarray) -> np.ndarray:
    """Grey interiors and a hue per compass point or side, shaded to differ from neighbours."""
    codes = pd.unique(codes)
    a, b = codes >> 32, codes.astype(np.int32)
    kind = pd.factorize(np.asarray(labels))[0]
    clash = (np.minimum(a, b) >= 0) & (kind[a] == kind[b])
    earlier: list[list[int]] = [[] for _ in labels]
    for low, high in np.sort([a[clash], b[clash]], axis=0).T.tolist():
        earlier[high].append(low)
    shades: list[int] = []
    for neighbours in earlier:
        taken = {shades[zone] for zone in neighbours}
        shades.append(next(shade for shade in range(len(taken) + 1) if shade not in taken))
    palette = {key: _colour(*key) for key in set(zip(labels, shades, strict=True))}
    return np.array([palette[key] for key in zip(labels, shades, strict=True)], np.uint8)


def xml_safe(text: object) -> str:
    """The text with what XML, and so GDAL's metadata, cannot hold replaced."""
    return _UNWRITABLE.sub("\ufffd", str(text))


def write_attribute_table(raster: Path, legend: Legend, touches: np.ndarray) -> None:
    """Write GDAL's raster attribute table, with which QGIS opens a raster labelled and coloured."""
    table, colours = legend.table.astype(object).fillna(""), legend.colours(touches)
    fields = [
        (legend.key, _INTEGER, _VALUE, np.arange(len(table))),
        ("title", _STRING, _NAME, np.array(legend.titles, object)),
        *((name, _STRING, _GENERIC, values) for name, values in table.items()),
        ("red", _INTEGER, _RED, colours[:, 0]),
        ("green", _INTEGER, _GREEN, colours[:, 1]),
        ("blue", _INTEGER, _BLUE, colours[:, 2]),
    ]
    head = "".join(
        f'<FieldDefn index="{index}"><Name>{name}</Name><Type>{kind}</Type>'
        f"<Usage>{usage}</Usage></FieldDefn>\n"
        for index, (name, kind, usage, _) in enumerate(fields)
    )
    columns = [
        [escape(xml_safe(value)) for value in values.tolist()]
        if kind == _STRING
        else values.tolist()
        for _, kind, _, values in fields
    ]
    row = '<Row index="{0}">' + "".join(f"<F>{{{i}}}</F>" for i in range(len(fields))) + "</Row>\n"
    rows = "".join(row.format(*values) for values in zip(*columns, strict=True))
    band = (
        '<PAMRasterBand band="1"><GDALRasterAttributeTable tableType="thematic">\n'
        f"{head}{rows}</GDALRasterAttributeTable></PAMRasterBand>\n</PAMDataset>\n"
    )
    sidecar = raster.with_name(raster.name + ".aux.xml")
    # GDAL has put the CRS here already if GeoTIFF's own keys cannot express it.
    start = sidecar.read_text("utf-8") if sidecar.exists() else "<PAMDataset>\n"
    sidecar.write_text(start.replace("</PAMDataset>", "") + band, "utf-8")


def _colour(label: str, shade: int) -> list[int]:
    # Steps of the golden ratio keep any number of shades apart, the first few most.
    step = (0.5 + shade * 0.381966) % 1
    if label in _HUES:
        hue = _HUES[label] + 0.03 * ((shade * 0.754878 + 0.5) % 1 - 0.5)
        rgb = colorsys.hls_to_rgb(hue % 1, 0.48 + 0.38 * step, 0.62)
    else:
        rgb = colorsys.hls_to_rgb(shade * 0.754878 % 1, 0.18 + 0.34 * step, 0.06)
    return [round(255 * part) for part in rgb]
