"""Learn actions from your own videos and recognise them, on an ordinary CPU.

model = kinetrace.train("clips/")
model.predict("new.mp4").label
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kinetrace.api import check, evaluate, extract, extract_all, load, review, train
    from kinetrace.datasets.annotated import Labels
    from kinetrace.errors import KinetraceError
    from kinetrace.recognizer.extraction import Features
    from kinetrace.recognizer.live import Watcher
    from kinetrace.recognizer.model import Model, Prediction
    from kinetrace.timeline.segments import LiveEvent, Segment

__version__ = "0.3.0"
__all__ = [
    "Features",
    "KinetraceError",
    "Labels",
    "LiveEvent",
    "Model",
    "Prediction",
    "Segment",
    "Watcher",
    "check",
    "evaluate",
    "extract",
    "extract_all",
    "load",
    "review",
    "train",
]

_HOMES = {
    "Features": "recognizer.extraction",
    "KinetraceError": "errors",
    "Labels": "datasets.annotated",
    "LiveEvent": "timeline.segments",
    "Segment": "timeline.segments",
    "Watcher": "recognizer.live",
    "Model": "recognizer.model",
    "Prediction": "recognizer.model",
}


def __getattr__(name: str) -> object:
    """Import on first use, so that `kinetrace --help` does not wait for Numba."""
    if name not in __all__:
        raise AttributeError(f"module 'kinetrace' has no attribute '{name}'")
    return getattr(import_module(f"kinetrace.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
