"""The NAME.qml with which QGIS opens a probability raster on a ramp, and not as RGB."""

from collections.abc import Sequence
from pathlib import Path

Ramp = Sequence[tuple[float, str, int]]  # Rows of a share of the top value, a colour and its alpha.

VIRIDIS: Ramp = [
    (step / 4, colour, 255)
    for step, colour in enumerate(("#440154", "#3b528b", "#21918c", "#5ec962", "#fde725"))
]
# Clear where the probability is nil, so that the map shows.
HEAT: Ramp = [(0, "#ffffb2", 0), (0.15, "#fecc5c", 200), (0.6, "#f0602a", 255), (1, "#a50f26", 255)]

# QGIS drops the comment when it saves a style, which from then on is the user's.
_MARK = "<!-- nig-gis default style -->"
_STYLE = """<!DOCTYPE qgis>
{mark}
<qgis version="3.34.0" styleCategories="Symbology">
  <pipe>
    <rasterrenderer type="singlebandpseudocolor" band="1" opacity="1" alphaBand="-1"
        classificationMin="0" classificationMax="{top!r}">
      <rastershader>
        <colorrampshader colorRampType="INTERPOLATED" classificationMode="1" clip="0"
            minimumValue="0" maximumValue="{top!r}">
{items}        </colorrampshader>
      </rastershader>
    </rasterrenderer>
  </pipe>
</qgis>
"""
_SHADED_STYLE = """<!DOCTYPE qgis>
{mark}
<qgis version="3.34.0" styleCategories="Symbology">
  <pipe>
    <rasterrenderer type="paletted" band="2" opacity="0.75" alphaBand="3">
      <colorPalette>
{entries}      </colorPalette>
    </rasterrenderer>
  </pipe>
</qgis>
"""


def style_path(raster: Path) -> Path:
    return raster.with_suffix(".qml")


def write_style(raster: Path, ramp: Ramp = VIRIDIS, top: float = 1.0) -> None:
    """Show the raster's first band on a ramp from 0 to `top`."""
    items = "".join(
        f'          <item value="{share * top!r}" label="{share * top:.3g}"'
        f' color="{colour}" alpha="{alpha}"/>\n'
        for share, colour, alpha in ramp
    )
    style_path(raster).write_text(_STYLE.format(mark=_MARK, top=top, items=items), "utf-8")


def write_shaded_style(
    raster: Path, sides: Sequence[str], colours: Sequence[Sequence[int]]
) -> None:
    """Colour the raster by the side in its second band, as opaque as its third says."""
    entries = "".join(
        f'        <paletteEntry value="{code}" label="{side}" color="#{bytes(colour).hex()}"'
        f' alpha="{60 if side == "interior" else 255}"/>\n'
        for code, (side, colour) in enumerate(zip(sides, colours, strict=True))
    )
    style_path(raster).write_text(_SHADED_STYLE.format(mark=_MARK, entries=entries), "utf-8")


def is_default_style(path: Path) -> bool:
    """Whether this module wrote the file."""
    return path.is_file() and _MARK.encode() in path.read_bytes()
