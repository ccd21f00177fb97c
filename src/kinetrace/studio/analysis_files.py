"""A project's embedder and feature sequences on disk. Unlike the cache, they stay for as long as the project."""

import math
import shutil
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from kinetrace.data.sequences import FeatureSequence, Steps
from kinetrace.embedding.embedder import Embedder
from kinetrace.errors import ModelError
from kinetrace.io.model_file import read_model, write_model
from kinetrace.options import Options
from kinetrace.runtime.files import Spool, Spooled, atomic_write
from kinetrace.studio.messages import Analysed


@dataclass(frozen=True)
class _EmbedderFile:
    method: str
    embedder: Embedder


class _FileSpool(Spool):
    """Reads rows from a file of its own, which is open only meanwhile: a project may have thousands."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path

    def get(self, receipt: Spooled) -> NDArray[Any]:
        values = np.fromfile(self._path, receipt.dtype, math.prod(receipt.shape), offset=receipt.offset)
        return values.reshape(receipt.shape)


def load_embedder(folder: Path) -> Embedder | None:
    try:
        return read_model(folder / "embedder", _EmbedderFile).embedder
    except ModelError:
        return None


def save_embedder(folder: Path, embedder: Embedder) -> None:
    write_model(folder / "embedder", _EmbedderFile(Options().method, embedder))


class SequenceFiles:
    """Those of one embedder. Its key covers kinetrace's own code, so none is read that another release made."""

    def __init__(self, folder: Path, embedder: Embedder) -> None:
        self.embedder, self._folder = embedder, folder / embedder.key

    def remove_others(self) -> None:
        for other in self._folder.parent.iterdir():
            if other.is_dir() and other != self._folder:
                shutil.rmtree(other, ignore_errors=True)

    def save(self, name: str, sequence: FeatureSequence) -> None:
        with atomic_write(self._folder / f"{name}.values") as file:
            for rows, _ in sequence.pieces(0, 0):
                file.write(np.asarray(sequence.values[rows], "<f2").tobytes())
        with atomic_write(self._folder / f"{name}.steps") as file:
            np.savez(file, *astuple(sequence.steps))

    def load(self, name: str) -> FeatureSequence:
        with np.load(self._folder / f"{name}.steps") as arrays:
            steps = Steps(*arrays.values())
        shape = (len(steps), max(columns.stop for columns in self.embedder.columns.values()))
        values = Spooled(_FileSpool(self._folder / f"{name}.values"), 0, shape, np.dtype("<f2"))
        return self.embedder.sequence(steps, values)

    def save_analysed(self, key: str, analysed: Analysed) -> None:
        """Call it last: a video counts as analysed once this is there."""
        with atomic_write(self._folder / f"{key}.json") as file:
            file.write(msgspec.json.encode(analysed))

    def load_analysed(self, key: str) -> Analysed | None:
        try:
            return msgspec.json.decode((self._folder / f"{key}.json").read_bytes(), type=Analysed)
        except (OSError, msgspec.MsgspecError):
            return None
