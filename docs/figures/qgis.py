"""Screenshots for docs/qgis.md, from the real desktop: python -m docs.figures.qgis [FOLDER]."""

import sys
import tempfile
from pathlib import Path

from tests.plugin.launch import HOW_TO_GET_QGIS, ROOT, Qgis, find_qgis

SCENES = Path(__file__).with_name("qgis_scenes.py")


def main(folder: Path) -> None:
    prefix = find_qgis() or sys.exit(HOW_TO_GET_QGIS)
    with (
        tempfile.TemporaryDirectory() as home,
        Qgis(prefix, home).with_plugin_from_source().desktop() as desktop,
    ):
        for scene in ["preview", "smooth", "vectorize", "zones", "walls", "classify", "locate"]:
            desktop.call(SCENES, scene, folder / f"qgis-{scene}.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "docs" / "images")
