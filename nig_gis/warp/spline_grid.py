"""The cubic B-spline displacement on a dense patch of nodes: its evaluation and its adjoint.

A patch is a flat array of (x, y) coefficients, `width` nodes to a row. A point at (u, v), in
cells, reads the 4 × 4 nodes whose lowest is (floor(u), floor(v)), so node n is centred at n − 1.
The kernels take float32 or float64.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from nig_gis.core.kernels import kernel

Floats = NDArray[np.floating]

# With every coefficient component at most this many cells, x + displacement(x) is one-to-one
# (Choi and Lee, 2000).
INJECTIVE_BOUND = 0.48
_RUNS = 8  # of points that take turns in `spread`

_intrinsic: Any = intrinsic  # callers leave out the first argument, which its type does not say


@kernel
def stencils(cells: Floats, width: int, lowest: NDArray[np.int64], weights: Floats) -> None:
    """Fill `lowest` (n,) with each point's first node, and `weights` (n, 8) along x then y.

    `cells` is (n, 2), and must lie in [0, width − 3) by [0, rows − 3).
    """
    for point in range(len(cells)):
        lowest[point] = int(cells[point, 1]) * width + int(cells[point, 0])
        for axis in range(2):
            t = cells[point, axis] - int(cells[point, axis])
            s = 1 - t
            weights[point, 4 * axis] = s * s * s * (1 / 6)
            weights[point, 4 * axis + 1] = (0.5 * t - 1) * t * t + 2 / 3
            weights[point, 4 * axis + 2] = (0.5 * s - 1) * s * s + 2 / 3
            weights[point, 4 * axis + 3] = t * t * t * (1 / 6)


def slope_weights(cells: Floats, weights: Floats, axis: int) -> Floats:
    """Weights with which `evaluate` gives the displacement's derivative along `axis`."""
    t = cells[:, axis] % 1
    s = 1 - t
    slopes = weights.copy()
    columns = [-0.5 * s * s, (1.5 * t - 2) * t, (2 - 1.5 * s) * s, 0.5 * t * t]
    slopes[:, 4 * axis : 4 * axis + 4] = np.column_stack(columns)
    return slopes


@kernel
def evaluate(
    patch: Floats, width: int, lowest: NDArray[np.int64], weights: Floats, out: Floats
) -> None:
    """Write the displacement at each point to `out` (n, 2)."""
    for point in range(len(lowest)):
        out[point, 0], out[point, 1] = _gather(patch, 2 * lowest[point], 2 * width, weights, point)


@kernel
def spread(
    patch: Floats, width: int, lowest: NDArray[np.int64], weights: Floats, values: Floats
) -> None:
    """Add `values` (n, 2) to the nodes round each point: the adjoint of `evaluate`."""
    # Neighbours would wait for each other's writes, so several distant runs of them take turns.
    run = -(-len(lowest) // _RUNS)
    for first in range(run):
        for point in range(first, len(lowest), run):
            at = np.uint64(point)
            _scatter(patch, 2 * lowest[at], 2 * width, weights, point, values[at, 0], values[at, 1])


class _Stencil:
    """One point's four rows of nodes as vectors of eight numbers.

    Numba does not vectorise loops this short, and the scalar form is several times slower.
    """

    def __init__(self, context: Any, builder: Any, signature: Any, args: Any) -> None:
        self.builder = builder
        patch, first, stride, weights, point = args[:5]
        nodes = context.make_array(signature.args[0])(context, builder, patch).data
        table = context.make_array(signature.args[3])(context, builder, weights).data
        self.vector = ir.VectorType(context.get_value_type(signature.args[0].dtype), 8)
        own = builder.load(self._at(table, builder.mul(point, point.type(8))), align=4)
        self.across = self.pick(own, [0, 0, 1, 1, 2, 2, 3, 3])
        self.rows = [
            (
                self._at(nodes, builder.add(first, builder.mul(stride, stride.type(row)))),
                self.pick(own, [4 + row] * 8),
            )
            for row in range(4)
        ]

    def _at(self, data: Any, index: Any) -> Any:
        return self.builder.bitcast(self.builder.gep(data, [index]), self.vector.as_pointer())

    def pick(self, vector: Any, lanes: list[int]) -> Any:
        mask = ir.Constant(ir.VectorType(cgutils.int32_t, len(lanes)), lanes)
        return self.builder.shuffle_vector(vector, vector, mask)


@_intrinsic
def _gather(typing: Any, patch: Any, first: Any, stride: Any, weights: Any, point: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        stencil = _Stencil(context, builder, signature, args)
        a, b, c, d = (builder.fmul(builder.load(at, align=4), up) for at, up in stencil.rows)
        total = builder.fmul(builder.fadd(builder.fadd(a, b), builder.fadd(c, d)), stencil.across)
        total = builder.fadd(stencil.pick(total, [0, 1, 2, 3]), stencil.pick(total, [4, 5, 6, 7]))
        total = builder.fadd(stencil.pick(total, [0, 1]), stencil.pick(total, [2, 3]))
        pair = [builder.extract_element(total, cgutils.int32_t(lane)) for lane in (0, 1)]
        return context.make_tuple(builder, signature.return_type, pair)

    index = types.int64
    return types.UniTuple(patch.dtype, 2)(patch, index, index, weights, index), build


@_intrinsic
def _scatter(
    typing: Any, patch: Any, first: Any, stride: Any, weights: Any, point: Any, x: Any, y: Any
) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        stencil = _Stencil(context, builder, signature, args)
        pair = ir.Constant(stencil.vector, None)
        for lane in (0, 1):
            pair = builder.insert_element(pair, args[5 + lane], cgutils.int32_t(lane))
        row = builder.fmul(stencil.pick(pair, [0, 1] * 4), stencil.across)
        for at, up in stencil.rows:
            total = builder.fadd(builder.load(at, align=4), builder.fmul(row, up))
            builder.store(total, at, align=4)
        return context.get_dummy_value()

    index = types.int64
    return types.void(patch, index, index, weights, index, patch.dtype, patch.dtype), build
