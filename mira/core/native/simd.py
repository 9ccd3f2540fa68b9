"""Sixteen float32 values as one value inside kernels.

Numba vectorises a sum only under fastmath, which lets the order of summation vary. `Lanes` is an
LLVM vector, so a kernel states its own order and still fills the vector registers of any CPU.
Lanes add, subtract and multiply with each other. The functions here exist only inside kernels, and
index C-contiguous arrays as if flattened, without checking bounds.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from mira.core.arrays import Floats

WIDTH = 16
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)


def padded(count: int, multiple: int = WIDTH) -> int:
    """The least multiple that holds `count` values."""
    return -(-count // multiple) * multiple


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that start on a cache line, so that no load of lanes straddles two."""
    size = int(np.prod(shape))
    spare = np.zeros(size + WIDTH, np.float32)
    skip = -spare.ctypes.data % (4 * WIDTH) // 4
    return spare[skip : skip + size].reshape(shape)


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Lanes")


register_model(Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))
_LANES = Lanes()


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), _VECTOR.as_pointer())


def _shuffle(builder: Any, lanes: Any, order: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order)
    return builder.shuffle_vector(lanes, lanes, mask)


def _load(typing: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=4, typ=_VECTOR)

    if array.dtype == types.float32 and array.layout == "C":
        return _LANES(array, types.intp), emit
    return None


def _store(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=4)

    if array.dtype == types.float32 and array.layout == "C":
        return types.void(array, types.intp, _LANES), emit
    return None


def _operation(result: Any, arguments: list[Any], emit: Callable[..., Any]) -> Any:
    """An intrinsic of one to three arguments, from `emit(builder, *values)`."""
    definition = result(*arguments), lambda _, builder, __, values: emit(builder, *values)
    by_arity = [
        lambda typing, a: definition,
        lambda typing, a, b: definition,
        lambda typing, a, b, c: definition,
    ]
    return intrinsic(by_arity[len(arguments) - 1])


def _spread(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.Constant(_VECTOR, None), value, ir.IntType(32)(0))
    return _shuffle(builder, first, [0] * WIDTH)


def _multiply_add(builder: Any, *values: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{WIDTH}f32")
    return builder.call(function, values)


def _fold(builder: Any, lanes: Any, combine: Callable[[Any, Any], Any]) -> Any:
    while half := lanes.type.count // 2:
        low, high = list(range(half)), list(range(half, 2 * half))
        lanes = combine(_shuffle(builder, lanes, low), _shuffle(builder, lanes, high))
    return builder.extract_element(lanes, ir.IntType(32)(0))


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _if_above(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), c, ir.Constant(_VECTOR, None))


def _exceeding(builder: Any, a: Any, b: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered(">", a, b), ir.IntType(WIDTH))
    return builder.zext(bits, ir.IntType(64))


load = intrinsic(_load)
"""load(array, index): the lanes that start at a flat index."""
store = intrinsic(_store)
"""store(array, index, lanes)"""
spread = _operation(_LANES, [types.float32], _spread)
"""spread(value): one value in every lane."""
multiply_add = _operation(_LANES, [_LANES] * 3, _multiply_add)
"""multiply_add(a, b, c): a * b + c, fused if the CPU can."""
total = _operation(types.float32, [_LANES], lambda builder, a: _fold(builder, a, builder.fadd))
"""total(lanes): their sum, by halving."""
greatest = _operation(
    types.float32, [_LANES], lambda builder, a: _fold(builder, a, partial(_larger, builder))
)
"""greatest(lanes): their maximum."""
larger = _operation(_LANES, [_LANES] * 2, _larger)
"""larger(a, b): the maximum in each lane."""
smaller = _operation(_LANES, [_LANES] * 2, _smaller)
"""smaller(a, b): the minimum in each lane."""
if_above = _operation(_LANES, [_LANES] * 3, _if_above)
"""if_above(a, b, c): c in the lanes where a is greater than b, and 0 in the others."""
exceeding = _operation(types.int64, [_LANES] * 2, _exceeding)
"""exceeding(a, b): an integer whose bit i is set if lane i of a is greater than that of b."""
count_bits = _operation(types.int64, [types.int64], lambda builder, bits: builder.ctpop(bits))
"""count_bits(bits): how many are set."""
lowest_bit = _operation(
    types.int64, [types.int64], lambda builder, bits: builder.cttz(bits, cgutils.true_bit)
)
"""lowest_bit(bits): the position of the lowest that is set, of which there must be one."""


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    apply = _operation(
        _LANES, [_LANES] * 2, lambda builder, *ab: getattr(builder, instruction)(*ab)
    )
    overload(symbol, jit_options={"forceinline": True})(
        lambda a, b: (lambda a, b: apply(a, b)) if a == b == _LANES else None
    )


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
