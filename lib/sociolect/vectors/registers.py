"""The inner loop of a sparse product, whose sums Numba would keep in memory and this keeps in registers."""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils

from sociolect.runtime.compiled import intrinsic, kernel

LANES = 64
"""How many float32 sums fit in the registers, with AVX2 too."""
_CACHE_LINE = 64


@kernel
def lane_table(n_rows: int) -> np.ndarray:
    """Zeros, `n_rows` x `LANES`, whose rows start on cache lines."""
    room = np.zeros((n_rows + 1) * LANES, np.float32)
    first = (_CACHE_LINE - np.int64(room.ctypes.data) % _CACHE_LINE) // room.itemsize
    return room[first : first + n_rows * LANES].reshape(n_rows, LANES)


@intrinsic
def add_row_product(typing, indptr, indices, values, row, table, sums):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN201
    """Add one row of a float32 sparse matrix, times `table`, to that row of `sums`. Both are `lane_table`s."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def address(number: int, position: Any) -> Any:
            array = context.make_array(signature.args[number])(context, builder, arguments[number])
            return builder.gep(array.data, [position])

        def index(number: int, position: Any) -> Any:
            value = builder.load(address(number, position))
            return context.cast(builder, value, signature.args[number].dtype, numba.intp)

        def lanes_of(number: int, position: Any) -> Any:
            return builder.bitcast(
                address(number, builder.mul(position, position.type(LANES))), lanes.as_pointer()
            )

        lanes, at = ir.VectorType(ir.FloatType(), LANES), arguments[3]
        first_lane = ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)
        total = cgutils.alloca_once_value(builder, builder.load(lanes_of(5, at), align=4))
        start, end = index(0, at), index(0, builder.add(at, at.type(1)))
        with cgutils.for_range(builder, end, start=start) as loop:
            value = builder.insert_element(lanes(None), builder.load(address(2, loop.index)), at.type(0))
            factors = builder.shuffle_vector(value, value, first_lane)
            products = builder.fmul(
                factors, builder.load(lanes_of(4, index(1, loop.index)), align=4), flags=["contract"]
            )
            builder.store(builder.fadd(builder.load(total), products, flags=["contract"]), total)
        builder.store(builder.load(total), lanes_of(5, at), align=4)

    return numba.void(indptr, indices, values, numba.intp, table, sums), generate
