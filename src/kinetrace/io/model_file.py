"""The model file: safetensors arrays, with one JSON description in the metadata. Loading runs no code."""

import hashlib
import json
from pathlib import Path
from typing import TypeVar

import msgspec
import numpy as np
import safetensors.numpy

from kinetrace.errors import ModelError
from kinetrace.io import model_format_1
from kinetrace.io.model_schema import LARGEST_MODEL_BYTES, Arrays, Builder, describe
from kinetrace.methods import METHODS
from kinetrace.runtime.files import atomic_write

Root = TypeVar("Root")

FORMAT_VERSION = 2
METADATA_KEY = "kinetrace"
LARGEST_DESCRIPTION_BYTES = 16 * 2**20
LARGEST_NUMBER = 2**32


def _checksum(description: object, arrays: Arrays) -> str:
    digest = hashlib.sha256(json.dumps(description, sort_keys=True).encode())
    for name in sorted(arrays):
        digest.update(f"{name} {arrays[name].dtype.name} {arrays[name].shape}".encode())
        digest.update(np.ascontiguousarray(arrays[name]).reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


def write_model(path: Path, model: object) -> None:
    arrays: Arrays = {}
    description = describe(model, arrays)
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


def read_model(path: Path, kind: type[Root]) -> Root:
    """The file as an instance of `kind`, the class whose fields are the top keys of the description."""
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
        description = model_format_1.migrated(header["model"], arrays) if header["format"] == 1 else header["model"]
        model: Root = Builder(arrays).build(description, kind)
        return model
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
