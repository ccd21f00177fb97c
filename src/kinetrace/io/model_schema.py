"""The schema of model format 2: the tag of each kind of part, and how parts become JSON and arrays.

`docs/model-format.md` lists every part's keys, and a test holds the code to that list.
"""

import math
from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import msgspec
import numpy as np
from numpy.typing import NDArray

from kinetrace.data.actions import Action, TimeUsed
from kinetrace.embedding.analysis import Analysis
from kinetrace.embedding.embedder import Embedder, Stream
from kinetrace.encoding.bag import BagChannel, BagEncoder
from kinetrace.encoding.embeddings import FusedEncoder, MeanEncoder
from kinetrace.encoding.fisher import FisherChannel, FisherEncoder
from kinetrace.encoding.mixture import Mixture
from kinetrace.encoding.pca import PCA
from kinetrace.encoding.projection import Projection
from kinetrace.encoding.spectral import LaplacianEncoder, OffsetEncoder
from kinetrace.encoding.words import Vocabulary
from kinetrace.features.networks import Backbone, Inception
from kinetrace.features.pyramid import Pyramid
from kinetrace.features.stacks import Stacks
from kinetrace.features.stip import InterestPoints
from kinetrace.features.trajectories import Trajectories
from kinetrace.heads.calibration import Softmax
from kinetrace.heads.clips import ClipHead
from kinetrace.heads.hcrf import Hcrf
from kinetrace.heads.machines import KernelSVM, LinearSVM
from kinetrace.heads.readout import Readout
from kinetrace.heads.temporal import TemporalHead, Term
from kinetrace.heads.window_hcrf import WindowHCRF
from kinetrace.heads.window_svm import WindowHead
from kinetrace.heads.window_vote import WindowVote
from kinetrace.inference.detector import Detector
from kinetrace.timeline.repetitions import Cycle
from kinetrace.timeline.segmenter import Segmenter, Timing
from kinetrace.video.view import View

Arrays = dict[str, NDArray[Any]]

LARGEST_MODEL_BYTES = 4 * 2**30
SPARSE_SIZE = 2**20  # a larger array that is mostly zeros is stored as a mask and the other values

PARTS: dict[str, type] = {
    "action": Action,
    "time_used": TimeUsed,
    "embedder": Embedder,
    "analysis": Analysis,
    "view": View,
    "trajectories": Trajectories,
    "pyramid": Pyramid,
    "stip": InterestPoints,
    "stacks": Stacks,
    "backbone": Backbone,
    "inception": Inception,
    "fisher": FisherEncoder,
    "fisher_channel": FisherChannel,
    "bag": BagEncoder,
    "bag_channel": BagChannel,
    "offsets": OffsetEncoder,
    "laplacians": LaplacianEncoder,
    "mean": MeanEncoder,
    "fused": FusedEncoder,
    "descriptor_projection": Projection,
    "mixture": Mixture,
    "vocabulary": Vocabulary,
    "stream": Stream,
    "pca": PCA,
    "linear_svm": LinearSVM,
    "kernel_svm": KernelSVM,
    "clip_head": ClipHead,
    "softmax": Softmax,
    "window_vote": WindowVote,
    "hcrf": Hcrf,
    "detector": Detector,
    "temporal_head": TemporalHead,
    "term": Term,
    "window_head": WindowHead,
    "window_hcrf": WindowHCRF,
    "readout": Readout,
    "segmenter": Segmenter,
    "timing": Timing,
    "cycle": Cycle,
}
_TAGS = {kind: tag for tag, kind in PARTS.items()}


@cache
def stored_fields(kind: Any) -> dict[str, Any]:
    """The keys of a part, with their types. A field that is not compared, such as a device, is not stored."""
    hints = get_type_hints(kind)
    return {each.name: hints[each.name] for each in fields(kind) if each.compare}


def describe(value: object, arrays: Arrays, path: str = "") -> Any:
    """`value` as JSON. Each array in it is put into `arrays` under its path, which stands in its place."""
    if isinstance(value, np.ndarray):
        array = np.ascontiguousarray(value)
        if array.size > SPARSE_SIZE and np.count_nonzero(nonzero := array != 0) < array.size / 2:
            arrays[f"{path}.mask"], arrays[path] = np.packbits(nonzero), array[nonzero]
            return {"sparse": path, "shape": list(array.shape)}
        arrays[path] = array
        return path
    if is_dataclass(value):
        tag = {"part": _TAGS[type(value)]} if path else {}
        return tag | describe({name: getattr(value, name) for name in stored_fields(type(value))}, arrays, path)  # type: ignore[arg-type]
    if isinstance(value, dict):
        return {key: describe(each, arrays, f"{path}.{key}" if path else key) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [describe(each, arrays, f"{path}.{at}") for at, each in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


class Builder:
    """The reverse of `describe`. A value of the wrong type raises an error, and no array is used twice."""

    def __init__(self, arrays: Arrays) -> None:
        self._arrays, self._room = arrays, LARGEST_MODEL_BYTES

    def build(self, value: Any, kind: Any) -> Any:
        choices = get_args(kind) if get_origin(kind) in (Union, UnionType) else (kind,)
        if value is None and NoneType in choices:
            return None
        kind, *others = (choice for choice in choices if choice is not NoneType)
        if is_dataclass(kind):
            if (kind := PARTS[value["part"]] if others or "part" in value else kind) not in choices:
                raise ValueError("a part is of the wrong kind")
            return kind(
                **{name: self.build(value[name], own) for name, own in stored_fields(kind).items() if name in value}
            )
        if get_origin(kind) is np.ndarray:
            return self._array(value, get_args(get_args(kind)[1])[0])
        if get_origin(kind) in (list, Sequence):
            return [self.build(each, get_args(kind)[0]) for each in msgspec.convert(value, list)]
        if get_origin(kind) is dict:
            return {key: self.build(each, get_args(kind)[1]) for key, each in value.items()}
        return msgspec.convert(value, kind)

    def _array(self, stored: str | dict[str, Any], dtype: type) -> NDArray[Any]:
        array = self._arrays.pop(stored if isinstance(stored, str) else stored["sparse"])
        if array.dtype != dtype or not np.isfinite(array).all():
            raise ValueError("an array does not hold finite numbers of its type")
        if isinstance(stored, str):
            return array
        mask, size = (
            self._arrays.pop(f"{stored['sparse']}.mask"),
            math.prod(msgspec.convert(stored["shape"], list[int])),
        )
        self._room -= size * array.itemsize
        if self._room < 0 or mask.shape != (-(-size // 8),):
            raise ValueError("a sparse array does not fit its shape")
        whole = np.zeros(size, array.dtype)
        whole[np.unpackbits(mask, count=size).view(bool)] = array
        return whole.reshape(stored["shape"])
