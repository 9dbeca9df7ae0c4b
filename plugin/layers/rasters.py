"""Putting the engine's rasters where the user wants them."""

from __future__ import annotations

import shutil
import uuid
from pathlib import Path

_ENGINES_STYLE = b"<!-- nig-gis default style -->"


def place(source: Path, target: Path) -> None:
    """Put a GeoTIFF and its side files in place of any earlier one, whole or not at all.

    They are copied, so that they get the access rights of the target's folder. A moved file would
    keep those of the temporary folder, which on Windows shut out everyone but its owner.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    hidden = target.with_name(f".nig-gis-{uuid.uuid4().hex[:8]}")
    endings = [ending for ending in ("", ".aux.xml") if Path(f"{source}{ending}").exists()]
    try:
        for ending in endings:
            shutil.copyfile(f"{source}{ending}", f"{hidden}{ending}")
        hidden.replace(target)
        for stale in (".aux.xml", ".ovr", ".vat.dbf"):
            Path(f"{target}{stale}").unlink(missing_ok=True)
        for ending in endings[1:]:
            Path(f"{hidden}{ending}").replace(f"{target}{ending}")
    finally:
        for ending in endings:
            Path(f"{hidden}{ending}").unlink(missing_ok=True)
    _place_style(source.with_suffix(".qml"), target.with_suffix(".qml"))


def _place_style(source: Path, target: Path) -> None:
    """Replace or remove a style that the engine wrote earlier, but never one of the user's."""
    if target.exists() and _ENGINES_STYLE not in target.read_bytes():
        return
    target.unlink(missing_ok=True)
    if source.exists():
        shutil.copyfile(source, target)
