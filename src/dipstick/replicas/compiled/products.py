"""Products of small float32 matrices, where BLAS would take about half as long again.

The sparse ones skip zeros, since dropout and rectifiers leave half of a CTGAN's hidden values at 0.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy import float32, uint64

from dipstick.replicas.compiled import kernel

HEIGHT, WIDTH = 4, 16
"""Of a dense product's tile, whose sums fill half of the vector registers of AVX2."""
PANEL = 64
"""The side of a square of a sparse product's right matrix. It fits the first cache, a row's sums
fit the vector registers, and one word says which of its rows are needed."""


def _tile(height: int, width: int) -> Any:
    """Makes `add(left, right, result, needed)`, which adds left @ right to a corner of `result`.

    `needed` has a bit for each row of `right` to take, or is None for all. The rows of `right` and
    `result` must be contiguous. No loop makes numba keep the sums in registers, so LLVM is told to.
    """
    vector, lane = ir.VectorType(ir.FloatType(), width), ir.IntType(32)
    zeros, first_lane = vector(None), ir.VectorType(lane, width)(None)

    def build(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        kinds, index = signature.args, context.get_value_type(types.intp)
        arrays = [context.make_array(kinds[i])(context, builder, values[i]) for i in range(3)]

        def address(i: int, row: ir.Value, column: ir.Value, of: ir.Type = vector) -> ir.Value:
            pointer = cgutils.get_item_pointer(context, builder, kinds[i], arrays[i], [row, column])
            return builder.bitcast(pointer, of.as_pointer())

        sums = [cgutils.alloca_once_value(builder, zeros) for _ in range(height)]
        dense, bits = kinds[3] == types.none, cgutils.alloca_once_value(builder, values[3])
        count = builder.extract_value(arrays[1].shape, 0) if dense else builder.ctpop(values[3])
        with cgutils.for_range(builder, count) as loop:
            inner = loop.index
            if not dense:
                inner = builder.cttz(word := builder.load(bits), cgutils.true_bit)
                builder.store(builder.and_(word, builder.sub(word, word.type(1))), bits)
            line = builder.load(address(1, inner, index(0)), align=4)
            for row, total in enumerate(sums):
                factor = builder.load(address(0, index(row), inner, of=vector.element))
                factors = builder.insert_element(zeros, factor, lane(0))
                factors = builder.shuffle_vector(factors, zeros, first_lane)
                term = builder.fmul(factors, line, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
        for row, total in enumerate(sums):
            before = builder.load(target := address(2, index(row), index(0)), align=4)
            builder.store(builder.fadd(builder.load(total), before), target, align=4)

    @intrinsic
    def add(_: Any, left: Any, right: Any, result: Any, needed: Any) -> Any:
        floats = left.dtype == right.dtype == result.dtype == types.float32
        return (types.void(left, right, result, needed), build) if floats else None

    return add


_add_tile, _add_row = _tile(HEIGHT, WIDTH), _tile(1, PANEL)


@kernel
def add_product(left: np.ndarray, right: np.ndarray, result: np.ndarray) -> None:
    """result += left @ right, where `result` is contiguous."""
    (rows, inners), columns, right = left.shape, right.shape[1], np.ascontiguousarray(right)
    tiled = 0 if columns % WIDTH else rows - rows % HEIGHT
    for row in range(0, tiled, HEIGHT):
        for column in range(0, columns, WIDTH):
            _add_tile(left[row:], right[:, column:], result[row:, column:], None)
    for rest in range(rows - tiled):
        totals = result[tiled + rest]
        for inner in range(inners):
            factor = left[tiled + rest, inner]
            for column in range(columns):
                totals[column] += factor * right[inner, column]


@kernel
def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    result = np.zeros((len(left), right.shape[1]), float32)
    add_product(left, right, result)
    return result


@kernel
def add_turned_product(left: np.ndarray, right: np.ndarray, result: np.ndarray) -> None:
    """result += left @ rightᵀ. Turning `right` pays only if `left` has many rows."""
    if len(left) >= WIDTH and not len(right) % WIDTH:
        add_product(left, turned(right), result)
        return
    for column in range(len(right)):
        for row in range(len(left)):
            total = float32(0)
            for inner in range(right.shape[1]):
                total += left[row, inner] * right[column, inner]
            result[row, column] += total


@kernel
def add_sparse_product(left: np.ndarray, right: np.ndarray, result: np.ndarray) -> None:
    """result += left @ right, skipping the zeros of `left`."""
    (rows, inners), columns = left.shape, right.shape[1]
    if columns % PANEL or len(right) != inners or result.shape != (rows, columns):
        raise ValueError("the shapes do not fit, or the columns do not fill whole panels")
    # A panel that starts on a cache line is read half as fast again.
    spare, needed = np.empty(PANEL * (PANEL + 1), float32), np.empty(rows, uint64)
    panel = spare[-np.int64(spare.ctypes.data) % 64 // 4 :][: PANEL**2].reshape(PANEL, PANEL)
    for inner in range(0, inners, PANEL):
        for row in range(rows):
            factors, word = left[row, inner : inner + PANEL], uint64(0)
            for i in range(len(factors)):
                word |= uint64(factors[i] != 0) << uint64(i)
            needed[row] = word
        for column in range(0, columns, PANEL):
            for i in range(min(PANEL, inners - inner)):
                source = right[inner + i, column:]
                for j in range(PANEL):
                    panel[i, j] = source[j]
            for row in range(rows):
                _add_row(left[row:, inner:], panel, result[row:, column:], needed[row])


@kernel
def sparse_product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    result = np.zeros((len(left), right.shape[1]), float32)
    add_sparse_product(left, right, result)
    return result


@kernel
def turn(matrix: np.ndarray, result: np.ndarray, offset: int) -> None:
    """Write the transpose into `result` from its column `offset` on, eight rows at a time."""
    rows, columns = matrix.shape
    for top in range(0, rows - 7, 8):
        for column in range(columns):
            for i in range(8):
                result[column, uint64(offset + top + i)] = matrix[uint64(top + i), column]
    for row in range(rows - rows % 8, rows):
        for column in range(columns):
            result[column, offset + row] = matrix[row, column]


@kernel
def turned(matrix: np.ndarray) -> np.ndarray:
    result = np.empty(matrix.shape[::-1], float32)
    turn(matrix, result, 0)
    return result
