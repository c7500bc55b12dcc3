"""Products of small matrices. At 64 × 64, OpenBLAS takes over half as long again as these do."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy import float32

from dipstick.replicas.compiled.kernels import kernel
from dipstick.replicas.compiled.vectors import add_multiple, address_in

TILE_OUTPUTS, TILE_ROWS = 4, 16
"""A tile's sums fill half of the vector registers of AVX2."""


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
            return address_in(context, builder, kinds[array], values[array], index, of)

        zero = ir.Constant(vector, None)
        sums = [cgutils.alloca_once_value(builder, zero) for _ in outputs]
        with cgutils.for_range(builder, builder.extract_value(shape, 0)) as loop:
            inputs = builder.load(address(1, loop.index, start), align=4)
            for output, total in zip(outputs, sums, strict=True):
                factor = builder.load(address(0, output, loop.index, of=ir.FloatType()))
                add_multiple(builder, total, factor, inputs)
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
