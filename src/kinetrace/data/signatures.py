"""Knows a video again by its content, without reading all of it."""

import hashlib
from pathlib import Path

from kinetrace.data.folders import entries_in
from kinetrace.video.sources import is_numbered_image

# Hashing whole videos would keep a person waiting for minutes, so a signature is of blocks from all over the file.
SAMPLED_BLOCKS, BLOCK_BYTES = 16, 2**14


def _sampled(path: Path, blocks: int) -> bytes:
    size, sample = path.stat().st_size, bytearray()
    with path.open("rb") as file:
        for start in sorted({max(0, size - BLOCK_BYTES) * at // max(1, blocks - 1) for at in range(blocks)}):
            file.seek(start)
            sample += file.read(BLOCK_BYTES)
    return size.to_bytes(8) + sample


def signature_of(path: Path) -> str:
    if path.is_dir():
        frames = list(filter(is_numbered_image, entries_in(path)))
        chosen = frames[:: max(1, len(frames) // SAMPLED_BLOCKS)]
        content = len(frames).to_bytes(8) + b"".join(_sampled(frame, 3) for frame in chosen)
    else:
        content = _sampled(path, SAMPLED_BLOCKS)
    return hashlib.sha256(content).hexdigest()[:24]
