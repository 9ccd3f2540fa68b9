import sys
from importlib import import_module, invalidate_caches

import numba
import pytest
from numba.core import caching

from mira.core.native import kernel_cache

SOURCES = {
    "__init__": "",
    "units": "UNIT = 1",
    "constants": "from .units import UNIT\nOFFSET = 10 * UNIT",
    "helpers": (
        "from mira.core.native.kernels import inline\n@inline\ndef double(x):\n    return 2 * x"
    ),
    "unrelated": "WORD = 'a'",
    "main": (
        "from mira.core.native.kernels import kernel\n"
        "from sample import (\n    helpers,\n)\n"
        "from sample.constants import OFFSET\n"
        "@kernel\ndef compute(x):\n    return helpers.double(x) + OFFSET"
    ),
}


def forget():
    for name in [name for name in sys.modules if name.partition(".")[0] == "sample"]:
        del sys.modules[name]
    invalidate_caches()


@pytest.fixture
def package(tmp_path, monkeypatch):
    (folder := tmp_path / "sample").mkdir()
    for name, source in SOURCES.items():
        (folder / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setattr(kernel_cache, "UNCACHED", set())
    yield folder
    forget()


def start():
    """What a new process computes, and whether it found the kernel on disk."""
    forget()
    import_module("sample.unrelated")
    compute = import_module("sample.main").compute
    return compute(1), bool(compute.stats.cache_hits)


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("file", "old", "new", "result"),
    [
        ("helpers", "2 * x", "3 * x", 13),
        ("constants", "10", "20", 22),
        ("units", "1", "3", 32),
        ("main", "@kernel", "OFFSET = 5\n@kernel", 7),
    ],
)
def test_an_edit_to_any_source_of_a_kernel_replaces_its_code(package, file, old, new, result):
    assert start() == (12, False)
    files = len(list(package.rglob("*.nb?")))
    edit(package / f"{file}.py", old, new)
    assert [start(), start()] == [(result, False), (result, True)]
    assert len(list(package.rglob("*.nb?"))) == files


def test_an_edit_to_an_unrelated_file_compiles_nothing(package):
    start()
    edit(package / "unrelated.py", "a", "b")
    assert start() == (12, True)


def test_code_loaded_before_an_edit_is_not_stored_as_the_edited_code(package):
    compute = import_module("sample.main").compute
    edit(package / "helpers.py", "2 * x", "3 * x")
    assert compute(1) == 12
    assert start() == (13, False)


def refuse(*_):
    raise PermissionError


def test_kernels_run_where_no_folder_is_writable(package, monkeypatch):
    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", refuse)
    assert [start(), start()] == [(12, False), (12, False)]
    assert "sample.main" in kernel_cache.UNCACHED


@pytest.mark.parametrize("action", ["load", "save"])
def test_kernels_run_when_the_disk_fails_later(package, monkeypatch, action):
    monkeypatch.setattr(caching.IndexDataCacheFile, action, refuse)
    assert start() == (12, False)
