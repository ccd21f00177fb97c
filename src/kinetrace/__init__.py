"""Learn actions from your own videos and recognise them, on an ordinary CPU.

model = kinetrace.train("clips/")
model.predict("new.mp4").label
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kinetrace.api import check, evaluate, extract, extract_all, load, review, track, train
    from kinetrace.data.events import Event, LiveEvent
    from kinetrace.data.scores import Scores
    from kinetrace.errors import KinetraceError
    from kinetrace.inference.predictions import Prediction
    from kinetrace.inference.search import Match
    from kinetrace.inference.watcher import Watcher
    from kinetrace.io.descriptor_arrays import Features
    from kinetrace.io.label_files import Labels
    from kinetrace.io.listing import read_labels
    from kinetrace.model import Model
    from kinetrace.searching import search
    from kinetrace.timeline.movement import Movement, Zone
    from kinetrace.video.subjects import Region

__version__ = "0.4.0"
__all__ = [
    "Event",
    "Features",
    "KinetraceError",
    "Labels",
    "LiveEvent",
    "Match",
    "Model",
    "Movement",
    "Prediction",
    "Region",
    "Scores",
    "Watcher",
    "Zone",
    "check",
    "evaluate",
    "extract",
    "extract_all",
    "load",
    "read_labels",
    "review",
    "search",
    "track",
    "train",
]

_HOMES = {
    "Event": "data.events",
    "Features": "io.descriptor_arrays",
    "KinetraceError": "errors",
    "Labels": "io.label_files",
    "LiveEvent": "data.events",
    "Match": "inference.search",
    "Model": "model",
    "Movement": "timeline.movement",
    "Region": "video.subjects",
    "Zone": "timeline.movement",
    "Prediction": "inference.predictions",
    "Scores": "data.scores",
    "Watcher": "inference.watcher",
    "read_labels": "io.listing",
    "search": "searching",
}


def __getattr__(name: str) -> object:
    """Import on first use, so that `kinetrace --help` does not wait for Numba."""
    if name not in __all__:
        raise AttributeError(f"module 'kinetrace' has no attribute '{name}'")
    return getattr(import_module(f"kinetrace.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
