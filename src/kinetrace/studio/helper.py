"""A process for heavy work. The server stays quick beside it, and stopping the work is ending the process."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
from concurrent.futures import CancelledError
from importlib import import_module
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, cast

from kinetrace.errors import KinetraceError
from kinetrace.runtime.faults import explanation
from kinetrace.runtime.subprocesses import apply_niceness_to_session

log = logging.getLogger("kinetrace")

NICENESS = 10


def _end_with_parent() -> None:
    cast(BaseProcess, multiprocessing.parent_process()).join()
    os._exit(0)


def _serve(line: Connection, module: str, kind: str, arguments: tuple[object, ...], niceness: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    if sys.platform != "win32":
        os.setsid()
        os.nice(niceness)
        apply_niceness_to_session()
    log.setLevel(logging.CRITICAL)  # What a person should know travels with the results, to the page.
    worker = getattr(import_module(module), kind)(*arguments, lambda *progress: line.send(("progress", progress)))
    try:
        while True:
            method, given = line.recv()
            try:
                answer = ("result", getattr(worker, method)(*given))
            except KinetraceError as error:
                answer = ("error", error)
            except Exception as error:
                if (message := explanation(error)) is None:
                    log.critical("Please report this fault.", exc_info=error)
                answer = ("error", KinetraceError(message or f"An internal error, shown in the terminal: {error!r}"))
            line.send(answer)
    except (EOFError, ConnectionError):
        os._exit(0)


class Helper:
    """Holds an instance of the class `kind` of `module`, made from `arguments` and a `Progress`, in another process.

    The class is named and not passed, so that the server imports none of what it needs. The process starts with the
    first call, and again after any `stop`. `progress` is the stage, the tasks done and their total, during a call.
    """

    def __init__(self, module: str, kind: str, *arguments: object, niceness: int = NICENESS) -> None:
        self._recipe, self._turn, self._state = (module, kind, arguments, niceness), threading.Lock(), threading.Lock()
        self._running: tuple[BaseProcess, Connection] | None = None
        self._allowed = True
        self.progress: tuple[str, int, int] | None = None

    def _line(self) -> Connection:
        with self._state:
            if not self._allowed:
                raise CancelledError
            if self._running is None:
                context = multiprocessing.get_context("spawn")
                ours, theirs = context.Pipe()
                process = context.Process(target=_serve, args=(theirs, *self._recipe), daemon=True)
                process.start()
                theirs.close()
                self._running = process, ours
            return self._running[1]

    def call(self, method: str, *arguments: object) -> Any:
        """The method's result or error. Calls take turns. Raises `CancelledError` if the helper is stopped."""
        with self._turn:
            line = self._line()
            try:
                line.send((method, arguments))
                while (answer := line.recv())[0] == "progress":
                    self.progress = answer[1]
            except (EOFError, OSError):
                with self._state:
                    if self._running is None:
                        raise CancelledError from None
                    self._end()
                raise KinetraceError("The work was ended from outside, most likely for lack of memory.") from None
            finally:
                self.progress = None
        if answer[0] == "error":
            raise answer[1]
        return answer[1]

    @property
    def stopped(self) -> bool:
        return not self._allowed

    def stop(self) -> None:
        """Ends any call, and refuses others until `resume`."""
        self._allowed = False
        self.interrupt()

    def interrupt(self) -> None:
        """Ends any call."""
        with self._state:
            self._end()

    def resume(self) -> None:
        self._allowed = True

    def _end(self) -> None:
        if self._running is not None:
            self._running[0].kill()
            self._running[0].join()
            self._running = None
