"""The one way in which hot loops are compiled."""

import logging
import os
import stat
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compile `function` on first use, keep the machine code on disk, and run it without the GIL.

    Numba's cache misses changes in other files, so a kernel calls only kernels of its own file.
    Inner loops index with `np.uintp`: the check for a negative index would stop them vectorising.
    Kernels are inlined into their callers. A call would go to whichever copy was loaded first, and copies round
    differently, so the run that compiles would not give the results of later ones.
    """
    compiled = partial(numba.njit, function, nogil=True, fastmath=True, forceinline=True, error_model="numpy")
    with suppress(RuntimeError):  # Numba can write neither beside the source nor in the user's home.
        return cast(Function, compiled(cache=True))
    config = cast(Any, numba.config)
    chosen = config.CACHE_DIR
    try:
        config.CACHE_DIR = str(_private_folder())  # It is read here and now, so other users of Numba never see it.
        return cast(Function, compiled(cache=True))
    except (OSError, RuntimeError):
        _CompileNotice.kept = False
        return cast(Function, compiled(cache=False))
    finally:
        config.CACHE_DIR = chosen


def _private_folder() -> Path:
    """A lasting one among the temporary files. What lies there is run, so nobody else may be able to write to it."""
    user = 0 if sys.platform == "win32" else os.getuid()  # On Windows each user has their own temporary folder.
    folder = Path(tempfile.gettempdir(), f"kinetrace-kernels-{user}")
    folder.mkdir(0o700, exist_ok=True)
    status = folder.lstat()
    if sys.platform != "win32" and (not stat.S_ISDIR(status.st_mode) or status.st_uid != user or status.st_mode & 0o22):
        raise PermissionError(folder)
    return folder


def template(function: Function) -> Function:
    """Code that is pasted into the kernels that call it, so that their constant arguments unroll its loops."""
    return cast(Function, numba.njit(inline="always", fastmath=True, error_model="numpy")(function))


class _CompileNotice(event.Listener):
    """Explains the wait on the first run. Loading from the cache raises no compile event."""

    said, kept = False, True

    def on_start(self, event: event.Event) -> None:
        if not self.said and str(event.data["dispatcher"].py_func.__module__).startswith("kinetrace."):
            self.said = True
            logging.getLogger("kinetrace").warning(
                "Compiling kernels for this processor. This happens once, and takes about half a minute."
                if self.kept
                else "Compiling kernels, which takes about half a minute. "
                "To keep them for the next run, set NUMBA_CACHE_DIR to a folder that you can write to."
            )

    def on_end(self, event: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())  # type: ignore[no-untyped-call]
