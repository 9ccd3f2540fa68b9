"""SIMD vectors of sixteen numbers, for use inside kernels.

Numba vectorises a sum only under fastmath, which lets the order of summation vary. With an explicit
LLVM vector, a kernel states its own order and still fills the vector registers of any CPU.
Vectors add, subtract and multiply element by element, and a number beside a vector stands for one
that holds it in every element. Vectors of integers can only be moved and compared. The intrinsics
exist only inside kernels, and index C-contiguous arrays as if flattened, without checking bounds.
"""

import math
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


def padded(count: int, multiple: int = WIDTH) -> int:
    """Return the least multiple of `multiple` that holds `count` values."""
    return -(-count // multiple) * multiple


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = math.prod(shape)
    spare = np.zeros(size + WIDTH, np.float32)
    skip = -spare.ctypes.data % (4 * WIDTH) // 4
    return spare[skip : skip + size].reshape(shape)


class SimdVector(types.Type):  # type: ignore[misc]
    """Numba's type for a vector of `dtype`."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"SimdVector({dtype})")


@register_model(SimdVector)  # type: ignore[untyped-decorator]
def _model(manager: Any, kind: SimdVector) -> Any:
    element = manager.lookup(kind.dtype).get_value_type()
    return models.PrimitiveModel(manager, kind, ir.VectorType(element, WIDTH))


_FLOATS = SimdVector(types.float32)


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    vector = context.get_value_type(SimdVector(kind.dtype))
    return builder.bitcast(builder.gep(data, [index]), vector.as_pointer())


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order)
    return builder.shuffle_vector(vector, vector, mask)


def _load(typing: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        return builder.load(_address(context, builder, array, *values), align=4, typ=vector)

    return (SimdVector(array.dtype)(array, types.intp), emit) if array.layout == "C" else None


def _store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, array, *values[:2])
        builder.store(_splat(builder, values[2]), address, align=4)

    stored = SimdVector(array.dtype) if isinstance(vector, SimdVector) else array.dtype
    return (types.void(array, types.intp, stored), emit) if array.layout == "C" else None


def _first(name: str, builder: Any, count: Any, result: Any, *values: Any) -> Any:
    """Call LLVM's masked load or store, for the first `count` elements."""
    places = ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), list(range(WIDTH)))
    mask = builder.icmp_signed("<", places, _splat(builder, builder.trunc(count, ir.IntType(32))))
    values = (*values, ir.IntType(32)(4), mask, *([result(None)] if name == "load" else []))
    kind = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.masked.{name}.v16f32.p0")
    return builder.call(function, values)


def _load_first(typing: Any, array: Any, index: Any, count: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, array, *values[:2])
        return _first("load", builder, values[2], context.get_value_type(_FLOATS), address)

    is_fit = array.dtype == types.float32 and array.layout == "C"
    return (_FLOATS(array, types.intp, types.intp), emit) if is_fit else None


def _store_first(typing: Any, array: Any, index: Any, count: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, array, *values[:2])
        _first("store", builder, values[2], ir.VoidType(), values[3], address)

    is_fit = array.dtype == types.float32 and array.layout == "C"
    return (types.void(array, types.intp, types.intp, _FLOATS), emit) if is_fit else None


def _operation(emit: Callable[..., Any], arity: int, result: Any = None) -> Any:
    """An intrinsic from `emit(builder, *vectors)`. By default its result is such a vector too."""

    def define(*kinds: Any) -> Any:
        vector = next((kind for kind in kinds if isinstance(kind, SimdVector)), _FLOATS)
        arguments = (vector if isinstance(kind, SimdVector) else vector.dtype for kind in kinds)
        return (result or vector)(*arguments), lambda _, builder, __, values: emit(
            builder, *(_splat(builder, value) for value in values)
        )

    by_arity = [
        lambda typing, a: define(a),
        lambda typing, a, b: define(a, b),
        lambda typing, a, b, c: define(a, b, c),
    ]
    return intrinsic(by_arity[arity - 1])


def _of_bits(emit: Callable[[Any, Any], Any]) -> Any:
    signature = types.int64(types.int64)
    return intrinsic(lambda typing, a: (signature, lambda _, builder, __, x: emit(builder, *x)))


