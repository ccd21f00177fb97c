"""The model file: safetensors arrays, with one JSON description in the metadata. Loading runs no code."""

import hashlib
import json
import math
from pathlib import Path
from typing import Any, get_args

import msgspec
import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from kinetrace.errors import ModelError
from kinetrace.recognizer.analysis import Analysis
from kinetrace.recognizer.clip_classifier import ClipClassifier
from kinetrace.recognizer.detector import Detector
from kinetrace.recognizer.methods import FEATURES, METHODS
from kinetrace.recognizer.model import Action, Model, TimeUsed
from kinetrace.runtime.files import atomic_write
from kinetrace.video.view import View

FORMAT_VERSION = 1
METADATA_KEY = "kinetrace"
LARGEST_MODEL_BYTES, LARGEST_DESCRIPTION_BYTES = 4 * 2**30, 16 * 2**20
LARGEST_NUMBER = 2**32
SPARSE_SIZE = 2**20  # a larger array that is mostly zeros is stored as a mask and the other values

Arrays = dict[str, NDArray[Any]]


def _checksum(description: object, arrays: Arrays) -> str:
    digest = hashlib.sha256(json.dumps(description, sort_keys=True).encode())
    for name in sorted(arrays):
        digest.update(f"{name} {arrays[name].dtype.name} {arrays[name].shape}".encode())
        digest.update(np.ascontiguousarray(arrays[name]).reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


def save(model: Model, path: Path) -> None:
    arrays: Arrays = {}

    def name_for(value: object) -> object:
        if isinstance(value, np.generic):
            return value.item()
        name, array = f"array{len(arrays)}", np.ascontiguousarray(value)
        if array.size > SPARSE_SIZE and np.count_nonzero(nonzero := array != 0) < array.size / 2:
            arrays[f"{name}.mask"], arrays[name] = np.packbits(nonzero), array[nonzero]
            return {"sparse": name, "shape": array.shape}
        arrays[name] = array
        return name

    description = msgspec.to_builtins(model, enc_hook=name_for) | {"features": model.analysis.extractor.name}
    del description["analysis"]["device"]
    header = {"format": FORMAT_VERSION, "sha256": _checksum(description, arrays), "model": description}
    with atomic_write(path) as file:
        file.write(safetensors.numpy.save(arrays, {METADATA_KEY: json.dumps(header)}))


def _number(text: str) -> float:
    if not abs(number := float(text)) <= LARGEST_NUMBER:
        raise ValueError("a number is out of range")
    return number


def _whole(text: str) -> int:
    return int(_number(text))


def _check_size(path: Path) -> None:
    with path.open("rb") as file:
        description = int.from_bytes(file.read(8), "little")
    if path.stat().st_size > LARGEST_MODEL_BYTES or LARGEST_DESCRIPTION_BYTES < description < path.stat().st_size:
        raise ModelError(
            f"{path}: above the limit of {LARGEST_MODEL_BYTES // 2**30} GB for a model, or of "
            f"{LARGEST_DESCRIPTION_BYTES // 2**20} MB for its description. Check that this is the right file."
        )


def load(path: Path) -> Model:
    try:
        if not path.is_file():
            raise ModelError(f"{path}: no such model file. Check the path, or make one with 'kinetrace train'.")
        _check_size(path)
        with safetensors.safe_open(path, framework="numpy") as file:
            header = json.loads(
                file.metadata()[METADATA_KEY], parse_float=_number, parse_int=_whole, parse_constant=_number
            )
            if header["format"] > FORMAT_VERSION or header["model"]["method"] not in METHODS:
                raise ModelError(
                    f"{path}: this model is damaged or from a newer kinetrace. Upgrade kinetrace, or train again."
                )
            arrays: Arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if header["sha256"] != _checksum(header["model"], arrays):
            raise ValueError("wrong checksum")
        return _assembled(header["model"], arrays)
    except OSError as error:
        raise ModelError(
            f"{path}: cannot read it ({error.strerror or error}). Check the path and its permissions."
        ) from error
    except (
        safetensors.SafetensorError,
        msgspec.MsgspecError,
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        RecursionError,
        ArithmeticError,
    ) as error:
        raise ModelError(f"{path}: not a kinetrace model, or a damaged one. Copy it again, or train again.") from error


def _assembled(description: dict[str, Any], arrays: Arrays) -> Model:
    room = LARGEST_MODEL_BYTES

    def array_of(kind: Any, stored: str | dict[str, Any]) -> NDArray[Any]:
        nonlocal room
        array = arrays.pop(stored if isinstance(stored, str) else stored["sparse"])
        if array.dtype != get_args(get_args(kind)[1])[0] or not np.isfinite(array).all():
            raise ValueError("an array does not hold finite floats")
        if isinstance(stored, str):
            return array
        mask, size = arrays.pop(f"{stored['sparse']}.mask"), math.prod(msgspec.convert(stored["shape"], list[int]))
        if (room := room - size * array.itemsize) < 0 or mask.shape != (-(-size // 8),):
            raise ValueError("a sparse array does not fit its shape")
        whole = np.zeros(size, array.dtype)
        whole[np.unpackbits(mask, count=size).view(bool)] = array
        return whole.reshape(stored["shape"])

    def part(value: object, kind: Any) -> Any:
        return msgspec.convert(value, kind, dec_hook=array_of)

    method, analysis = METHODS[description["method"]], description["analysis"]
    if description["features"] not in method.features:
        raise ValueError("the features do not fit the method")
    return Model(
        description["method"],
        Analysis(
            part(analysis["view"], View),
            part(analysis["extractor"], FEATURES[description["features"]]),
            part(analysis.get("network"), method.network),
        ),
        part(description["encoder"], method.encoder),
        part(description["classifier"], ClipClassifier | None),
        part(description["detector"], Detector if method.detects else None),
        part(description["actions"], list[Action]),
        part(description["time_used"], TimeUsed | None),
        part(description["seed"], int),
        part(description["fingerprints"], list[str]),
    )
