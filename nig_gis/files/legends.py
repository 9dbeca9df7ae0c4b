"""What a raster says of its classes: their names and colours."""

import html
import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa
import rasterio
import rasterio.shutil

from nig_gis.files.sources import protect

Table = dict[str, list[Any]]

# What the columns of attribute tables are called.
_NAME_COLUMN = re.compile(r"name|class|label|cover|categor|descri")
_CHANNELS = (("red", "green", "blue"), ("r", "g", "b"))
_USAGES = {"2": "name", "5": "value", "6": "red", "7": "green", "8": "blue"}  # GDAL's numbers


@dataclass(frozen=True)
class Legend:
    """Each class's name and its colour as "#rrggbb", as far as they are known."""

    names: dict[int, str] = field(default_factory=dict)
    colours: dict[int, str] = field(default_factory=dict)

    def __or__(self, other: "Legend") -> "Legend":
        return Legend(self.names | other.names, self.colours | other.colours)

    def columns(self, classes: list[int]) -> dict[str, pa.Array]:
        known = {"name": self.names, "color": self.colours}
        return {
            column: pa.array([values.get(each) for each in classes], pa.string())
            for column, values in known.items()
            if values
        }


def legend_of(source: Any, band: int | None) -> Legend:
    """The legend of an open dataset's band or, for None, that of its bands as classes."""
    if band is None:
        return Legend({at: name for at, name in enumerate(source.descriptions, 1) if name})
    colours = {}
    if source.colorinterp[band - 1].name == "palette":
        colours = {value: _hex(colour) for value, colour in source.colormap(band).items()}
    described = _description(source, band)
    categories = re.findall(r"<Category(?: />|>(.*?)</Category>)", described, re.DOTALL)
    names = {value: html.unescape(name) for value, name in enumerate(categories) if name}
    table = _table_legend(_attribute_table(described) or _dbf_table(source.name))
    return flag_legend(source.tags(band)) | table | Legend(names, colours)


def flag_legend(attributes: Mapping[str, Any]) -> Legend:
    """The legend in the CF conventions' `flag_values` and `flag_meanings`."""
    values = attributes.get("flag_values", ())
    values = re.findall(r"-?\d+", values) if isinstance(values, str) else values
    names = str(attributes.get("flag_meanings", "")).split()
    return Legend(dict(zip(map(int, values), names, strict=False)) if names else {})


def _description(source: Any, band: int) -> str:
    """GDAL's XML for the band, which is the only way to its categories and its attribute table."""
    with (
        warnings.catch_warnings(action="ignore", category=rasterio.errors.NotGeoreferencedWarning),
        rasterio.MemoryFile(ext=".vrt") as file,
    ):
        if source.driver == "VRT" and not Path(source.name).is_file():
            return ""  # A warped view has no file, and GDAL cannot copy it.
        rasterio.shutil.copy(source, file.name, driver="VRT")
        text = file.read().decode(errors="replace")
    found = re.search(rf'<VRTRasterBand [^>]*band="{band}".*?</VRTRasterBand>', text, re.DOTALL)
    return found[0] if found else ""


def _attribute_table(described: str) -> Table:
    fields = re.findall(
        r"<FieldDefn.*?<Name>(.*?)<.*?<Type.*?>(\d).*?<Usage.*?>(\d+)", described, re.DOTALL
    )
    rows = [
        re.findall(r"<F(?: />|>(.*?)</F>)", row, re.DOTALL)
        for row in re.findall(r"<Row .*?</Row>", described, re.DOTALL)
    ]
    return {
        _USAGES.get(usage, name.lower()): [
            html.unescape(row[at]) if kind == "2" else float(row[at] or 0) for row in rows
        ]
        for at, (name, kind, usage) in enumerate(fields)
        if rows and kind in "012"
    }


def _dbf_table(name: str) -> Table:
    """The attribute table that ArcGIS keeps beside a raster."""
    if not (path := Path(f"{name}.vat.dbf")).is_file():
        return {}
    import pyogrio

    protect(path)
    try:
        columns = pyogrio.read_arrow(path)[1].to_pydict()
    except (pyogrio.errors.DataSourceError, UnicodeError):
        return {}
    return {name.lower(): values for name, values in columns.items() if values}


def _table_legend(table: Table) -> Legend:
    rows = len(next(iter(table.values()), ()))
    values = [int(value) for value in table.get("value", range(rows))]
    texts = [name for name, column in table.items() if any(isinstance(v, str) for v in column)]
    names, colours = {}, {}
    if texts:
        best = max(texts, key=lambda name: ("name" in name, bool(_NAME_COLUMN.search(name))))
        names = {value: name for value, name in zip(values, table[best], strict=True) if name}
    for channels in _CHANNELS:
        if all(
            name in table and name not in texts and None not in table[name] for name in channels
        ):
            triples = list(zip(*(table[name] for name in channels), strict=True))
            full = 255 if max(map(max, triples)) <= 1 else 1
            colours = {v: _hex([full * c for c in t]) for v, t in zip(values, triples, strict=True)}
    return Legend(names, colours)


def _hex(colour: Any) -> str:
    return "#" + "".join(f"{round(channel):02x}" for channel in colour[:3])