def _splat(builder: Any, value: Any) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    empty = ir.Constant(ir.VectorType(value.type, WIDTH), None)
    return _shuffle(builder, builder.insert_element(empty, value, ir.IntType(32)(0)), [0] * WIDTH)


def _multiply_add(builder: Any, *values: Any) -> Any:
    vector = values[0].type
    kind = ir.FunctionType(vector, [vector] * 3)
    name = f"llvm.fmuladd.v{WIDTH}{vector.element.intrinsic_name}"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _fold(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    while half := vector.type.count // 2:
        low, high = list(range(half)), list(range(half, 2 * half))
        vector = combine(_shuffle(builder, vector, low), _shuffle(builder, vector, high))
    return builder.extract_element(vector, ir.IntType(32)(0))


def _compare(builder: Any, symbol: str, a: Any, b: Any) -> Any:
    is_whole = isinstance(a.type.element, ir.IntType)
    return (builder.icmp_signed if is_whole else builder.fcmp_ordered)(symbol, a, b)


def _extreme(symbol: str, builder: Any, a: Any, b: Any) -> Any:
    return builder.select(_compare(builder, symbol, a, b), a, b)


def _if_above(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return builder.select(_compare(builder, ">", a, b), c, ir.Constant(c.type, None))


def _mask(symbol: str, builder: Any, a: Any, b: Any) -> Any:
    bits = builder.bitcast(_compare(builder, symbol, a, b), ir.IntType(WIDTH))
    return builder.zext(bits, ir.IntType(64))


def _widened(builder: Any, a: Any) -> Any:
    return builder.fpext(a, ir.VectorType(ir.DoubleType(), WIDTH))


def _total(builder: Any, a: Any) -> Any:
    return _fold(builder, a, builder.fadd)


load = intrinsic(_load)
"""load(array, index): the vector that starts at a flat index."""
store = intrinsic(_store)
"""store(array, index, vector)"""
load_first = intrinsic(_load_first)
"""load_first(array, index, count): the first `count` float32 elements alone, and then zeros."""
store_first = intrinsic(_store_first)
"""store_first(array, index, count, vector)"""
splat = _operation(lambda _, vector: vector, 1)
"""splat(value): one float32 value in every element."""
widened = _operation(_widened, 1, SimdVector(types.float64))
"""widened(vector): its elements as float64."""
multiply_add = _operation(_multiply_add, 3)
"""multiply_add(a, b, c): a * b + c, fused if the CPU can."""
total = _operation(_total, 1, types.float32)
"""total(vector): the sum of its float32 elements, by halving."""
wide_total = _operation(_total, 1, types.float64)
"""wide_total(vector): the same for float64."""
greatest = _operation(
    lambda builder, a: _fold(builder, a, partial(_extreme, ">", builder)), 1, types.float32
)
"""greatest(vector): its greatest float32 element."""
larger = _operation(partial(_extreme, ">"), 2)
"""larger(a, b): the maximum in each element, which is b's if either is NaN."""
smaller = _operation(partial(_extreme, "<"), 2)
"""smaller(a, b): the minimum in each element."""
if_above = _operation(_if_above, 3)
"""if_above(a, b, c): c in the elements where a is greater than b, and 0 in the others."""
exceeding = _operation(partial(_mask, ">"), 2, types.int64)
"""exceeding(a, b): an integer whose bit i is set if element i of a is greater than that of b."""
equalling = _operation(partial(_mask, "=="), 2, types.int64)
"""equalling(a, b): the same, for elements that are equal."""
count_bits = _of_bits(lambda builder, bits: builder.ctpop(bits))
"""count_bits(bits): how many are set."""
lowest_bit = _of_bits(lambda builder, bits: builder.cttz(bits, cgutils.true_bit))
"""lowest_bit(bits): the position of the lowest that is set, of which there must be one."""


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    apply = _operation(lambda builder, *ab: getattr(builder, instruction)(*ab), 2)
    overload(symbol, jit_options={"forceinline": True})(
        lambda a, b: (lambda a, b: apply(a, b)) if isinstance(a, SimdVector) else None
    )


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
