"""Products of small matrices, spelled in LLVM's vectors.

At 64 × 64, OpenBLAS takes over half as long again as the dense ones do. The sparse ones skip zeros,
since dropout and rectifiers leave half of a CTGAN's hidden values at 0.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy import float32, uint64

from dipstick.replicas.compiled import kernel

TILE_OUTPUTS, TILE_ROWS = 4, 16
"""A tile's sums fill half of the vector registers of AVX2."""
PANEL = 64
"""The side of a square of the right matrix. It fits the first cache, a row's sums fit the vector
registers, and one word says which of its rows are needed."""
SQUARE, CACHE_LINE = 8, 16


def _address_in(context: Any, builder: Any, kind: Any, array: Any, index: Any, of: ir.Type) -> Any:
    parts = context.make_array(kind)(context, builder, array)
    pointer = cgutils.get_item_pointer(context, builder, kind, parts, index)
    return builder.bitcast(pointer, of.as_pointer())


def _lanes(numbers: list[int]) -> ir.Constant:
    return ir.Constant(ir.VectorType(ir.IntType(32), len(numbers)), numbers)


def _add_multiple(builder: ir.IRBuilder, total: ir.Value, factor: ir.Value, row: ir.Value) -> None:
    """Add a number times a vector to the vector at the address `total`."""
    zero, fast = ir.Constant(row.type, None), ["contract"]
    lane = builder.insert_element(zero, factor, ir.IntType(32)(0))
    everywhere = builder.shuffle_vector(lane, zero, _lanes([0] * row.type.count))
    term = builder.fmul(everywhere, row, flags=fast)
    builder.store(builder.fadd(builder.load(total), term, flags=fast), total)


