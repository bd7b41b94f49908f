"""The inner loops of sparse products, which keep a row's sums in registers where Numba would use memory.

Both work on a strip of `width` columns from `first` on, as a few vectors of one size. The last vector may overlap
the one before, which does no harm: they are loaded before either is stored, and so store the same values.
The sparse matrix and `dense` are float32, and all arrays are contiguous.
"""

from dataclasses import dataclass
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils

from sociolect.runtime.compiled import intrinsic

WIDEST_STRIP = 64
"""How many float32 sums fit in the registers, with AVX2 too."""
Registers = tuple[tuple[int, ...], ...]


def registers_for(width: int) -> Registers:
    """The vectors that cover a strip. A tuple's length is part of its type, so the compiler knows them."""
    size = next(size for size in (16, 8, 4, 1) if size <= width)
    return ((0,) * size,) * -(-width // size)


@intrinsic
def gather_row(typing, sparse, row, table, dense, first, width, registers):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN201
    """`dense[row] += sparse[row] @ table` within a strip. `sparse` is its three arrays; `table` may be int16."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        code = _Code(context, builder, signature, arguments)
        results = code.dense_vectors()
        totals = [cgutils.alloca_once_value(builder, builder.load(each, align=1)) for each in results]
        with code.entries() as entry:
            for total, weights in zip(totals, code.table_vectors(entry.index), strict=True):
                loaded = builder.load(weights, align=1)
                builder.store(code.add_product(builder.load(total), entry.index, loaded), total)
        for total, result in zip(totals, results, strict=True):
            builder.store(builder.load(total), result, align=1)

    return numba.void(sparse, numba.intp, table, dense, numba.intp, numba.intp, registers), generate


@intrinsic
def scatter_row(typing, sparse, row, table, dense, first, width, registers):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN201
    """`table += outer(sparse[row], dense[row])` within a strip."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        code = _Code(context, builder, signature, arguments)
        factors = [builder.load(each, align=1) for each in code.dense_vectors()]
        with code.entries() as entry:
            targets = code.table_vectors(entry.index)
            totals = [builder.load(each, align=1) for each in targets]
            for total, factor, target in zip(totals, factors, targets, strict=True):
                builder.store(code.add_product(total, entry.index, factor), target, align=1)

    return numba.void(sparse, numba.intp, table, dense, numba.intp, numba.intp, registers), generate


@dataclass
class _Code:
    """Writes the LLVM instructions that both loops need."""

    context: Any
    builder: Any
    signature: Any
    arguments: Any

    def __post_init__(self) -> None:
        sparse, self.row, table, dense, first, width, _ = self.arguments
        sparse_types, _, table_type, dense_type, _, _, registers = self.signature.args
        values = [*cgutils.unpack_tuple(self.builder, sparse), table, dense]
        self.indptr, self.indices, self.values, self.table, self.dense = (
            self.context.make_array(kind)(self.context, self.builder, value)
            for kind, value in zip([*sparse_types, table_type, dense_type], values, strict=True)
        )
        self.size = len(registers[0])
        last = self.builder.sub(width, width.type(self.size))
        offsets = [*(width.type(k * self.size) for k in range(len(registers) - 1)), last]
        self.columns = [self.builder.add(first, offset) for offset in offsets]

    def entries(self) -> Any:
        """A loop over the positions of the row's entries."""
        end = self._index(self.indptr, self.builder.add(self.row, self.row.type(1)))
        return cgutils.for_range(self.builder, end, start=self._index(self.indptr, self.row))

    def dense_vectors(self) -> list[Any]:
        return self._vectors(self.dense, self.row)

    def table_vectors(self, entry: Any) -> list[Any]:
        return self._vectors(self.table, self._index(self.indices, entry))

    def add_product(self, total: Any, entry: Any, vector: Any) -> Any:
        """`total` plus the entry's value times `vector`."""
        builder = self.builder
        if vector.type != total.type:
            vector = builder.sitofp(vector, total.type)
        value = builder.load(builder.gep(self.values.data, [entry]))
        value = builder.insert_element(total.type(None), value, entry.type(0))
        in_all_lanes = builder.shuffle_vector(value, value, ir.VectorType(ir.IntType(32), self.size)(None))
        return builder.fadd(total, builder.fmul(in_all_lanes, vector, flags=["contract"]), flags=["contract"])

    def _index(self, array: Any, position: Any) -> Any:
        return self.builder.sext(self.builder.load(self.builder.gep(array.data, [position])), position.type)

    def _vectors(self, matrix: Any, row: Any) -> list[Any]:
        """Pointers to the strip's vectors in one row of a matrix."""
        builder, kind = self.builder, ir.VectorType(matrix.data.type.pointee, self.size).as_pointer()
        start = builder.gep(matrix.data, [builder.mul(row, builder.extract_value(matrix.shape, 1))])
        return [builder.bitcast(builder.gep(start, [column]), kind) for column in self.columns]
