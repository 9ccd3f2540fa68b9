"""SIMD vectors of sixteen float32 values, for use inside kernels.

Numba vectorises a sum only under fastmath, which lets the order of summation vary. With an explicit
LLVM vector, a kernel states its own order and still fills the vector registers of any CPU.
Vectors add, subtract and multiply element by element. The intrinsics here exist only inside
kernels, and index C-contiguous arrays as if flattened, without checking bounds.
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
    """Return the least multiple of `multiple` that holds `count` values."""
    return -(-count // multiple) * multiple


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = int(np.prod(shape))
    spare = np.zeros(size + WIDTH, np.float32)
    skip = -spare.ctypes.data % (4 * WIDTH) // 4
    return spare[skip : skip + size].reshape(shape)


class SimdVector(types.Type):  # type: ignore[misc]
    """Numba's type for a vector."""

    def __init__(self) -> None:
        super().__init__("SimdVector")


register_model(SimdVector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))
_SIMD = SimdVector()


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), _VECTOR.as_pointer())


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order)
    return builder.shuffle_vector(vector, vector, mask)


def _load(typing: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=4, typ=_VECTOR)

    if array.dtype == types.float32 and array.layout == "C":
        return _SIMD(array, types.intp), emit
    return None


def _store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=4)

    if array.dtype == types.float32 and array.layout == "C":
        return types.void(array, types.intp, _SIMD), emit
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


def _splat(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.Constant(_VECTOR, None), value, ir.IntType(32)(0))
    return _shuffle(builder, first, [0] * WIDTH)


def _multiply_add(builder: Any, *values: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{WIDTH}f32")
    return builder.call(function, values)


def _fold(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    while half := vector.type.count // 2:
        low, high = list(range(half)), list(range(half, 2 * half))
        vector = combine(_shuffle(builder, vector, low), _shuffle(builder, vector, high))
    return builder.extract_element(vector, ir.IntType(32)(0))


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
"""load(array, index): the vector that starts at a flat index."""
store = intrinsic(_store)
"""store(array, index, vector)"""
splat = _operation(_SIMD, [types.float32], _splat)
"""splat(value): one value in every element."""
multiply_add = _operation(_SIMD, [_SIMD] * 3, _multiply_add)
"""multiply_add(a, b, c): a * b + c, fused if the CPU can."""
total = _operation(types.float32, [_SIMD], lambda builder, a: _fold(builder, a, builder.fadd))
"""total(vector): the sum of its elements, by halving."""
greatest = _operation(
    types.float32, [_SIMD], lambda builder, a: _fold(builder, a, partial(_larger, builder))
)
"""greatest(vector): its greatest element."""
larger = _operation(_SIMD, [_SIMD] * 2, _larger)
"""larger(a, b): the maximum in each element."""
smaller = _operation(_SIMD, [_SIMD] * 2, _smaller)
"""smaller(a, b): the minimum in each element."""
if_above = _operation(_SIMD, [_SIMD] * 3, _if_above)
"""if_above(a, b, c): c in the elements where a is greater than b, and 0 in the others."""
exceeding = _operation(types.int64, [_SIMD] * 2, _exceeding)
"""exceeding(a, b): an integer whose bit i is set if element i of a is greater than that of b."""
count_bits = _operation(types.int64, [types.int64], lambda builder, bits: builder.ctpop(bits))
"""count_bits(bits): how many are set."""
lowest_bit = _operation(
    types.int64, [types.int64], lambda builder, bits: builder.cttz(bits, cgutils.true_bit)
)
"""lowest_bit(bits): the position of the lowest that is set, of which there must be one."""


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    apply = _operation(_SIMD, [_SIMD] * 2, lambda builder, *ab: getattr(builder, instruction)(*ab))
    overload(symbol, jit_options={"forceinline": True})(
        lambda a, b: (lambda a, b: apply(a, b)) if a == b == _SIMD else None
    )


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
