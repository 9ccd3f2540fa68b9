"""Reading imports from source, so that one inside a function counts before it has run."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from importlib.util import resolve_name

_IMPORTERS = "import_module", "__import__"
_RUNNERS = "exec", "run_path", "run_module", "spec_from_file_location"


@lru_cache(maxsize=256)
def imports_in(source: bytes, package: str) -> list[str | None]:
    """Return the names that `source`, a module of `package`, imports and that may be modules.

    None stands for a name that is known only when the code runs.
    """
    names: list[str | None] = []
    # A compiled extension has no source, and Python will itself refuse a faulty file.
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(source)):
            with suppress(ImportError):
                names += _imported_by(node, package)
    return names


def _imported_by(node: ast.AST, package: str) -> Iterator[str | None]:
    match node:
        case ast.Import(names=aliases):
            yield from (alias.name for alias in aliases)
        case ast.ImportFrom(module=module, names=aliases, level=level):
            base = resolve_name("." * level + (module or ""), package)
            yield from (base if one.name == "*" else f"{base}.{one.name}" for one in aliases)
        case ast.Call(func=ast.Name(id=called) | ast.Attribute(attr=called), args=arguments):
            match arguments:
                case [ast.Constant(value=str(name)), *_] if called in _IMPORTERS:
                    yield resolve_name(name, package)
                case _ if called in _IMPORTERS + _RUNNERS:
                    yield None
