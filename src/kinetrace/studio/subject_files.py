"""The subjects that were found in each video, on disk, so that the page and the table show what was analysed."""

from collections.abc import Sequence
from dataclasses import astuple
from functools import lru_cache
from pathlib import Path

import msgspec
import numpy as np

from kinetrace.runtime.files import atomic_write
from kinetrace.video.subjects import Region, Subject, Track

# A subject's name, the size of its video, its region, and the number of its track's arrays.
_Header = list[tuple[str | None, tuple[int, int], Region, int]]


def subjects_file(work: Path, key: str) -> Path:
    return work / "subjects" / f"{key}.npz"


def save_subjects(path: Path, subjects: Sequence[Subject]) -> None:
    tracks = [astuple(each.track) if each.track else () for each in subjects]
    header = [(each.name, each.video_size, each.region, len(own)) for each, own in zip(subjects, tracks, strict=True)]
    with atomic_write(path) as file:
        np.savez(
            file, np.frombuffer(msgspec.json.encode(header), np.uint8), *(array for own in tracks for array in own)
        )


@lru_cache(maxsize=32)
def load_subjects(path: Path) -> list[Subject]:
    with np.load(path) as stored:
        arrays = iter(stored.values())
        return [
            Subject(name, size, region, Track(*(next(arrays) for _ in range(count))) if count else None)
            for name, size, region, count in msgspec.json.decode(next(arrays).tobytes(), type=_Header)
        ]
