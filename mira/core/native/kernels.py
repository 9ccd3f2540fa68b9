"""Compiling kernels, and running them on several threads with the same result as on one."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, wraps
from threading import Semaphore
from typing import Any, TypeVar, cast

import numba
from numba.extending import overload

from mira.core.errors import MiraError
from mira.core.native.kernel_cache import keep_on_disk

Function = TypeVar("Function", bound=Callable[..., Any])
Job = TypeVar("Job")
Result = TypeVar("Result")

MOST_THREADS = 256
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_WORK_PER_THREAD = 2_000_000
_threads: ContextVar[int | None] = ContextVar("threads", default=None)


def kernel(function: Function) -> Function:
    """Compile at the first call and cache on disk. Without fastmath, sums keep their order."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    keep_on_disk(dispatcher, function)
    return cast(Function, dispatcher)


def inline(function: Function) -> Function:
    """A small helper of kernels, compiled into its callers.

    To kernels it is an overload, which Numba compiles without an entry from Python, and not again
    for each constant argument. A call from Python compiles it as a kernel.
    """
    alone = kernel(function)

    @wraps(function)
    def helper(*arguments: object) -> Any:
        return alone(*arguments)

    options = _OPTIONS | {"forceinline": True}
    overload(helper, jit_options=options, strict=False)(lambda *_, **__: function)
    return cast(Function, helper)


@contextmanager
def using_threads(count: int | None) -> Iterator[None]:
    """Let kernels use this many threads; None leaves the choice as it is, by default every core."""
    if count is not None and not 1 <= count <= MOST_THREADS:
        raise MiraError(f"threads must be from 1 to {MOST_THREADS}, not {count}.")
    token = _threads.set(count or _threads.get())
    try:
        yield
    finally:
        _threads.reset(token)


def _thread_count() -> int:
    return _threads.get() or int(numba.config.NUMBA_NUM_THREADS)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool per process id, since a forked child inherits a pool without its threads."""
    return ThreadPoolExecutor(MOST_THREADS, "mira")


def parallel_rows(task: Callable[..., None], rows: int, work: float, *arguments: object) -> None:
    """Call `task(first, last, *arguments)` on disjoint spans that cover `range(rows)`.

    `work` is a rough count of arithmetic operations, which keeps small jobs on the calling thread.
    """
    parts = max(1, min(_thread_count(), rows, int(work / _WORK_PER_THREAD)))
    edges = [rows * part // parts for part in range(parts + 1)]
    others = [
        _pool(os.getpid()).submit(task, edges[part], edges[part + 1], *arguments)
        for part in range(1, parts)
    ]
    task(0, edges[1], *arguments)
    for other in others:
        other.result()


def parallel_map(task: Callable[[Job], Result], jobs: Sequence[Job]) -> Iterator[Result]:
    """Like `map`, with a job on each thread and few results waiting.

    The first job runs alone, so that it can prepare whatever the others have in common.
    """
    threads = _thread_count()
    alone = len(jobs) if threads == 1 or len(jobs) <= threads else 1
    yield from map(task, jobs[:alone])
    running: deque[Future[Result]] = deque()
    turns = Semaphore(threads)

    def on_one_thread(job: Job) -> Result:
        with turns, using_threads(1):
            return task(job)

    for job in jobs[alone:]:
        running.append(_pool(os.getpid()).submit(on_one_thread, job))
        if len(running) > threads:
            yield running.popleft().result()
    yield from (future.result() for future in running)