@intrinsic
def _tile(_: Any, weight: Any, batch: Any, result: Any, output: Any, row: Any) -> Any:
    """Write the tile of weight @ batch that starts at (output, row).

    It is spelled in LLVM's vectors, since no loop makes numba keep the sums in registers.
    """
    if not (batch.layout == result.layout == "C" and weight.dtype == batch.dtype == types.float32):
        return None

    def build(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        vector = ir.VectorType(ir.FloatType(), TILE_ROWS)
        kinds, (first, start) = signature.args, values[3:]
        shape = context.make_array(kinds[1])(context, builder, values[1]).shape
        outputs = [builder.add(first, first.type(i)) for i in range(TILE_OUTPUTS)]

        def address(array: int, *index: ir.Value, of: ir.Type = vector) -> ir.Value:
            return _address_in(context, builder, kinds[array], values[array], index, of)

        zero = ir.Constant(vector, None)
        sums = [cgutils.alloca_once_value(builder, zero) for _ in outputs]
        with cgutils.for_range(builder, builder.extract_value(shape, 0)) as loop:
            inputs = builder.load(address(1, loop.index, start), align=4)
            for output, total in zip(outputs, sums, strict=True):
                factor = builder.load(address(0, output, loop.index, of=ir.FloatType()))
                _add_multiple(builder, total, factor, inputs)
        for output, total in zip(outputs, sums, strict=True):
            builder.store(builder.load(total), address(2, output, start), align=4)

    return types.void(weight, batch, result, types.intp, types.intp), build


@kernel
def _multiply(weight: np.ndarray, batch: np.ndarray, result: np.ndarray) -> None:
    (outputs, inputs), rows = weight.shape, batch.shape[1]
    tiled = 0 if rows % TILE_ROWS else outputs - outputs % TILE_OUTPUTS
    for output in range(0, tiled, TILE_OUTPUTS):
        for row in range(0, rows, TILE_ROWS):
            _tile(weight, batch, result, output, row)  # type: ignore[call-arg]
    for rest in range(outputs - tiled):
        totals = result[tiled + rest]
        totals.fill(0)
        for feature in range(inputs):
            factor = weight[tiled + rest, feature]
            for row in range(rows):
                totals[row] += factor * batch[feature, row]


@kernel
def product(weight: np.ndarray, batch: np.ndarray) -> np.ndarray:
    result = np.empty((len(weight), batch.shape[1]), float32)
    _multiply(weight, batch, result)
    return result


@kernel
def weight_gradient(delta: np.ndarray, batch: np.ndarray, gradient: np.ndarray) -> None:
    """Write delta @ batchᵀ into `gradient`."""
    features, rows = batch.shape
    if len(delta) >= TILE_ROWS and not features % TILE_ROWS:
        turned = np.empty((rows, features), float32)
        for row in range(rows):
            for feature in range(features):
                turned[row, feature] = batch[feature, row]
        _multiply(delta, turned, gradient)
        return
    for output in range(len(delta)):
        for feature in range(features):
            total = float32(0)
            for row in range(rows):
                total += delta[output, row] * batch[feature, row]
            gradient[output, feature] = total


def _contiguous_floats(*arrays: Any) -> bool:
    return all(array.layout == "C" and array.dtype == types.float32 for array in arrays)


def _prefetch(builder: ir.IRBuilder, start: ir.Value) -> None:
    """Ask for a panel's width of numbers, to be read soon. An address out of bounds is harmless."""
    pointer, number = ir.FloatType().as_pointer(), ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
    prefetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    for offset in range(0, PANEL, CACHE_LINE):
        builder.call(prefetch, [builder.gep(start, [number(offset)]), *map(number, (0, 3, 1))])


@intrinsic
def _add_row(_: Any, left: Any, panel: Any, result: Any, needed: Any, place: Any) -> Any:
    """Add to result[row, column:] the panel's `needed` rows, each times its left[row, inner:]."""
    if not _contiguous_floats(left, panel, result):
        return None

    def build(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        vector = ir.VectorType(ir.FloatType(), PANEL)
        row, inner, column = cgutils.unpack_tuple(builder, values[4])

        def address(array: int, *index: ir.Value, of: ir.Type = vector) -> ir.Value:
            return _address_in(context, builder, signature.args[array], values[array], index, of)

        zero = ir.Constant(vector, None)
        total, bits = (cgutils.alloca_once_value(builder, start) for start in (zero, values[3]))
        factors, sums = address(0, row, inner, of=ir.FloatType()), address(2, row, column)
        rows = address(1, row.type(0), row.type(0))
        later = builder.add(row, row.type(2))
        _prefetch(builder, address(0, later, inner, of=ir.FloatType()))
        _prefetch(builder, address(2, later, column, of=ir.FloatType()))
        with cgutils.for_range(builder, builder.ctpop(values[3])):
            word = builder.load(bits)
            lowest = builder.cttz(word, cgutils.true_bit)
            builder.store(builder.and_(word, builder.sub(word, word.type(1))), bits)
            factor = builder.load(builder.gep(factors, [lowest]))
            line = builder.load(builder.gep(rows, [lowest]), align=4)
            _add_multiple(builder, total, factor, line)
        builder.store(builder.fadd(builder.load(total), builder.load(sums, align=4)), sums, align=4)

    return types.void(left, panel, result, types.uint64, types.UniTuple(types.intp, 3)), build


@kernel
def add_product(left: np.ndarray, right: np.ndarray, result: np.ndarray) -> None:
    """result += left @ right, skipping the zeros of `left`."""
    (rows, inners), columns = left.shape, right.shape[1]
    if columns % PANEL or len(right) != inners or result.shape != (rows, columns):
        raise ValueError("the shapes do not fit, or the columns do not fill whole panels")
    panel, needed = np.empty((PANEL, PANEL), float32), np.empty(rows, uint64)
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
                _add_row(left, panel, result, needed[row], (row, inner, column))  # type: ignore[call-arg]


@kernel
def sparse_product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    result = np.zeros((len(left), right.shape[1]), float32)
    add_product(left, right, result)
    return result


@kernel
def thin_product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """left @ rightᵀ, where `left` has few rows."""
    result = np.empty((len(left), len(right)), float32)
    for column in range(len(right)):
        for row in range(len(left)):
            total = float32(0)
            for inner in range(right.shape[1]):
                total += left[row, inner] * right[column, inner]
            result[row, column] = total
    return result


@intrinsic
def _turn_square(_: Any, matrix: Any, result: Any, source: Any, target: Any) -> Any:
    """Transpose a square in registers, by swapping each bit of its row and column numbers."""
    if not _contiguous_floats(matrix, result):
        return None

    def build(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        vector, side = ir.VectorType(ir.FloatType(), SQUARE), range(SQUARE)

        def address(array: int, line: int) -> ir.Value:
            first, start = cgutils.unpack_tuple(builder, values[2 + array])
            index = builder.add(first, first.type(line)), start
            return _address_in(
                context, builder, signature.args[array], values[array], index, vector
            )

        lines = [builder.load(address(0, i), align=4) for i in side]
        for bit in (1, 2, 4):
            lines = [
                builder.shuffle_vector(
                    lines[i & ~bit],
                    lines[i | bit],
                    _lanes([SQUARE * bool(j & bit) + (j & ~bit | i & bit) for j in side]),
                )
                for i in side
            ]
        for i in side:
            builder.store(lines[i], address(1, i), align=4)

    corner = types.UniTuple(types.intp, 2)
    return types.void(matrix, result, corner, corner), build


@kernel
def turn(matrix: np.ndarray, result: np.ndarray, offset: int) -> None:
    """Write the transpose into `result`, from its column `offset` on."""
    rows, columns = matrix.shape
    if min(rows, columns) < SQUARE:
        for row in range(rows):
            for column in range(columns):
                result[column, offset + row] = matrix[row, column]
        return
    # The last square on each side steps back to fit, and writes some numbers again.
    for top in range(0, rows, SQUARE):
        for left in range(0, columns, SQUARE):
            row, column = min(top, rows - SQUARE), min(left, columns - SQUARE)
            _turn_square(matrix, result, (row, column), (column, offset + row))  # type: ignore[call-arg]


@kernel
def turned(matrix: np.ndarray) -> np.ndarray:
    """A contiguous transpose. Number by number, it would take as long as a product."""
    result = np.empty(matrix.shape[::-1], float32)
    turn(matrix, result, 0)
    return result
