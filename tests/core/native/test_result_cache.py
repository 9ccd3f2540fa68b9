import numba
import numpy as np
import pytest
from numba.core import caching

from mira.core.native import kernel_cache, result_cache


@pytest.fixture
def calls(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return []


def counting(calls):
    @result_cache.cached_on_disk("scipy")
    def count(size):
        calls.append(size)
        return {"numbers": np.arange(size, dtype=np.uint8)}

    return lambda size: count(size)["numbers"]


def test_a_result_is_computed_once_and_comes_back_the_same(calls):
    first, second = counting(calls)(3), counting(calls)(3)
    np.testing.assert_array_equal(first, second, strict=True)
    assert calls == [3]


def test_arguments_that_share_a_file_keep_their_own_results(calls, tmp_path, monkeypatch):
    monkeypatch.setattr(result_cache, "_FILES", 2)
    assert [len(counting(calls)(size)) for size in range(8)] == list(range(8))
    assert len(list(tmp_path.rglob("*.npz"))) <= 2


@pytest.mark.parametrize(
    ("owner", "name"),
    [
        (result_cache, "version"),
        (result_cache.binding, "get_host_cpu_name"),
        (kernel_cache, "_digest"),
    ],
)
def test_other_libraries_cpus_or_sources_compute_again(calls, monkeypatch, owner, name):
    counting(calls)(3)
    monkeypatch.setattr(owner, name, lambda *_: "other")
    counting(calls)(3)
    assert calls == [3, 3]


@pytest.mark.parametrize("length", [0, 3, 100])
def test_a_damaged_file_is_replaced(calls, tmp_path, length):
    counting(calls)(3)
    (file,) = tmp_path.rglob("*.npz")
    file.write_bytes(file.read_bytes()[:length])
    assert [len(counting(calls)(3)), len(counting(calls)(3)), len(calls)] == [3, 3, 2]


def test_no_flipped_bit_changes_a_result(calls, tmp_path):
    count = counting(calls)
    count(3)
    (file,) = tmp_path.rglob("*.npz")
    whole = file.read_bytes()
    for at in [*range(100), *range(len(whole) - 200, len(whole))]:
        file.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        assert count(3).tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("owner", "name"), [(caching._CacheLocator, "ensure_cache_path"), (np, "savez")]
)
def test_a_result_that_cannot_be_kept_is_computed_each_time(calls, monkeypatch, owner, name):
    def refuse(*_, **__):
        raise PermissionError

    monkeypatch.setattr(owner, name, refuse)
    assert [len(counting(calls)(3)), len(counting(calls)(3)), len(calls)] == [3, 3, 2]
