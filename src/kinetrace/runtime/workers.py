"""An ordered parallel map on threads. The kernels, the decoder and BLAS all release the GIL."""

import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, TypeVar

from kinetrace.errors import UsageError

if TYPE_CHECKING:
    from kinetrace.runtime.cache import Cache, CacheChoice
    from kinetrace.runtime.cluster import Cluster

Item = TypeVar("Item")
Result = TypeVar("Result")

# Told the stage's name, the tasks done and their total.
Progress = Callable[[str, int, int], None]

TASKS_AHEAD = 3  # per thread; bounds the results that wait in memory


class _Whereabouts(threading.local):
    """What a task can know of where it runs. `home` is the address of a cluster's worker."""

    cancelled: threading.Event | None = None
    home: str | None = None
    spare_core = False


this_thread = _Whereabouts()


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


def ahead(items: Iterator[Item], count: int) -> Generator[Item, None, None]:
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


def _no_cache() -> "Cache":
    from kinetrace.runtime.cache import Cache

    return Cache()


@dataclass(frozen=True)
class Workers:
    """Runs tasks on `jobs` threads (default: all usable cores). Results never depend on their number.

    Tasks that read videos are `spread` over the `cluster` instead, if there is one. They may use the `cache`.
    """

    jobs: int | None = None
    progress: Progress | None = None
    cache: "Cache" = field(default_factory=_no_cache)
    cluster: "Cluster | None" = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise UsageError(f"The number of jobs must be 1 or more, not {self.jobs}.")

    def report(self, stage: str, done: int, total: int) -> None:
        if stage and self.progress is not None:
            self.progress(stage, done, total)

    def map(
        self, task: Callable[[Item], Result], items: Sequence[Item], stage: str = ""
    ) -> Generator[Result, None, None]:
        """Results in the order of `items`. A named `stage` is reported to `progress`."""
        return self._reported(self._results(task, items), len(items), stage)

    def spread(
        self, task: Callable[[Item], Result], items: Sequence[Item], stage: str = "", homes: Sequence[str | None] = ()
    ) -> Generator[Result, None, None]:
        """The same for a task that can be pickled and has no effects. `homes` are the best workers for the items."""
        if self.cluster is None or not items:
            return self.map(task, items, stage if items else "")
        return self._reported(self.cluster.results(task, items, homes or [None] * len(items)), len(items), stage)

    def _reported(
        self, results: Generator[Result, None, None], total: int, stage: str
    ) -> Generator[Result, None, None]:
        self.report(stage, 0, total)
        with one_blas_thread, closing(results):
            for done, result in enumerate(results, start=1):
                self.report(stage, done, total)
                yield result

    def _results(self, task: Callable[[Item], Result], items: Sequence[Item]) -> Generator[Result, None, None]:
        jobs = 1 if len(items) < 2 else self.jobs or usable_cores()
        if jobs == 1:
            for item in items:
                this_thread.spare_core = self.jobs != 1 and this_thread.cancelled is None
                try:
                    result = task(item)
                finally:
                    this_thread.spare_core = False
                yield result
            return
        cancelled = threading.Event()
        pool = ThreadPoolExecutor(jobs, "kinetrace", setattr, (this_thread, "cancelled", cancelled))
        try:
            running: deque[Future[Result]] = deque()
            for item in items:
                running.append(pool.submit(task, item))
                if len(running) >= TASKS_AHEAD * jobs:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            cancelled.set()
            pool.shutdown(cancel_futures=True)


@contextmanager
def working(
    jobs: int | None = None,
    progress: Progress | None = None,
    cache: "CacheChoice" = False,
    scheduler: str | None = None,
) -> Iterator[Workers]:
    """The workers of one run, with their cache and their connection to a Dask scheduler."""
    from kinetrace.runtime.cache import Cache

    with closing(Cache.chosen(cache)) as chosen, ExitStack() as connection:
        workers = Workers(jobs, progress, chosen)
        if scheduler is not None:
            from kinetrace.runtime.cluster import Cluster

            connection.callback((cluster := Cluster(scheduler)).close, chosen)
            workers = replace(workers, cluster=cluster)
        yield workers
