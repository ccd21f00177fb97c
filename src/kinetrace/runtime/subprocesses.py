"""Runs decoding in child processes, so that a decoder that crashes or hangs costs only its file.

A child imports neither Numba nor the user's script. It serves any number of files. So that `jobs` stays the limit, it
works ahead of its caller only if that has a core to spare.
"""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, TypeVar

from kinetrace.errors import KinetraceError, VideoError
from kinetrace.runtime.threads import check_cancelled, this_thread

Item = TypeVar("Item")

STALL_SECONDS = 30.0
WATCH_SECONDS = 0.25
BATCH_BYTES = 900_000  # fits the pipe, so that a batch takes one switch between the processes
# With the pad, batches reuse memory.
ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1", "MALLOC_TOP_PAD_": str(2**23)}
START = "import sys; sys.path[:] = sys.argv[1:]; from kinetrace.runtime.subprocesses import serve; serve()"


class _Child:
    def __init__(self) -> None:
        command, pipe = [sys.executable, "-P", "-c", START, *sys.path], subprocess.PIPE
        environment = os.environ | ENVIRONMENT
        # In a session of its own it does not see Ctrl-C. It ends when its input closes.
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment, start_new_session=True)
        self._silence: float | None = None
        self._cancelled: threading.Event | None = None
        self.stalled = False
        threading.Thread(target=self._watch, name="kinetrace-watchdog", daemon=True).start()

    def _watch(self) -> None:
        """Counts its own beats and not the clock, which runs on while a job is suspended."""
        while self.process.returncode is None:
            time.sleep(WATCH_SECONDS)
            if (silence := self._silence) is not None:
                self._silence, self.stalled = silence + WATCH_SECONDS, silence > STALL_SECONDS
                if self.stalled or (self._cancelled is not None and self._cancelled.is_set()):
                    self.process.kill()
                    return

    def tell(self, message: object) -> None:
        assert self.process.stdin is not None
        self.process.stdin.write(pickle.dumps(message))
        self.process.stdin.flush()

    def answer(self) -> Any:
        assert self.process.stdout is not None
        self._cancelled, answer = this_thread.cancelled, None
        try:
            while answer is None:  # None is a sign of life.
                self._silence = 0.0
                answer = pickle.load(self.process.stdout)
        finally:
            self._silence = None
        return answer

    def cause_of_death(self) -> str:
        if self.stalled:
            return f"the decoder hung for {STALL_SECONDS:g} s on it. Copy or export it again."
        with suppress(subprocess.TimeoutExpired):
            if sys.platform != "win32" and self.process.wait(1) == -signal.SIGKILL:
                return "the system killed its decoder, most likely for lack of memory. Use fewer --jobs."
        return "the decoder crashed on it. Copy or export it again."

    def release(self, sound: bool, asked: bool) -> None:
        """Keep it for the next file, if it is `sound`. An answer that was `asked` for must be taken first."""
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            if sound and (not asked or self.answer()):
                _idle.append(self)
                return
        self.end()

    def end(self) -> None:
        """Asking first lets a child that is writing a file take its partial copy away."""
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired, OSError, ValueError):
            self.process.communicate(timeout=1)
        self.process.kill()
        self.process.wait()


_idle: list[_Child] = []


@atexit.register
def _end_all() -> None:
    while _idle:
        _idle.pop().end()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_idle.clear)


def start_early() -> None:
    """Let a child load FFmpeg while the caller loads everything else."""
    if not _idle:
        _idle.append(_Child())


def _taken() -> _Child:
    with suppress(IndexError):
        while (child := _idle.pop()).process.poll() is not None:
            child.end()
        return child
    return _Child()


