"""The one way in which hot loops are compiled."""

import logging
from collections.abc import Callable
from typing import TypeVar, cast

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
    return cast(
        Function,
        numba.njit(cache=True, nogil=True, fastmath=True, forceinline=True, error_model="numpy")(function),
    )


def template(function: Function) -> Function:
    """Code that is pasted into the kernels that call it, so that their constant arguments unroll its loops."""
    return cast(Function, numba.njit(inline="always", fastmath=True, error_model="numpy")(function))


class _CompileNotice(event.Listener):
    """Explains the wait on the first run. Loading from the cache raises no compile event."""

    said = False

    def on_start(self, event: event.Event) -> None:
        if not self.said and str(event.data["dispatcher"].py_func.__module__).startswith("kinetrace."):
            self.said = True
            logging.getLogger("kinetrace").warning(
                "Compiling kernels for this processor. This happens once, and takes about half a minute."
            )

    def on_end(self, event: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())  # type: ignore[no-untyped-call]
