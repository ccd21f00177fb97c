"""An ordered map on the workers of a Dask scheduler."""

import io
import logging
import pickle
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import takewhile
from pathlib import Path, PurePath
from typing import Any, TypeVar, cast

from kinetrace.errors import ClusterError, UsageError
from kinetrace.runtime.cache import Cache, code_stamp
from kinetrace.runtime.threads import one_blas_thread, this_thread

try:
    import cloudpickle
    import distributed
    from distributed.comm.core import CommClosedError
except ImportError as error:
    raise UsageError('A scheduler needs Dask. In the checkout, run: pip install ".[cluster]"') from error

log = logging.getLogger("kinetrace")

Item = TypeVar("Item")
Result = TypeVar("Result")

CONNECT_SECONDS = 10
# Dask restarts a worker that has died, so an empty cluster is given some time to refill.
REFILL_SECONDS, POLL_SECONDS = 30.0, 1.0
# A task costs milliseconds of bookkeeping, so items travel together, fewer and fewer towards the end.
LARGEST_BATCH, BATCHES_AHEAD = 24, 4


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: object) -> Any:
        """Workers have their own working folders."""
        return (
            (Path, (str(Path(value).absolute()),)) if isinstance(value, PurePath) else super().reducer_override(value)
        )


def _packed(value: object) -> bytes:
    _Packer(file := io.BytesIO()).dump(value)
    return file.getvalue()


@lru_cache(maxsize=2)
def _unpacked(task: bytes, stamp: str) -> Any:
    """Workers pass a task on as bytes. The object changes as it runs, and so cannot safely be pickled again."""
    if stamp != code_stamp("."):
        raise ClusterError("A worker has another version of kinetrace. Install the same one on every machine.")
    return pickle.loads(task)


def _run_batch(packed: bytes, stamp: str, items: bytes) -> bytes:
    task = _unpacked(packed, stamp)
    this_thread.home = distributed.get_worker().address
    with one_blas_thread:
        return pickle.dumps([task(item) for item in pickle.loads(items)])


class Cluster:
    """Tasks are pure, so the scheduler can run those of a lost worker again anywhere."""

    def __init__(self, address: str) -> None:
        self._had_workers = False
        try:
            self._client = cast(Any, distributed.Client)(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, RuntimeError, TypeError, AssertionError) as error:
            raise ClusterError(
                f"{address}: no Dask scheduler answers. Check the address, as in tcp://host:8786, and any TLS settings."
            ) from error

    def close(self, cache: Cache) -> None:
        with suppress(Exception):  # The results are in, whatever has become of the cluster.
            self._client.run(cache.close, on_error="ignore", callback_timeout=CONNECT_SECONDS)
        self._client.close()

    def _threads(self) -> int:
        """Of all the workers. The first worker may be long in coming, as from a batch queue; a lost one may not."""
        if not self._had_workers and not self._client.nthreads():
            log.warning("The scheduler has no workers yet. Waiting for one.")
            self._client.wait_for_workers(1)
        self._had_workers, deadline = True, time.monotonic() + REFILL_SECONDS
        while not (threads := self._client.nthreads()):
            if time.monotonic() > deadline:
                raise ClusterError(
                    f"The scheduler lost its last worker, and none came within {REFILL_SECONDS:g} s. "
                    "Check the workers' logs and their limits of memory and time, then run the command again."
                )
            time.sleep(POLL_SECONDS)
        return max(1, sum(threads.values()))

    def _result(self, future: Any) -> bytes:
        """Dask itself would wait for ever once no worker is left."""
        patience = POLL_SECONDS
        while future.status != "error":  # The task's own error could be a TimeoutError too.
            with suppress(TimeoutError):
                return cast(bytes, future.result(patience))
            self._threads()
            patience = 2 * patience if future.done() else POLL_SECONDS  # A transfer that is cut short starts again.
        return cast(bytes, future.result())

    def results(
        self, task: Callable[[Item], Result], items: Sequence[Item], homes: Sequence[str | None]
    ) -> Generator[Result, None, None]:
        """An item is given to its home, where its descriptors lie, if that worker is there and not too busy."""
        running: deque[Any] = deque()
        with _explained(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            threads = self._threads()
            shared = self._client.submit(bytes, _packed(task), pure=False), code_stamp(".")
        first = 0
        while running or first < len(items):
            with _explained():
                while first < len(items) and len(running) < BATCHES_AHEAD * threads:
                    size = min(LARGEST_BATCH, max(1, (len(items) - first) // (BATCHES_AHEAD * threads)))
                    stop = first + len(list(takewhile([homes[first]].__contains__, homes[first : first + size])))
                    place = {"workers": [homes[first]], "allow_other_workers": True} if homes[first] else {}
                    batch = _packed(list(items[first:stop]))
                    running.append(
                        self._client.submit(_run_batch, *shared, batch, pure=False, priority=-first, **place)
                    )
                    first = stop
                results = self._result(running.popleft())
            yield from pickle.loads(results)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except distributed.KilledWorker as error:
        raise ClusterError("Several workers died on one task. Check their memory limits and their logs.") from error
    except (CancelledError, CommClosedError) as error:
        raise ClusterError("The connection to the scheduler was lost. Run the command again to go on.") from error
