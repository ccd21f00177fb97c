"""Makes the subjects of one video: from its regions, and by following or from another tool's tracks."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from kinetrace.errors import UsageError, VideoError
from kinetrace.following.mending import Mend, mended
from kinetrace.following.naming import Members, named_subjects
from kinetrace.following.steadying import tracks_from
from kinetrace.io.tracks import TrackFiles
from kinetrace.io.tracks.boxes import Boxes
from kinetrace.runtime.cache import Cache, code_stamp, key_of
from kinetrace.runtime.names import counted
from kinetrace.runtime.subprocesses import run_in_subprocess
from kinetrace.video.framing import first_size
from kinetrace.video.sources import ByFrame, Cropped, Source, Stored, VideoArray, identity, title_of
from kinetrace.video.subjects import Region, Subject

# A track of single points has no size. It is given this share of its region.
POINT_SHARE = 0.15


def _size_of(source: Source, cache: Cache) -> tuple[int, int]:
    if isinstance(source, VideoArray):
        return first_size(source)
    content = identity(source) if cache.place else None
    key = content and key_of("size", code_stamp("video"), content)
    return cache.memo(key, tuple[int, int], partial(run_in_subprocess, source.name, first_size, source))


def subjects_in(
    names: Sequence[str], files: TrackFiles | None, cache: Cache, task: tuple[Source, list[Region], list[Mend]]
) -> tuple[list[Subject], list[str]]:
    """With what the user should be told about them."""
    source, given, mends = task
    if not given:
        raise VideoError(f"{source.name}: the regions are by video, and none is for this one. Add its rows.")
    size, notes = _size_of(source, cache), list[str]()
    regions = [each.in_picture(size, source.name) for each in given]
    members: Sequence[Members] = [{} for _ in regions]
    if files is not None:
        if isinstance(source, VideoArray | ByFrame):
            raise UsageError("Tracks belong to a stored video, not to an array of frames.")
        members = _tracked(source, regions, *files.of(source.path), notes)
    elif names:
        members = _followed(source, size, regions, names, mends, cache, notes)
    subjects = named_subjects(size, [pair for pair in zip(regions, members, strict=True) if pair[1] or files is None])
    unseen = [each for each in subjects if each.track and not each.track.present.any() and not each.is_group]
    if len(unseen) == sum(not each.is_group for each in subjects):
        raise VideoError(f"{source.name}: no moving subject was found in it. Check its regions with 'kinetrace check'.")
    notes += [
        f"{title_of(Cropped(source, each))}: it was never found, so none of its time is scored." for each in unseen
    ]
    return subjects, notes


def _followed(
    source: Source,
    size: tuple[int, int],
    regions: list[Region],
    names: Sequence[str],
    mends: list[Mend],
    cache: Cache,
    notes: list[str],
) -> list[Members]:
    from kinetrace.following.finding import follow

    members: list[Members] = []
    results = follow(source, [Subject(None, size, each) for each in regions], len(names), cache)
    for region, found in zip(regions, results, strict=True):
        full_names = [f"{region.name}/" * bool(region.name) + name for name in names]
        tracks = tracks_from(found.times, mended(found.times, found.rows, full_names, mends), found.end)
        members.append(dict(zip(names, tracks, strict=True)))
        if found.n_guesses and not mends:
            notes.append(
                f"{source.name}: {', '.join(full_names)} look too much alike to be told apart after "
                f"{counted(found.n_guesses, 'meeting')}, so their paths decided. "
                "Names may be exchanged after the times that are marked as doubtful."
            )
    return members


def _tracked(source: Stored, regions: list[Region], file: Path, boxes: Boxes, notes: list[str]) -> list[Members]:
    """A track belongs to the region in which it usually is."""
    times, end = source.frame_times(), source.duration()
    surplus, slack = len(boxes.places) - len(times), 2 + len(times) // 100
    if surplus > slack or (boxes.complete and surplus < -slack):
        raise VideoError(
            f"{source.name}: it has {len(times):,} frames, but {file} counts {len(boxes.places):,}. "
            "Give the tracks that were made of this very video."
        )
    usual, homes = np.nanmedian(boxes.places[..., :2], axis=0), dict[int, int]()
    for at, region in enumerate(regions):
        for number in np.flatnonzero((np.abs(region.to_shares(usual) - 0.5) <= 0.5).all(axis=1)).tolist():
            homes.setdefault(number, at)
    notes += [
        f"{file}: the track '{name}' lies outside the picture or its regions, so it is left out."
        for number, name in enumerate(boxes.names)
        if number not in homes
    ]
    members: list[Members] = []
    for at, region in enumerate(regions):
        own = sorted(number for number, home in homes.items() if home == at)
        names, places = [boxes.names[number] for number in own], boxes.places[:, own]
        if own and not np.nanmax(places[..., 2]):
            places[..., 2] += POINT_SHARE * min(region.shown_size)
        tracks = tracks_from(times, replace(boxes, names=names, places=places).sightings(times), end) if own else []
        members.append(dict(zip(names, tracks, strict=True)))
    return members
