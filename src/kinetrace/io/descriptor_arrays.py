"""Descriptors for use outside kinetrace: in memory, or as `.npz` files."""

import zipfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinetrace.data.evidence import unanalysed
from kinetrace.embedding.analysis import Analysis, Part
from kinetrace.embedding.geometry import in_picture
from kinetrace.embedding.mapping import map_parts
from kinetrace.errors import VideoError
from kinetrace.problems import ReportDamage
from kinetrace.runtime.arrays import Floats
from kinetrace.runtime.files import Spool, Spooled, atomic_write
from kinetrace.runtime.workers import Workers
from kinetrace.video.sources import Source, check_clock, subject_name, title_of

FORMAT_VERSION = 1

Array = NDArray[Any]
Piece = dict[str, Array | Spooled]


class Features:
    """A video's local descriptors. `len()` counts them, and `features[name]` has one float32 row for each.

    `keys()` lists the names. Descriptors are held in 8 bits, and widened when they are asked for.
    `subject` is whose they are, or None. Places are pixels of the whole picture in either case.
    """

    def __init__(self, analysis: Analysis, pieces: list[Piece], subject: str | None = None) -> None:
        self._analysis, self._pieces, self.subject = analysis, pieces, subject
        self._channels = {channel.name: channel for channel in analysis.extractor.channels if channel.kind == "motion"}

    def __len__(self) -> int:
        return sum(piece["rows"].shape[0] for piece in self._pieces)

    def __repr__(self) -> str:
        return f"<kinetrace features: {len(self)} of {', '.join(self.keys())}>"

    def keys(self) -> list[str]:
        return [*self._analysis.extractor.geometry, *self._channels]

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def __getitem__(self, name: str) -> Floats:
        return np.concatenate([np.empty((0, *self._row_shape(name)), np.float32), *self._blocks(name, np.float32)])

    def _row_shape(self, name: str) -> tuple[int, ...]:
        channel = self._channels.get(name)
        return self._analysis.extractor.geometry[name] if channel is None else (channel.stop - channel.start,)

    def _blocks(self, name: str, dtype: type[np.floating[Any]]) -> Iterator[Array]:
        channel = self._channels.get(name)
        for piece in self._pieces:
            if channel is None:
                yield np.asarray(piece[name])
            else:
                yield channel.values.astype(dtype).take(np.asarray(piece["rows"])[:, channel.start : channel.stop])

    def save(self, path: str | Path) -> None:
        """Write an `.npz` file, a block at a time."""
        view = self._analysis.view
        with atomic_write(Path(path)) as file, zipfile.ZipFile(file, "w") as archive:
            for name in self.keys():
                dtype = np.float16 if name in self._channels else np.float32
                header = {
                    "descr": np.dtype(dtype).str,
                    "fortran_order": False,
                    "shape": (len(self), *self._row_shape(name)),
                }
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array_header_1_0(member, header)
                    for block in self._blocks(name, dtype):
                        member.write(block.tobytes())
            for name, value in {
                "format": FORMAT_VERSION,
                "size": view.size or 0,
                "frame_rate": view.frame_rate,
            }.items():
                with archive.open(f"{name}.npy", "w") as member:
                    np.save(member, value)


def extracted(
    sources: Sequence[Source], analysis: Analysis, workers: Workers, in_memory: bool = False
) -> Iterator[Features | VideoError]:
    """Each video's features in turn. Unless they are wanted `in_memory`, they wait in temporary files."""
    cache = workers.cache

    def pieces(part: Part, report: ReportDamage) -> list[Piece]:
        check_clock(part.source)
        keep: Callable[[Array], Array | Spooled] = np.asarray if in_memory else Spool().put
        return [
            {
                name: keep(array)
                for name, array in (
                    {"rows": chunk.descriptors["motion"]} | in_picture(chunk.geometry, part.source, analysis.view)
                ).items()
            }
            for chunk in analysis.chunks(part, cache, report, geometry=True)
            if chunk.analysed
        ]

    def joined(parts: Iterator[list[Piece]]) -> list[Piece]:
        return [piece for part in parts for piece in part]

    def features(source: Source, found: list[Piece] | VideoError) -> Features | VideoError:
        if isinstance(found, VideoError):
            return found
        return (
            Features(analysis, found, subject_name(source))
            if found
            else unanalysed(title_of(source), analysis.reach_seconds)
        )

    plans = analysis.plan(list(map(Part, sources)), workers)
    results = map_parts(pieces, plans, workers, "Extracting features", joined)
    return (features(source, found) for source, found in zip(sources, results, strict=True))


def save_arrays(
    sources: Sequence[Source], paths: Sequence[Path], analysis: Analysis, workers: Workers
) -> Iterator[int | VideoError]:
    """For each video, the number of rows written, or why it cannot be read."""
    for path, features in zip(paths, extracted(sources, analysis, workers), strict=True):
        if not isinstance(features, VideoError):
            features.save(path)
        yield features if isinstance(features, VideoError) else len(features)
