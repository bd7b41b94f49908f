"""Matrix products in 16-bit integers, which AVX2 multiplies faster than floats, and which torch lacks.

Every row and column is scaled to a length just under 2^15, so no value and no sum can overflow.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from sociolect.compiled import intrinsic
from sociolect.encoder.kernels import dequantise, vectorised

# Ten of AVX2's sixteen registers hold a tile's sums.
TILE_ROWS, TILE_COLUMNS = 5, 16
_LANES = 8
_LENGTH = 32_700
_BLOCK_BYTES = 200_000  # Of the left matrix: what stays in the second-level cache.


def pack(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A linear layer's weights in the order in which `linear` reads them, and each output's step."""
    small, grid = np.empty(weight.shape, np.int16), np.empty((len(weight), 2), np.float32)
    quantise(weight, small, grid)
    pairs = small.view(np.int32).reshape(-1, TILE_COLUMNS, weight.shape[1] // 2)
    return np.ascontiguousarray(pairs.swapaxes(1, 2)), grid[:, 0]


@vectorised
def quantise(rows: np.ndarray, out: np.ndarray, grid: np.ndarray) -> None:
    """Write `rows` as out * grid[:, 0], with `out` in int16."""
    for i in range(len(rows)):
        squares = np.float32(1e-30)
        for j in range(rows.shape[1]):
            squares += rows[i, j] * rows[i, j]
        inverse = np.float32(_LENGTH) / np.sqrt(squares)
        grid[i, 0], grid[i, 1] = 1 / inverse, 0
        for j in range(rows.shape[1]):
            out[i, j] = np.int32(np.rint(rows[i, j] * inverse))


@vectorised
def linear(rows: np.ndarray, packed: np.ndarray, columns: np.ndarray, gelu: bool) -> np.ndarray:
    """A linear layer's output, from `pack`'s weights. `columns` is as `dequantise` takes it."""
    depth, width = packed.shape[1], columns.shape[1]
    block = max(_BLOCK_BYTES // (4 * depth * TILE_ROWS), 1) * TILE_ROWS
    pairs, grid = np.zeros((block, depth), np.int32), np.empty((block, 2), np.float32)
    products, out = np.empty((block, width), np.int32), np.empty((len(rows), width), np.float32)
    for first in range(0, len(rows), block):
        some = rows[first : first + block]
        quantise(some, pairs.view(np.int16), grid)
        for panel in range(len(packed)):
            for row in range(0, len(some), TILE_ROWS):
                right, into = panel * depth * TILE_COLUMNS, row * width + panel * TILE_COLUMNS
                _tile(pairs, row * depth, packed, right, products, into, width, depth)
        dequantise(products, grid, columns, gelu, out[first : first + block])
    return out


@intrinsic
def _tile(typing, a, a_at, b, b_at, c, c_at, width, depth):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
    """One tile of a product, from flat positions. `a` and `b` hold two int16 values in each int32."""
    index = types.intp
    signature = types.void(a, index, b, index, c, index, index, index)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        a, a_at, b, b_at, c, c_at, width, depth = (
            context.make_array(kind)(context, builder, value).data if kind != index else value
            for kind, value in zip(signature.args, arguments, strict=True)
        )
        wide, narrow = ir.VectorType(ir.IntType(32), _LANES), ir.VectorType(ir.IntType(16), 2 * _LANES)
        multiply_pairs = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(wide, [narrow, narrow]), "llvm.x86.avx2.pmadd.wd"
        )

        def moved(data: Any, at: Any, stride: Any, count: int) -> Any:
            return builder.gep(data, [builder.add(at, builder.mul(stride, stride.type(count)))])

        def part(data: Any, j: int, kind: Any) -> Any:
            return builder.bitcast(builder.gep(data, [depth.type(j)]), kind.as_pointer())

        columns = range(0, TILE_COLUMNS, _LANES)
        sums = [[cgutils.alloca_once_value(builder, wide(None)) for _ in columns] for _ in range(TILE_ROWS)]
        with cgutils.for_range(builder, depth) as loop:
            line = moved(b, b_at, loop.index, TILE_COLUMNS)
            rights = [builder.load(part(line, j, narrow), align=4) for j in columns]
            for i, totals in enumerate(sums):
                pair = builder.load(builder.gep(moved(a, a_at, depth, i), [loop.index]))
                left = builder.insert_element(wide(None), pair, depth.type(0))
                left = builder.bitcast(builder.shuffle_vector(left, left, wide(None)), narrow)
                for right, total in zip(rights, totals, strict=True):
                    product = builder.call(multiply_pairs, [left, right])
                    builder.store(builder.add(builder.load(total), product), total)
        for i, totals in enumerate(sums):
            for j, total in zip(columns, totals, strict=True):
                builder.store(builder.load(total), part(moved(c, c_at, width, i), j, wide), align=4)

    return signature, generate
