"""Linear layers in integers: int8 on AVX-512 VNNI, int16 on AVX2. Each row is rounded on its own grid.

torch has no int16 product, and its int8 one packs the weights on every call and cannot scale rows apart.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from sociolect.encoder.inference.kernels import f32, gelu, vectorised
from sociolect.runtime.compiled import intrinsic

_LENGTH = 32_700  # Of an int16 row or column, so that no value and no sum can overflow.
_BLOCK_BYTES = 200_000  # Of the left matrix: what stays in the second-level cache.


class Tile(NamedTuple):
    """The part of a product whose sums stay in registers of `lanes` int32 values."""

    rows: int
    columns: int
    lanes: int


_TILES = {"int8": Tile(6, 64, 16), "int16": Tile(5, 16, 8)}


class Layer(NamedTuple):
    """What `linear` needs. Its input is first moved by `centre` and scaled by `smooth`."""

    centre: np.ndarray
    smooth: np.ndarray
    panels: np.ndarray
    """The weights of each tile's columns, in the order in which they are read."""
    steps: np.ndarray
    sums: np.ndarray
    bias: np.ndarray
    tile_rows: int


def pack(kind: str, weight: np.ndarray, bias: np.ndarray, centre: np.ndarray, smooth: np.ndarray) -> Layer:
    """Round a layer's weights to `kind`. The inputs' `centre` goes through the exact ones, into the bias."""
    tile, scaled = _TILES[kind], weight / smooth
    steps = np.abs(scaled).max(1) / 127 if kind == "int8" else np.linalg.norm(scaled, axis=1) / _LENGTH
    steps = steps.clip(1e-20)
    rounded = np.rint(scaled / steps[:, None]).astype(kind)
    in_lane = 4 // rounded.itemsize
    padded = np.pad(rounded, [(0, -len(weight) % tile.columns), (0, -len(centre) % in_lane)])
    panels = padded.reshape(len(padded) // tile.columns, tile.columns, -1, in_lane).swapaxes(1, 2)
    sums = rounded.sum(1, dtype=f32) * steps
    return Layer(centre, smooth, _aligned(panels), steps, sums, bias + weight @ centre, tile.rows)


def _aligned(array: np.ndarray) -> np.ndarray:
    """A copy that starts on a cache line, so that no register's load takes two."""
    room = np.empty(array.nbytes + 64, np.uint8)
    copy = np.ndarray(array.shape, array.dtype, room, -room.ctypes.data % 64)
    copy[:] = array
    return copy


@vectorised
def linear(rows: np.ndarray, layer: Layer, with_gelu: bool) -> np.ndarray:
    """The layer's output for `rows`."""
    panels, tall = layer.panels, layer.tile_rows
    _, depth, wide, in_lane = panels.shape
    block = max(_BLOCK_BYTES // (4 * depth * tall), 1) * tall
    small, grid = np.zeros((block, depth * in_lane), panels.dtype), np.empty((block, 2), f32)
    products, out = np.empty((tall, wide), np.int32), np.empty((len(rows), len(layer.bias)), f32)
    for first in range(0, len(rows), block):
        count = min(block, len(rows) - first)
        _quantise(rows[first : first + count], layer, small, grid)
        for panel in range(len(panels)):
            for row in range(0, count, tall):
                _multiply(small[row:], panels[panel], products, depth)
                into = out[first + row : first + min(row + tall, count)]
                _dequantise(products, grid[row:], layer, panel * wide, with_gelu, into)
    return out


@vectorised
def _quantise(rows: np.ndarray, layer: Layer, out: np.ndarray, grid: np.ndarray) -> None:
    """Write (rows - centre) * smooth as out * grid[:, 0] + grid[:, 1]. Bytes are read as unsigned."""
    row, centre, smooth = np.empty(rows.shape[1], f32), layer.centre, layer.smooth
    for i in range(len(rows)):
        for j in range(len(row)):
            row[j] = (rows[i, j] - centre[j]) * smooth[j]
        step, zero = _byte_grid(row) if out.itemsize == 1 else _int16_grid(row)
        grid[i, 0], grid[i, 1] = step, zero
        inverse = f32(1) / step
        for j in range(len(row)):
            out[i, j] = np.int32(np.rint((row[j] - zero) * inverse))


@vectorised
def _byte_grid(row: np.ndarray) -> tuple[np.float32, np.float32]:
    # LLVM vectorises the maximum of integers, which order a float's bits, but not that of floats.
    bits, high, low = row.view(np.int32), np.int32(0), np.uint32(0x80000000)
    for j in range(len(bits)):
        high, low = max(high, bits[j]), max(low, np.uint32(bits[j]))
    top, bottom = np.int32(high).view(f32), np.uint32(low).view(f32)
    return max((top - bottom) / f32(255), f32(1e-20)), bottom


@vectorised
def _int16_grid(row: np.ndarray) -> tuple[np.float32, np.float32]:
    squares = f32(1e-30)
    for j in range(len(row)):
        squares += row[j] * row[j]
    return np.sqrt(squares) / f32(_LENGTH), f32(0)


@vectorised
def _dequantise(
    products: np.ndarray, grid: np.ndarray, layer: Layer, first: int, with_gelu: bool, out: np.ndarray
) -> None:
    """Turn a tile's `products` into the outputs from column `first` on."""
    steps, sums, bias = layer.steps, layer.sums, layer.bias
    for i in range(len(out)):
        step, zero = grid[i, 0], grid[i, 1]
        for j in range(min(products.shape[1], len(bias) - first)):
            at = np.uint64(first + j)
            value = f32(products[i, j]) * step * steps[at] + zero * sums[at] + bias[at]
            out[i, at] = gelu(value) if with_gelu else value


@intrinsic
def _multiply(typing, left, panel, products, depth):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
    """Fill a tile of `products` from the first rows of `left`, which are `depth` lanes long."""
    tile = _TILES[panel.dtype.name]
    lane = ir.IntType(32)
    register = ir.VectorType(lane, tile.lanes)

    def add_products(builder: Any, total: Any, inputs: Any, weights: Any) -> Any:
        if panel.dtype == types.int8:
            return _call(builder, "llvm.x86.avx512.vpdpbusd.512", register, [total, inputs, weights])
        pairs = [builder.bitcast(x, ir.VectorType(ir.IntType(16), 2 * tile.lanes)) for x in (inputs, weights)]
        return builder.add(total, _call(builder, "llvm.x86.avx2.pmadd.wd", register, pairs))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        left, panel, products = (
            builder.bitcast(context.make_array(kind)(context, builder, value).data, unit.as_pointer())
            for kind, value, unit in zip(signature.args, arguments, (lane, register, register), strict=False)
        )
        depth, across = arguments[3], tile.columns // tile.lanes
        number = depth.type

        def at(data: Any, row: Any, stride: Any, column: Any) -> Any:
            return builder.gep(data, [builder.add(builder.mul(row, stride), column)])

        sums = [cgutils.alloca_once_value(builder, register(None)) for _ in range(tile.rows * across)]
        with cgutils.for_range(builder, depth) as loop:
            weights = [
                builder.load(at(panel, loop.index, number(across), number(j)), align=4) for j in range(across)
            ]
            for i in range(tile.rows):
                inputs = builder.load(at(left, number(i), depth, loop.index))
                inputs = builder.insert_element(register(None), inputs, number(0))
                inputs = builder.shuffle_vector(inputs, inputs, register(None))
                for total, part in zip(sums[i * across :], weights, strict=False):
                    builder.store(add_products(builder, builder.load(total), inputs, part), total)
        for k, total in enumerate(sums):
            builder.store(builder.load(total), builder.gep(products, [number(k)]), align=4)

    return types.void(left, panel, products, types.intp), generate


def _call(builder: Any, name: str, result: Any, arguments: list[Any]) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)
