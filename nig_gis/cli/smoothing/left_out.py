"""What keeps the rows that `--filter` takes fitting the rest of their layer."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nig_gis.files.formats import note
from nig_gis.files.layer import Layer
from nig_gis.files.neighbours import Geometries, among, surroundings


@dataclass(frozen=True)
class LeftOut:
    near: Geometries  # the other rows that a curve might reach
    taken_rim: Geometries  # these two include the rows along the map's frame, if that is sought
    other_rim: Geometries

    @classmethod
    def of(cls, layer: Layer, *, is_traced: bool) -> "LeftOut | None":
        """A traced layer knows its raster's frame."""
        if (others := layer.neighbours) is None:
            return None
        near = among(others, surroundings(layer.geometries))
        return cls(near, layer.geometries, others[:0] if is_traced else others)

    def locks(self, crs: Any) -> list[Layer]:
        from nig_gis.cli.smoothing.shared_frame import edges_on_frame

        if len(self.near):
            note(
                "Borders with the rows that --filter leaves out stay put:"
                " --no-lock-neighbours frees them."
            )
        shapes = np.append(self.near, edges_on_frame(self.taken_rim, self.other_rim, crs))
        return [Layer(shapes, crs, None, range(len(shapes)))] if len(shapes) else []