def stream_from_subprocess(
    name: str, work: Callable[..., Generator[Item, None, None]], *arguments: object
) -> Generator[Item, None, None]:
    """The items of `work(*arguments)`, which reads the video called `name` in a child."""
    child, ahead, more = _taken(), this_thread.spare_core, True
    sound = asked = False
    try:
        child.tell((Path.cwd(), work, arguments))
        while more:
            items, more, error = child.answer()
            if asked := more and ahead:
                child.tell(True)
            sound = True
            yield from items
            if error is not None:
                raise error if isinstance(error, KinetraceError) else VideoError(f"{name}: {error}")
            if more:
                sound = False
                if not asked:
                    child.tell(True)
    except (EOFError, OSError, pickle.UnpicklingError):
        check_cancelled()
        raise VideoError(f"{name}: {child.cause_of_death()}") from None
    finally:
        child.release(sound, asked)


def _once(work: Callable[..., Item], *arguments: object) -> Generator[Item, None, None]:
    yield work(*arguments)


def run_in_subprocess(name: str, work: Callable[..., Item], *arguments: object) -> Item:
    results: list[Item] = list(stream_from_subprocess(name, _once, work, *arguments))
    return results[0]


class _Pulse:
    """In a child, where to send signs of life and when the last was sent."""

    line: IO[bytes] | None = None
    last = 0.0


def heartbeat() -> None:
    """Work that gives no item for a long time calls this as it gets on."""
    if _Pulse.line is not None and time.monotonic() - _Pulse.last > WATCH_SECONDS:
        _send(None)


@contextmanager
def memory_capped(room: int) -> Iterator[None]:
    """For work in a child, which fails or dies if it asks for more than so many bytes. Only Linux enforces it."""
    with ExitStack() as restoring:
        if sys.platform == "linux":
            import resource

            soft, hard = resource.getrlimit(resource.RLIMIT_AS)
            cap = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize() + room
            resource.setrlimit(resource.RLIMIT_AS, (cap if soft == resource.RLIM_INFINITY else min(cap, soft), hard))
            restoring.callback(resource.setrlimit, resource.RLIMIT_AS, (soft, hard))
        yield


def _send(answer: object) -> None:
    assert _Pulse.line is not None
    pickle.dump(answer, _Pulse.line, protocol=5)  # Pixels then go into the pipe without another copy.
    _Pulse.line.flush()
    _Pulse.last = time.monotonic()


def _batch(items: Generator[Any, None, None]) -> tuple[list[Any], bool, Exception | str | None]:
    """Some items, whether more follow, and any error."""
    batch, size = [], 0
    try:
        for item in items:
            batch.append(item)
            if (size := size + getattr(item, "nbytes", 0)) > BATCH_BYTES - size / len(batch):
                return batch, True, None
    except KinetraceError as error:
        return batch, False, error
    except MemoryError:
        return batch, False, "its decoder ran out of memory. Use fewer --jobs, or export it smaller."
    except Exception as error:  # Whatever a strange file makes the decoder raise costs only that file.
        return batch, False, f"it cannot be decoded ({type(error).__name__}: {error}). Copy or export it again."
    return batch, False, None


def apply_niceness_to_session() -> None:
    """For a process that leads a session. Linux may share the cores among sessions first, whatever their niceness."""
    if sys.platform == "linux" and (niceness := os.nice(0)):
        with suppress(OSError):
            Path("/proc/self/autogroup").write_text(str(niceness))


def serve() -> None:
    """The child's loop. A message is new work, or True for more of the present work."""
    _Pulse.line = os.fdopen(os.dup(1), "wb")
    for output in (1, 2):  # A crashing library's last words would only confuse.
        os.dup2(os.open(os.devnull, os.O_WRONLY), output)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    apply_niceness_to_session()
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(_Pulse.line, fcntl.F_SETPIPE_SZ, 2**20)
    import av  # noqa: F401 - ahead of the first work

    with suppress(EOFError, OSError, pickle.UnpicklingError, SystemExit):
        message = pickle.load(sys.stdin.buffer)
        while True:
            folder, work, arguments = message
            os.chdir(folder)
            message = True
            with closing(work(*arguments)) as items:
                while message is True:
                    _send(_batch(items))
                    message = pickle.load(sys.stdin.buffer)
    os._exit(0)
