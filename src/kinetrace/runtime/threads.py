"""What a task can know of the thread that runs it, and how it may use the cores."""

import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class _ThreadState(threading.local):
    """What a task can know of where it runs. `home` is the address of a cluster's worker.

    `Workers` sets `cancelled` for the length of each task. A thread is `pooled` if it is one of several of a map.
    """

    cancelled: threading.Event | None = None
    home: str | None = None
    pooled = False
    spare_core = False


this_thread = _ThreadState()


@cache
def usable_cores() -> int:
    """The cores that this process may use, under CPU affinity and container quotas."""
    from joblib import cpu_count

    return int(cpu_count())


class LinkedEvent(threading.Event):
    """An event that `is_set` also while any of some others is. Setting it leaves those as they are."""

    def __init__(self, *others: threading.Event | None) -> None:
        super().__init__()
        self._others = [other for other in others if other is not None]

    def is_set(self) -> bool:
        return super().is_set() or any(other.is_set() for other in self._others)


def check_cancelled() -> None:
    """Long tasks call this often, so that a cancellation, Ctrl-C or another task's error does not wait for them."""
    if this_thread.cancelled is not None and this_thread.cancelled.is_set():
        raise CancelledError


@contextmanager
def running_task(cancelled: threading.Event, spare_core: bool = False) -> Iterator[None]:
    """Tells the code within what stops it, and whether it may use a second core. It starts only if not cancelled."""
    before = this_thread.cancelled
    this_thread.cancelled, this_thread.spare_core = cancelled, spare_core
    try:
        check_cancelled()
        yield
    finally:
        this_thread.cancelled, this_thread.spare_core = before, False


def _helpers(count: int) -> ThreadPoolExecutor:
    """Threads that work for this one, and are cancelled with it."""
    return ThreadPoolExecutor(count, "kinetrace", setattr, (this_thread, "cancelled", this_thread.cancelled))


@lru_cache(maxsize=1)
def _thread_pools(modules: int) -> Any:
    """Searching the loaded libraries takes milliseconds, and only an import can add one."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


class _OneBlasThread:
    """BLAS's own threads would ignore `jobs` and change the order of sums. The limit is process-wide."""

    _lock = threading.Lock()
    _users = 0

    def __enter__(self) -> None:
        with self._lock:
            if self._users == 0:
                self._limits = _thread_pools(len(sys.modules)).limit(limits=1, user_api="blas")
            self._users += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._limits.restore_original_limits()


one_blas_thread = _OneBlasThread()


def prefetch(items: Iterator[Item], count: int) -> Generator[Item, None, None]:
    """The same items, none of which is None. If a core is spare, another thread keeps `count` of them ready."""
    if not this_thread.spare_core:
        yield from items
        return
    pool = _helpers(1)
    try:
        coming = deque(pool.submit(next, items, None) for _ in range(count))
        while (item := coming.popleft().result()) is not None:
            coming.append(pool.submit(next, items, None))
            yield item
    finally:
        pool.shutdown(cancel_futures=True)


def side_by_side(task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """The results in order: from two threads, if a core is spare."""
    if not this_thread.spare_core:
        return list(map(task, items))
    with _helpers(2) as pool:
        return list(pool.map(task, items))
