"""An ordered parallel map on threads. The kernels, the decoder and BLAS all release the GIL."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, TypeVar

from kinetrace.errors import UsageError
from kinetrace.runtime.cache import Cache, CacheChoice
from kinetrace.runtime.threads import LinkedEvent, one_blas_thread, running_task, this_thread, usable_cores

if TYPE_CHECKING:
    from kinetrace.runtime.cluster import Cluster

Item = TypeVar("Item")
Result = TypeVar("Result")

# Told the stage's name, the tasks done and their total.
Progress = Callable[[str, int, int], None]

TASKS_AHEAD = 3  # per thread; bounds the results that wait in memory


@dataclass(frozen=True)
class Workers:
    """Runs tasks on `jobs` threads (default: all usable cores). Results never depend on their number.

    Tasks that read videos go to the `cluster` instead, if there is one. They may use the `cache`.

    Once `cancel` is set, from any thread, running tasks and their decoders stop, no more start, and every map raises
    `concurrent.futures.CancelledError`. A map on a cluster raises it when its next result comes.
    """

    jobs: int | None = None
    progress: Progress | None = None
    cache: Cache = field(default_factory=Cache)
    cluster: "Cluster | None" = None
    cancel: threading.Event | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise UsageError(f"The number of jobs must be 1 or more, not {self.jobs}.")

    def check_cancelled(self) -> None:
        """For long work between maps."""
        if self.cancel is not None and self.cancel.is_set():
            raise CancelledError

    def report(self, stage: str, done: int, total: int) -> None:
        if stage and self.progress is not None:
            self.progress(stage, done, total)

    def map(
        self, task: Callable[[Item], Result], items: Sequence[Item], stage: str = ""
    ) -> Generator[Result, None, None]:
        """Results in the order of `items`. A named `stage` is reported to `progress`."""
        return self._reported(self._results(task, items), len(items), stage)

    def map_distributed(
        self, task: Callable[[Item], Result], items: Sequence[Item], stage: str = "", homes: Sequence[str | None] = ()
    ) -> Generator[Result, None, None]:
        """Like `map`, but on the cluster if there is one. `homes` name the best worker for each item.

        The task must be picklable and have no side effects.
        """
        if self.cluster is None or not items:
            return self.map(task, items, stage if items else "")
        return self._reported(self.cluster.results(task, items, homes or [None] * len(items)), len(items), stage)

    def _reported(
        self, results: Generator[Result, None, None], total: int, stage: str
    ) -> Generator[Result, None, None]:
        self.check_cancelled()
        self.report(stage, 0, total)
        with one_blas_thread, closing(results):
            for done, result in enumerate(results, start=1):
                self.check_cancelled()
                self.report(stage, done, total)
                yield result

    def _results(self, task: Callable[[Item], Result], items: Sequence[Item]) -> Generator[Result, None, None]:
        jobs = 1 if len(items) < 2 else self.jobs or usable_cores()
        cancelled = LinkedEvent(self.cancel, this_thread.cancelled)  # A map within a task ends with that task.

        def run(item: Item) -> Result:
            with running_task(cancelled, spare_core=self.jobs != 1 and not this_thread.pooled):
                return task(item)

        if jobs == 1:
            yield from (run(item) for item in items)
            return
        pool = ThreadPoolExecutor(jobs, "kinetrace", setattr, (this_thread, "pooled", True))
        try:
            running: deque[Future[Result]] = deque()
            for item in items:
                running.append(pool.submit(run, item))
                if len(running) >= TASKS_AHEAD * jobs:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            cancelled.set()
            pool.shutdown(cancel_futures=True)


@contextmanager
def open_workers(
    jobs: int | None = None,
    progress: Progress | None = None,
    cache: CacheChoice = False,
    scheduler: str | None = None,
    cancel: threading.Event | None = None,
) -> Iterator[Workers]:
    """The workers of one run, with their cache and their connection to a Dask scheduler. See `Workers`."""
    with closing(Cache.chosen(cache)) as chosen, ExitStack() as connection:
        workers = Workers(jobs, progress, chosen, cancel=cancel)
        if scheduler is not None:
            from kinetrace.runtime.cluster import Cluster

            connection.callback((cluster := Cluster(scheduler)).close, chosen)
            workers = replace(workers, cluster=cluster)
        yield workers
