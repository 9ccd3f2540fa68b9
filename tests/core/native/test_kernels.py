import numba
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mira.core.errors import MiraError
from mira.core.native.kernels import inline, parallel_map, parallel_rows, using_threads


@given(st.integers(0, 50), st.integers(1, 5))
def test_threads_share_out_every_row_once(rows, threads):
    done = []
    with using_threads(threads):
        parallel_rows(lambda first, last: done.extend(range(first, last)), rows, 1e12)
    assert sorted(done) == list(range(rows))


def test_no_threads_is_an_error():
    with pytest.raises(MiraError, match="threads must be from 1"), using_threads(0):
        pass


@given(st.integers(0, 12), st.integers(1, 4))
def test_shared_jobs_come_back_in_order(jobs, threads):
    with using_threads(threads):
        assert list(parallel_map(str, range(jobs))) == list(map(str, range(jobs)))


@inline
def _double(value):
    return 2 * value


def test_a_helper_gives_the_same_in_a_kernel_and_from_python():
    in_kernel = numba.njit(lambda value: _double(value) + _double(1))
    assert in_kernel(3) == _double(3) + _double(1) == 8
