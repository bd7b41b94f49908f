"""The loops between the encoder's matrix products, for a CPU. No row's result depends on its neighbours."""

from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from sociolect.runtime.compiled import intrinsic, kernel

f32 = np.float32

TILE_ROWS, TILE_COLUMNS = 4, 32
# Abramowitz and Stegun's formula 7.1.28 for erf(x / sqrt 2), highest power first. Its error is under 3e-7.
_ERF = tuple(f32(c) for c in (5.383e-6, 4.88906e-5, 3.80036e-5, 3.2776263e-3, 2.11410061e-2, 4.9867347e-2))


# Sums can use vector instructions only if they may be reordered.
vectorised = partial(kernel, fastmath=True)


@vectorised
def add_and_normalise(
    states: np.ndarray, update: np.ndarray, weight: np.ndarray, bias: np.ndarray, epsilon: float
) -> None:
    """Replace `states` by LayerNorm(states + update)."""
    width = states.shape[1]
    for i in range(len(states)):
        total = squares = f32(0)
        for j in range(width):
            states[i, j] += update[i, j]
            total += states[i, j]
        mean = total / f32(width)
        for j in range(width):
            squares += (states[i, j] - mean) * (states[i, j] - mean)
        scale = f32(1 / np.sqrt(squares / width + epsilon))
        for j in range(width):
            states[i, j] = (states[i, j] - mean) * scale * weight[j] + bias[j]


@vectorised
def mean_embedding(
    ids: np.ndarray, starts: np.ndarray, words: np.ndarray, positions: np.ndarray, epsilon: float
) -> np.ndarray:
    """For each post, the mean over its tokens of word + position, standardised as LayerNorm does."""
    width = words.shape[1]
    means, state = np.zeros((len(starts) - 1, width), f32), np.empty(width, f32)
    for post in range(len(means)):
        length = starts[post + 1] - starts[post]
        for place in range(length):
            word = ids[starts[post] + place]
            total = squares = f32(0)
            for j in range(width):
                state[j] = words[word, j] + positions[place, j]
                total += state[j]
            centre = total / f32(width)
            for j in range(width):
                squares += (state[j] - centre) * (state[j] - centre)
            scale = f32(1 / (np.sqrt(squares / width + epsilon) * length))
            for j in range(width):
                means[post, j] += (state[j] - centre) * scale
    return means


@vectorised
def attend(
    queries: np.ndarray,
    keys: np.ndarray,
    values: np.ndarray,
    starts: np.ndarray,
    heads: int,
    only_cls: bool,
    out: np.ndarray,
) -> None:
    """Attention within each post. With `only_cls`, `queries` and `out` have one row a post.

    A head's size must be a multiple of TILE_COLUMNS.
    """
    width, lanes = keys.shape[1], TILE_COLUMNS
    size = width // heads
    scale = f32(1 / np.sqrt(size))
    # Queries lie along the columns, so the softmax over keys needs no sums across a vector's lanes.
    asking = np.zeros((size, lanes), np.float32)
    scores = np.empty((np.diff(starts).max(), lanes), np.float32)
    running = np.empty(lanes, np.float32)
    for post in range(len(starts) - 1):
        start, length = starts[post], starts[post + 1] - starts[post]
        first, last = (post, post + 1) if only_cls else (start, start + length)
        for head in range(0, width, size):
            for block in range(first, last, lanes):
                count = min(lanes, last - block)
                for i in range(count):
                    query = queries[block + i, head : head + size]
                    for d in range(size):
                        asking[d, i] = query[d] * scale
                for j in range(0, length, TILE_ROWS):
                    key, into = (start + j) * width + head, j * lanes
                    _tile(keys, key, width, 1, asking, 0, lanes, scores, into, lanes, length - j, size)
                _softmax_columns(scores, length, running)
                for i in range(0, count, TILE_ROWS):
                    for d in range(head, head + size, lanes):
                        value, into = start * width + d, (block + i) * width + d
                        _tile(scores, i, 1, lanes, values, value, width, out, into, width, count - i, length)


@vectorised
def _softmax_columns(scores: np.ndarray, length: int, running: np.ndarray) -> None:
    width = len(running)
    running[:] = scores[0]
    for j in range(1, length):
        for i in range(width):
            running[i] = scores[j, i] if scores[j, i] > running[i] else running[i]
    for j in range(length):
        for i in range(width):
            scores[j, i] = _exp(scores[j, i] - running[i])
    running[:] = 0
    for j in range(length):
        for i in range(width):
            running[i] += scores[j, i]
    for j in range(length):
        for i in range(width):
            scores[j, i] /= running[i]


@vectorised
def _exp(x: np.float32) -> np.float32:
    """For x <= 0, as the 32nd power of a series: the C library's exp would be called a value at a time."""
    x = (x if x > f32(-30) else f32(-30)) * f32(1 / 32)
    y = f32(1) + x * (f32(1) + x * (f32(1 / 2) + x * (f32(1 / 6) + x * (f32(1 / 24) + x * f32(1 / 120)))))
    for _ in range(5):
        y *= y
    return y


@vectorised
def gelu(x: np.float32) -> np.float32:
    size = abs(x) if abs(x) < f32(8) else f32(8)
    a, b, c, d, e, f = _ERF
    y = f32(1) + size * (f + size * (e + size * (d + size * (c + size * (b + size * a)))))
    for _ in range(4):
        y *= y
    return (x if x > f32(0) else f32(0)) - size * f32(0.5) / y


@intrinsic
def _tile(typing, a, a_at, a_row, a_step, b, b_at, b_step, c, c_at, c_row, rows, depth):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
    """One tile of a matrix product, in LLVM's vector types since Numba cannot keep its sums in registers.

    In flat positions, for i < min(rows, TILE_ROWS) and j < TILE_COLUMNS, summing over k < depth:
    c[c_at + i * c_row + j] = a[a_at + i * a_row + k * a_step] * b[b_at + k * b_step + j]
    """
    index = types.intp
    signature = types.void(a, index, index, index, b, index, index, c, index, index, index, index)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        a, a_at, a_row, a_step, b, b_at, b_step, c, c_at, c_row, rows, depth = (
            context.make_array(kind)(context, builder, value).data if kind != index else value
            for kind, value in zip(signature.args, arguments, strict=True)
        )
        vector = ir.VectorType(ir.FloatType(), TILE_COLUMNS)
        lanes = ir.VectorType(ir.IntType(32), TILE_COLUMNS)(None)

        def moved(data: Any, at: Any, count: Any, stride: Any) -> Any:
            return builder.gep(data, [builder.add(at, builder.mul(count, stride))])

        # Past the last row, the first is computed and stored again, so nothing is touched out of bounds.
        numbers = [rows.type(i) for i in range(TILE_ROWS)]
        numbers = [builder.select(builder.icmp_signed("<", i, rows), i, numbers[0]) for i in numbers]
        sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in numbers]
        with cgutils.for_range(builder, depth) as loop:
            right = builder.load(
                builder.bitcast(moved(b, b_at, loop.index, b_step), vector.as_pointer()), align=4
            )
            for i, total in zip(numbers, sums, strict=True):
                left = builder.load(moved(moved(a, a_at, i, a_row), numbers[0], loop.index, a_step))
                left = builder.shuffle_vector(
                    builder.insert_element(vector(None), left, numbers[0]), right, lanes
                )
                product = builder.fmul(left, right, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        for i, total in zip(numbers, sums, strict=True):
            builder.store(
                builder.load(total), builder.bitcast(moved(c, c_at, i, c_row), vector.as_pointer()), align=4
            )

    return signature, generate
