"""Runs a network on batches of pictures, on any device and from any number of threads."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import numpy as np
import torch

from kinetrace.errors import UsageError
from kinetrace.runtime.arrays import Bytes, Floats
from kinetrace.runtime.devices import checked_device
from kinetrace.runtime.threads import check_cancelled

CPU_BATCH, GPU_BATCH = 10, 64


def device_named(name: str) -> torch.device:
    present: dict[str, Callable[[], bool]] = {
        "cuda": torch.cuda.is_available,
        "mps": torch.backends.mps.is_available,
        "cpu": lambda: True,
    }
    if checked_device(name) == "auto":
        name = next(kind for kind, available in present.items() if available())
    if not present[name]():
        raise UsageError(f"PyTorch finds no {name} device here. Use --device cpu, or install its build for the GPU.")
    return torch.device(name)


def quickest_type(device: torch.device) -> torch.dtype:
    """Where bfloat16 is only emulated, it is much slower than float32."""
    if device.type != "cpu":
        return torch.float16
    return torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32


def mixed_precision(device: torch.device) -> AbstractContextManager[object]:
    kind = quickest_type(device)
    return nullcontext() if kind == torch.float32 else torch.autocast(device.type, kind)


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


class Runner:
    """On a CPU each caller computes on its own thread. A GPU is taken in turns, while the other callers decode."""

    def __init__(self, forward: Callable[[torch.Tensor], torch.Tensor], device: torch.device) -> None:
        self._forward, self._device, self._batch = forward, device, CPU_BATCH if device.type == "cpu" else GPU_BATCH
        self._turn: AbstractContextManager[object] = nullcontext() if device.type == "cpu" else threading.Lock()

    def __call__(self, pictures: Bytes) -> Floats:
        if not len(pictures):  # A blank one tells the width.
            return self(np.zeros((1, *pictures.shape[1:]), np.uint8))[:0]
        outputs = []
        for batch in torch.split(torch.from_numpy(pictures), self._batch):
            check_cancelled()
            with self._turn, torch_threads(1), torch.inference_mode():
                outputs.append(self._forward(batch.to(self._device)).float().cpu())
        return np.asarray(torch.cat(outputs), np.float32)
