"""Features as the text that the reference programs print: Wang's 436 columns, and the 171 of Laptev's stip-2.0."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import cast

import numpy as np

from kinetrace.data.evidence import unanalysed
from kinetrace.embedding.analysis import Analysis, Part
from kinetrace.embedding.mapping import map_parts
from kinetrace.errors import VideoError
from kinetrace.features.steps import Chunk
from kinetrace.features.stip import CELLS, HOG_WIDTH
from kinetrace.features.track_settings import TrackSettings
from kinetrace.problems import ReportDamage
from kinetrace.runtime.cache import Cache
from kinetrace.runtime.channels import SHARES
from kinetrace.runtime.files import Spool, Spooled, atomic_write
from kinetrace.runtime.names import readable
from kinetrace.runtime.subprocesses import run_in_subprocess
from kinetrace.runtime.workers import Workers
from kinetrace.video.framing import size_and_count
from kinetrace.video.sources import ByFrame
from kinetrace.video.view import DEFAULT_FRAME_RATE

# A byte has only 256 spellings, so looking them up beats formatting many times over.
SPELLINGS = np.array([f"{value:.7f}\t".encode() for value in SHARES])
STIP_HEADER = b"# point-type y-norm x-norm t-norm y x t sigma2 tau2 dscr-hog(72) dscr-hof(90)\n"
HARRIS3D = 5


def text_of(source: ByFrame, analysis: Analysis, cache: Cache, report: ReportDamage) -> Iterator[bytes]:
    """One line a track or point, in source pixels and frames, in order of time."""
    size, frames = run_in_subprocess(
        source.name, size_and_count, source
    )  # Times are also given as shares of the whole.
    if size is None:
        raise VideoError(f"{source.name}: it has no frame from number {source.first} on. Check the file and -S.")
    [part], extractor = analysis.parts(Part(source), cache), analysis.extractor
    analysed = (chunk for chunk in analysis.chunks(part, cache, report, geometry=True) if chunk.analysed)
    if (opening := next(analysed, None)) is None:
        raise unanalysed(source.name, analysis.reach_seconds)
    chunks = chain([opening], analysed)
    if isinstance(extractor, TrackSettings):
        yield from (_wang_lines(chunk, extractor, size, source.first, frames) for chunk in chunks)
    else:
        yield STIP_HEADER + f"# {' '.join(readable(source.whole.path.stem).split())}\n".encode()
        yield from (_stip_lines(chunk, size, source.first, frames) for chunk in chunks)


def save_texts(
    sources: Sequence[ByFrame], paths: Sequence[Path], analysis: Analysis, workers: Workers
) -> Iterator[int | VideoError]:
    """For each video, the number of rows written, or why it cannot be read."""
    cache = workers.cache

    def spooled(part: Part, report: ReportDamage) -> list[Spooled]:
        put = Spool().put
        return [
            put(np.frombuffer(lines, np.uint8))
            for lines in text_of(cast(ByFrame, part.source), analysis, cache, report)
        ]

    results = map_parts(spooled, [[Part(source)] for source in sources], workers, "Extracting features", next)
    for path, pieces in zip(paths, results, strict=True):
        if isinstance(pieces, VideoError):
            yield pieces
            continue
        count = 0
        with atomic_write(path) as file:
            for lines in (np.asarray(piece).tobytes() for piece in pieces):
                file.write(lines)
                count += 0 if lines.startswith(b"#") else lines.count(b"\n")
        yield count


def _stip_lines(chunk: Chunk, size: tuple[int, int], first: int, frames: int) -> bytes:
    geometry = {name: values.astype(float) for name, values in chunk.geometry.items()}
    places = np.rint(np.c_[geometry["point"][:, ::-1], geometry["time"] * DEFAULT_FRAME_RATE])
    shares = (places - [1, 1, 1 + first]) / [size[1], size[0], frames]
    cells = [
        part.reshape(len(part), CELLS, part.shape[1] // CELLS)
        for part in np.hsplit(np.square(chunk.descriptors["motion"], dtype=float), [HOG_WIDTH])
    ]
    histograms = [(each / each.sum(axis=2, keepdims=True)).reshape(len(each), CELLS * each.shape[2]) for each in cells]
    numbers = np.column_stack([shares, places, geometry["sigma2"], geometry["tau2"], *histograms])
    line = b"%d\t" % HARRIS3D + b"%f\t" * 3 + b"%d\t" * 3 + b"%g\t%g" + b"\t%f" * (numbers.shape[1] - 8) + b"\n"
    return b"".join(line % tuple(values) for values in numbers.tolist())


def _wang_lines(chunk: Chunk, settings: TrackSettings, size: tuple[int, int], first: int, frames: int) -> bytes:
    last = np.rint(chunk.geometry["end"].astype(float) * DEFAULT_FRAME_RATE)
    order = np.lexsort((chunk.geometry["patch"], last))
    rows, points, last = chunk.descriptors["motion"][order], chunk.geometry["points"][order].astype(float), last[order]
    shape, *histograms = (channel for channel in settings.all_channels if channel.kind == "motion")
    mean = points.mean(axis=1)
    numbers = np.column_stack(
        [
            last,
            mean,
            points.std(axis=1),
            np.linalg.norm(np.diff(points, axis=1), axis=2).sum(axis=1),
            chunk.geometry["patch"][order] / settings.patch,
            np.clip(np.c_[mean / size, (last - settings.length / 2 - first) / frames], 0, 0.999),
            shape.values[rows[:, shape.start : shape.stop]],
        ]
    )
    # Wang's cells run down each column before they run across.
    cells = (settings.time_cells, settings.space_cells, settings.space_cells, -1)
    columns = np.concatenate(
        [np.arange(each.start, each.stop).reshape(cells).swapaxes(1, 2).ravel() for each in histograms]
    )
    opening, spelt = b"%d\t" + b"%f\t" * (numbers.shape[1] - 1), SPELLINGS.take(rows.take(columns, axis=1))
    return b"".join(
        opening % tuple(values) + rest.tobytes() + b"\n" for values, rest in zip(numbers.tolist(), spelt, strict=True)
    )
