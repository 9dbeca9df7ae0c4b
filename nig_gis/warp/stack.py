"""The stack of warp layers that all of a layer's curves go through."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nig_gis.core.arrays import Points, norm
from nig_gis.core.caching import cached_property
from nig_gis.core.kernels import kernel
from nig_gis.core.neighbours import hashed
from nig_gis.warp.layer import WarpLayer, node_places, through


@dataclass(frozen=True)
class Stack:
    broad: tuple[WarpLayer, ...]  # these follow every curve
    local: tuple[WarpLayer, ...]  # and these, which come after, only the awkward places

    def move(self, points: Points) -> None:
        """Send the points through every layer, in place."""
        through(self.broad, points)
        self.move_locally(points)

    def move_locally(self, points: Points) -> None:
        index, near = None, points
        for count, layer in enumerate(self.local, 1):
            # A point that no remaining layer touches stays where it is, and so stays untouched.
            touched = _lookup(self._last_layer, near, count).nonzero()[0]
            if index is not None:
                points[index] = near
            index, near = touched if index is None else index[touched], near[touched]
            if not len(index):
                return
            layer.move(near)
        if index is not None:
            points[index] = near

    @cached_property
    def _last_layer(self) -> NDArray[np.uint8]:
        """A hash table from unit squares to the last local layer that touches them, from 1."""
        table = np.zeros(
            1 << sum(len(layer.nodes) for layer in self.local).bit_length() + 1, np.uint8
        )
        for count, layer in enumerate(self.local, 1):
            places = node_places(
                layer.tiles, layer.bounds, layer.nodes, layer.origin, layer.spacing
            )
            _enter(table, places, 2.01 * layer.spacing, count)
        return table


@kernel
def _enter(table: NDArray[np.uint8], places: Points, reach: float, count: int) -> None:
    for at in range(len(places)):
        place = places[at]
        if (
            0 < at < len(places) - 1
            and at & 1
            and norm(places[at + 1] - places[at - 1]) < 1.01 * reach
        ):
            continue  # its neighbours in the row cover it
        for column in range(
            int(np.floor(place.real - reach)), int(np.floor(place.real + reach)) + 1
        ):
            for row in range(
                int(np.floor(place.imag - reach)), int(np.floor(place.imag + reach)) + 1
            ):
                table[hashed(column, row, 40) & (len(table) - 1)] = count


@kernel
def _lookup(table: NDArray[np.uint8], points: Points, count: int) -> NDArray[np.bool_]:
    touched = np.empty(len(points), np.bool_)
    for at in range(len(points)):
        column, row = int(np.floor(points[at].real)), int(np.floor(points[at].imag))
        touched[at] = table[hashed(column, row, 40) & (len(table) - 1)] >= count
    return touched
