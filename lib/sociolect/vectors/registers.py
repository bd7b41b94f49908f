"""The inner loop of a sparse product, whose sums Numba would keep in memory and this keeps in registers."""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils

from sociolect.runtime.compiled import intrinsic, kernel

MOST_LANES = 64
"""How many float32 sums fit in the registers, with AVX2 too."""
_CACHE_LINE = 64


def lanes(count: int) -> tuple[int, ...]:
    """A number of columns that is known when a loop is compiled, since a tuple's length is part of its type."""
    return (0,) * count


@kernel
def aligned_zeros(n_rows: int, width: int) -> np.ndarray:
    """A float32 matrix that starts on a cache line."""
    room = np.zeros(n_rows * width + _CACHE_LINE, np.float32)
    first = (_CACHE_LINE - np.int64(room.ctypes.data) % _CACHE_LINE) // room.itemsize
    return room[first : first + n_rows * width].reshape(n_rows, width)


@intrinsic
def add_row_product(typing, indptr, indices, values, row, table, first, sums, columns):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN201
    """`sums[row] += sparse[row] @ table[:, first : first + len(columns)]`, where `columns` is from `lanes`.

    The sparse matrix and `sums` are float32, and `table` is float32 or int16. All arrays are contiguous.
    """
    signature = numba.void(indptr, indices, values, numba.intp, table, numba.intp, sums, columns)
    floats = ir.VectorType(ir.FloatType(), len(columns))

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        at, offset = arguments[3], arguments[5]
        starts, places, factors, rows, totals = (
            context.make_array(signature.args[k])(context, builder, arguments[k]) for k in (0, 1, 2, 4, 6)
        )

        def element(array: Any, position: Any) -> Any:
            return builder.load(builder.gep(array.data, [position]))

        def index(array: Any, position: Any) -> Any:
            return builder.sext(element(array, position), at.type)

        def vector_at(matrix: Any, row: Any, column: Any) -> Any:
            position = builder.add(builder.mul(row, builder.extract_value(matrix.shape, 1)), column)
            kind = ir.VectorType(matrix.data.type.pointee, len(columns))
            return builder.bitcast(builder.gep(matrix.data, [position]), kind.as_pointer())

        result = vector_at(totals, at, at.type(0))
        total = cgutils.alloca_once_value(builder, builder.load(result, align=1))
        start, end = index(starts, at), index(starts, builder.add(at, at.type(1)))
        with cgutils.for_range(builder, end, start=start) as loop:
            weights = builder.load(vector_at(rows, index(places, loop.index), offset), align=1)
            if table.dtype != numba.float32:
                weights = builder.sitofp(weights, floats)
            factor = builder.insert_element(floats(None), element(factors, loop.index), at.type(0))
            factor = builder.shuffle_vector(factor, factor, ir.VectorType(ir.IntType(32), len(columns))(None))
            products = builder.fmul(factor, weights, flags=["contract"])
            builder.store(builder.fadd(builder.load(total), products, flags=["contract"]), total)
        builder.store(builder.load(total), result, align=1)

    return signature, generate
