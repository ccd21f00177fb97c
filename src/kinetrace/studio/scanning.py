"""Finds the videos in the project's folder, and knows them again by their content when they have been moved."""

import secrets
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from kinetrace.data.folders import videos_in
from kinetrace.data.signatures import signature_of
from kinetrace.io.project_file import Contents, Video


def found_in(folder: Path, known: Iterable[Video]) -> list[Video]:
    """The videos that are there now, without ids. Only those that differ from the `known` ones are opened."""
    signatures, found = {(video.path, video.stamp): video.signature for video in known}, []
    for path in videos_in(folder):
        name, stamp, signature = path.relative_to(folder).as_posix(), "", "unreadable"
        with suppress(OSError):  # It is listed all the same, and reading it will name the cause.
            if not (path.is_file() or path.is_dir()):
                raise FileNotFoundError
            status = path.stat()
            signature = signatures.get((name, now := f"{status.st_size} {status.st_mtime_ns}")) or signature_of(path)
            stamp = now
        found.append(Video("", name, signature, stamp))
    return found


def reconciled(found: list[Video], contents: Contents) -> dict[str, Video]:
    """The project's videos after a look at the folder. Labels stay with a content, never with a name.

    Other content under a known name is a new video, unless nothing has been said of the old one, as while it is copied.
    """
    spoken_of = {getattr(item, "video", None) for item in contents.items.values()}
    unclaimed, videos = dict(contents.videos), {}
    for fields in (("signature", "path"), ("signature",), ("path",)):
        candidates: dict[tuple[str, ...], list[Video]] = {}
        for old in unclaimed.values():
            if ("signature" in fields or old.id not in spoken_of) and ("path" in fields or old.stamp):
                candidates.setdefault(tuple(getattr(old, name) for name in fields), []).append(old)
        unmatched = []
        for new in found:
            if not (alike := candidates.get(tuple(getattr(new, name) for name in fields))):
                unmatched.append(new)
                continue
            old = max(alike, key=lambda old: (Path(old.path).name == Path(new.path).name, old.id in spoken_of))
            alike.remove(unclaimed.pop(old.id))
            videos[old.id] = replace(new, id=old.id, duration=old.duration if "signature" in fields else None)
        found = unmatched
    videos |= {id_: replace(new, id=id_) for new in found for id_ in [secrets.token_hex(8)]}
    return videos | {old.id: replace(old, missing=True) for old in unclaimed.values()}
