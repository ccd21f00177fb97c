"""What a task can know of the thread that runs it, and how it may use the cores."""

import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import cache, lru_cache
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class _ThreadState(threading.local):
    """What a task can know of where it runs. `home` is the address of a cluster's worker."""

    cancelled: threading.Event | None = None
    home: str | None = None
    spare_core = False


this_thread = _ThreadState()


@cache
def usable_cores() -> int:
    """The cores that this process may use, under CPU affinity and container quotas."""
    from joblib import cpu_count

    return int(cpu_count())


def check_cancelled() -> None:
    """Long tasks call this often, so that Ctrl-C or another task's error does not wait for them."""
    if this_thread.cancelled is not None and this_thread.cancelled.is_set():
        raise CancelledError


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
    pool = ThreadPoolExecutor(1, "kinetrace")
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
    with ThreadPoolExecutor(2, "kinetrace") as pool:
        return list(pool.map(task, items))
