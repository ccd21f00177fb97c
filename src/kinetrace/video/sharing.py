"""Lets the work on several subjects of a video share one decoding of it."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import islice
from typing import TypeVar

from kinetrace.problems import Damage, ReportDamage
from kinetrace.runtime.spans import Span
from kinetrace.runtime.threads import this_thread
from kinetrace.video.framing import Frame, Snapshots
from kinetrace.video.reader import Reader, read_together
from kinetrace.video.sources import Source
from kinetrace.video.view import View

Result = TypeVar("Result")

FRAMES_A_TURN = 12


@dataclass(eq=False)
class _Request:
    """What one task reads. It is `hungry` while it waits, and `ended` once no more will come or is wanted."""

    source: Source
    spans: Sequence[Span]
    items: deque[Frame | Damage] = field(default_factory=deque)
    error: Exception | None = None
    hungry: bool = False
    ended: bool = False


class _Sharing:
    """Each task has a thread, so that it can ask for frames as if it were alone. They take turns, on one core.

    Decoding goes on only when every task has used up its frames, so few are held at any time.
    """

    def __init__(self, n_tasks: int) -> None:
        self._turn, self._n_running = threading.Condition(), n_tasks
        self._requests: dict[int, _Request] = {}
        self._served: list[_Request] = []
        self._decoding: Generator[Frame | Damage, None, None] | None = None
        self.stopped = False

    def run(self, task: Callable[[Reader], Result]) -> Result:
        with self._turn:
            try:
                return task(self._frames)
            finally:
                self._n_running -= 1
                if (request := self._requests.pop(threading.get_ident(), None)) is not None:
                    request.ended = True
                self._turn.notify_all()

    def close(self) -> None:
        if self._decoding is not None:
            self._decoding.close()

    def _frames(
        self, source: Source, view: View, spans: Sequence[Span], snapshots: Snapshots | None, report: ReportDamage
    ) -> Generator[Frame, None, None]:
        request = self._requests[threading.get_ident()] = _Request(source, spans)
        try:
            while request.items or not request.ended:
                if self.stopped:
                    raise CancelledError
                request.hungry = not request.items
                if request.items:
                    if isinstance(item := request.items.popleft(), Damage):
                        report(item)
                    else:
                        yield item
                elif sum(each.hungry for each in self._requests.values()) < self._n_running:
                    self._turn.wait()
                else:
                    self._decode(view, snapshots)
                    self._turn.notify_all()
            if request.error is not None:
                raise request.error
        finally:
            request.hungry, request.ended = False, True

    def _decode(self, view: View, snapshots: Snapshots | None) -> None:
        """Some more frames. A task that asks while a decoding is under way waits for the next one."""
        if self._decoding is None or all(each.ended for each in self._served):
            self.close()
            self._served = list(self._requests.values())
            self._decoding = read_together([(each.source, each.spans) for each in self._served], view, snapshots)
        wanted, error = FRAMES_A_TURN * len(self._served), None
        try:
            for item in islice(self._decoding, wanted):
                wanted -= 1
                for request in self._served if isinstance(item, Damage) else [self._served[item.subject]]:
                    if not request.ended:
                        request.items.append(item)
        except Exception as failure:
            error = failure
        for request in self._served:
            request.hungry, request.ended, request.error = False, request.ended or wanted > 0, error


def with_one_decoding(tasks: Sequence[Callable[[Reader], Result]]) -> list[Result]:
    """The results of tasks that each read a subject of one video, in one view, with the reader that they are given."""
    sharing, state = _Sharing(len(tasks)), dict(vars(this_thread))
    with ThreadPoolExecutor(len(tasks), "kinetrace", lambda: vars(this_thread).update(state)) as pool:
        try:
            return [future.result() for future in [pool.submit(sharing.run, task) for task in tasks]]
        finally:
            sharing.stopped = True
            pool.shutdown()
            sharing.close()
