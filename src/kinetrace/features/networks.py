"""What a model holds of its network. PyTorch is imported only when one is run."""

import threading
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Any

from kinetrace.errors import UsageError
from kinetrace.runtime.arrays import Bytes, Floats
from kinetrace.video.framing import Snapshots

DEFAULT_BACKBONE = "microsoft/xclip-base-patch32"
SNAPSHOTS_PER_REACH = 0.75
WIDTHS = (0.05, 2)  # the least and the most
_loading = threading.Lock()


def deep(module: str) -> Any:
    """A module of `kinetrace.features.deep`, or an error that says how to get what it needs."""
    try:
        return import_module(f"kinetrace.features.deep.{module}")
    except ModuleNotFoundError as error:
        raise UsageError(
            f'This method needs PyTorch and transformers. In the checkout, run: pip install ".[deep]" ({error}).'
        ) from error


@dataclass(frozen=True)
class Backbone:
    """A frozen, pretrained network, shown one colour picture every `ticks` ticks.

    `source` is a name on Hugging Face, whose `revision` is a commit, or a folder, whose `revision` hashes its files.
    """

    name = "backbone"

    source: str
    revision: str
    side: int
    ticks: int

    def __post_init__(self) -> None:
        if not (16 <= self.side <= 1024 and self.ticks >= 1):
            raise ValueError("the backbone's pictures are out of range")

    @classmethod
    def named(cls, source: str | None, reach: int) -> "Backbone":
        found = deep("backbones").resolved(str(source or DEFAULT_BACKBONE))
        return cls(found.source, found.revision, found.side, round(reach / SNAPSHOTS_PER_REACH))

    @property
    def snapshots(self) -> Snapshots:
        return Snapshots(self.side, self.ticks)

    def __call__(self, pictures: Bytes, device: str) -> Floats:
        with _loading:
            runner = deep("backbones").loaded(self.source, self.revision, device)
        outputs: Floats = runner(pictures)
        return outputs


@dataclass(frozen=True, eq=False)
class Inception:
    """The first paper's network, up to its pooled activations. `width` scales GoogLeNet's channels."""

    name = "inception"
    snapshots = None

    width: float
    weights: dict[str, Floats]

    def __post_init__(self) -> None:
        if not WIDTHS[0] <= self.width <= WIDTHS[1]:
            raise ValueError("the network's width is out of range")

    @cached_property
    def _runners(self) -> dict[str, Any]:
        return {}

    def __getstate__(self) -> dict[str, object]:
        return {"width": self.width, "weights": self.weights}

    def __call__(self, pictures: Bytes, device: str) -> Floats:
        with _loading:
            if device not in self._runners:
                self._runners[device] = deep("inception").runner(self.width, self.weights, device)
        outputs: Floats = self._runners[device](pictures)
        return outputs
