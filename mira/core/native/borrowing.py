"""Arrays whose references Numba does not count.

It counts them, with an atomic operation, wherever a kernel slices an array or hands it to a helper.
In a loop over users that can cost as much as the work, and threads contend for the counters.
"""

from typing import Any

from numba import types
from numba.extending import intrinsic


def _uncounted(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder, value)
        array.meminfo = array.meminfo.type(None)
        return array._getvalue()
    for at, inner in enumerate(kind if isinstance(kind, types.BaseTuple) else ()):
        part = _uncounted(context, builder, inner, builder.extract_value(value, at))
        value = builder.insert_value(value, part, at)
    return value


def _borrowed(typing: Any, kind: Any) -> Any:
    return kind(kind), lambda context, builder, _, x: _uncounted(context, builder, kind, *x)


borrowed = intrinsic(_borrowed)
"""borrowed(value): the same array, or tuple of arrays and numbers, inside a kernel.

Only for a kernel's own arguments, which its caller keeps alive, and never for what it returns.
"""
