"""Pieces of the products that are spelled in LLVM's vectors."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils


def address_in(context: Any, builder: Any, kind: Any, array: Any, index: Any, of: ir.Type) -> Any:
    parts = context.make_array(kind)(context, builder, array)
    pointer = cgutils.get_item_pointer(context, builder, kind, parts, index)
    return builder.bitcast(pointer, of.as_pointer())


def lanes(numbers: list[int]) -> ir.Constant:
    return ir.Constant(ir.VectorType(ir.IntType(32), len(numbers)), numbers)


def add_multiple(builder: ir.IRBuilder, total: ir.Value, factor: ir.Value, row: ir.Value) -> None:
    """Add a number times a vector to the vector at the address `total`."""
    zero, fast = ir.Constant(row.type, None), ["contract"]
    lane = builder.insert_element(zero, factor, ir.IntType(32)(0))
    everywhere = builder.shuffle_vector(lane, zero, lanes([0] * row.type.count))
    term = builder.fmul(everywhere, row, flags=fast)
    builder.store(builder.fadd(builder.load(total), term, flags=fast), total)
