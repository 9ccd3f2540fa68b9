"""Comparing and copying data that holds no code, such as a plug-in's large table.

Pickle does in C what a walk in Python takes seconds for. Its bytes never leave this process.
"""

import hashlib
import io
import pickle
from typing import Any

_PACKAGES = "collections", "numpy", "random"
_BUILTINS = bool, bytes, complex, dict, float, int, list, set, str, tuple


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """Refuse all but data. Python's own containers, numbers and texts never come here."""
        kind = value if callable(value) else type(value)
        package = str(getattr(kind, "__module__", "")).partition(".")[0]
        if package in _PACKAGES or any(kind is builtin for builtin in _BUILTINS):
            return NotImplemented
        raise pickle.PicklingError


def plain_digest(value: object) -> str | None:
    """Return a hash that holds within this process, or None unless `value` is plain data."""
    return hashlib.sha256(content).hexdigest() if (content := _pickled(value)) else None


def plain_copies(values: list[object]) -> dict[int, Any]:
    """Return copies by the ids of `values`, as a memo for `deepcopy`; none unless all are plain."""
    content = _pickled(values)
    return dict(zip(map(id, values), pickle.loads(content), strict=True)) if content else {}


def _pickled(value: object) -> bytes | None:
    try:
        _Pickler(stream := io.BytesIO()).dump(value)
    except (pickle.PicklingError, RecursionError, TypeError):
        return None
    return stream.getvalue()
