"""Asking the CPU for memory that a kernel will soon need."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def _prefetch(typing: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data = context.make_array(array)(context, builder, values[0]).data
        address = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t)
        # For reading, into every level of cache, as data.
        hints = [cgutils.int32_t(hint) for hint in (0, 3, 1)]
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *hints])

    return (types.void(array, types.intp), emit) if array.layout == "C" else None


prefetch = intrinsic(_prefetch)
"""prefetch(array, index): start loading the cache line at a flat index. It changes no result."""
