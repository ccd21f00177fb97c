"""Which subjects a user has asked for, and what those are in each video."""

import os
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from numbers import Integral
from pathlib import Path
from typing import Self, TypeVar

from kinetrace.errors import UsageError, VideoError, attempted, only
from kinetrace.following.mending import Mend
from kinetrace.inference.watcher import KnownSubjects, SubjectFeed
from kinetrace.io.areas import File, Regions, files_among, read_regions
from kinetrace.io.matching import VideoIndex
from kinetrace.io.tracks import TrackFiles, track_files
from kinetrace.io.video_subjects import subjects_in
from kinetrace.problems import Problem, ReportProblem, log_problem
from kinetrace.runtime.workers import Workers
from kinetrace.timeline.movement import Zone
from kinetrace.video.sources import ByFrame, Cropped, Source, Stored, VideoArray
from kinetrace.video.subjects import Region, Subject
from kinetrace.video.view import Crop

ByVideo = TypeVar("ByVideo", Region, Zone, Mend)
# The number of subjects in each region, or their names. True is one.
Follow = int | Sequence[str] | None
Tracks = File | Iterable[File] | None

MAX_FOLLOWED = 64
WHOLE_PICTURE = Region("", 0, 0, 1, 1)


def _names(follow: Follow) -> list[str]:
    if isinstance(follow, Integral) and 0 <= follow <= MAX_FOLLOWED:
        return [str(number + 1) for number in range(follow)]
    if follow is None:
        return []
    names = (
        [name.strip() for name in follow]
        if isinstance(follow, list | tuple) and all(isinstance(each, str) for each in follow)
        else []
    )
    if not all(names) or not 0 < len(set(map(str.casefold, names))) == len(names) <= MAX_FOLLOWED:
        raise UsageError(
            f"Follow from 1 to {MAX_FOLLOWED} subjects, by their number or their different names; not {follow}."
        )
    return names


class VideoNames:
    """Tells which of some videos a name in a file means."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self.paths = [each.path for each in sources if not isinstance(each, VideoArray | ByFrame)]
        above = zip(*(path.parent.parts for path in self.paths), strict=False)
        root = Path(*(names[0] for names in takewhile(lambda names: len(set(names)) == 1, above)))
        self.index = VideoIndex(list(dict.fromkeys(self.paths)), root)

    def sorted(self, items: Sequence[ByVideo], sources: Sequence[Source]) -> list[list[ByVideo]]:
        """For each video, the items of the name that fits it best; or, if none does, those that name no video."""
        by_name: defaultdict[str | None, list[ByVideo]] = defaultdict(list)
        for item in items:
            by_name[item.video].append(item)
        fits: defaultdict[Path, list[tuple[int, str]]] = defaultdict(list)
        for name in filter(None, list(by_name)):
            shared, paths, _ = self.index.match([str(name)])
            if len(paths) > 1:
                raise UsageError(f"The video '{name}' could be {paths[0]} or {paths[1]}. Add its folder or ending.")
            for path in paths:
                fits[path].append((shared, name))
        found = [[] if isinstance(each, VideoArray | ByFrame) else fits[each.path] for each in sources]
        return [
            [item for fit, name in own if fit == max(own)[0] for item in by_name[name]] or by_name[None]
            for own in found
        ]


@dataclass(frozen=True)
class Subjects:
    """Fixed `regions`; subjects to follow in each, by their `names`; or files of another tool's `tracks`.

    With none of those, a video is looked at as a whole. `inputs` are the files that say so.
    """

    regions: Sequence[Region] = ()
    names: Sequence[str] = ()
    tracks: Sequence[Path] = ()
    mends: Sequence[Mend] = ()
    inputs: Sequence[Path] = ()

    @classmethod
    def of(
        cls, regions: Regions = None, follow: Follow = None, tracks: Tracks = None, mends: Sequence[Mend] = ()
    ) -> Self:
        """From the arguments that users give."""
        files = (
            []
            if tracks is None
            else [Path(each).expanduser() for each in ([tracks] if isinstance(tracks, str | os.PathLike) else tracks)]
        )
        if (names := _names(follow)) and files:
            raise UsageError("Subjects are either followed or taken from tracks. Give one of the two.")
        return cls(read_regions(regions), names, files, mends, [*files_among(regions), *track_files(files)])

    def __bool__(self) -> bool:
        return bool(self.regions or self.names or self.tracks)

    @property
    def move(self) -> bool:
        return bool(self.names or self.tracks)

    def or_following(self, follow: Follow) -> Self:
        """The same, following some subjects if nothing says where they are."""
        return self if self.move else replace(self, names=_names(follow))

    def within(self, crop: Crop | None) -> Self:
        """The same, with a model's `crop` as the region in which subjects are looked for, unless there are others."""
        return replace(self, regions=[Region("", *crop)]) if crop and self.move and not self.regions else self

    def cropped_to(self, crop: Crop | None) -> Self:
        """The same for a `crop` that the user has given along with them."""
        if crop is not None and self.regions:
            raise UsageError("A crop is one region that a model keeps. Give either it or the regions.")
        return self.within(crop)

    def regions_of(self, sources: Sequence[Source]) -> list[list[Region]]:
        """None of them for a video that the regions by video leave out."""
        return VideoNames(sources).sorted(self.regions or [WHOLE_PICTURE], sources)

    def feed(self, video: Stored | None) -> SubjectFeed:
        """For live pictures, which may be those of a stored `video`."""
        if not self or (self.tracks and video is not None):
            return KnownSubjects(only(self.find([video], Workers())) if self and video else ())
        regions = (
            self.regions_of([video])[0]
            if video
            else [each for each in self.regions or [WHOLE_PICTURE] if not each.video]
        )
        if self.tracks or not regions:
            raise UsageError(
                "Tracks, and regions that are by video, are for a video file that they name. "
                "Give regions with no video, or follow the subjects."
            )
        from kinetrace.following.live import LiveSubjects

        return LiveSubjects(regions, self.names)

    def split(self, videos: Sequence[Source], workers: Workers) -> list[list[Source] | VideoError]:
        """Each video as its single subjects, or as itself if none are asked for."""
        if not self:
            return [[video] for video in videos]
        return [
            own if isinstance(own, VideoError) else [Cropped(video, each) for each in own if not each.is_group]
            for video, own in zip(videos, self.find(videos, workers), strict=True)
        ]

    def find(
        self, sources: Sequence[Source], workers: Workers, report: ReportProblem = log_problem
    ) -> Iterator[list[Subject] | VideoError]:
        """For each video in turn, its subjects and then their groups; or why it has none."""
        names = VideoNames(sources)
        files = TrackFiles(self.tracks, names.paths, names.index) if self.tracks else None
        tasks = list(zip(sources, self.regions_of(sources), names.sorted(self.mends, sources), strict=True))
        find = partial(attempted, partial(subjects_in, self.names, files, workers.cache))
        run = workers.map if files else workers.map_distributed
        with closing(run(find, tasks, "Following the subjects" if self.names else "")) as results:
            for source, result in zip(sources, results, strict=True):
                for message in [] if isinstance(result, VideoError) else result[1]:
                    report(Problem("subjects", False, [source.name], message))
                yield result if isinstance(result, VideoError) else result[0]


class SubjectFinder:
    """Finds the subjects of labelled videos, and remembers them. `sized` may change their boxes."""

    def __init__(
        self,
        subjects: Subjects,
        workers: Workers,
        report: ReportProblem = log_problem,
        sized: Callable[[list[Subject]], list[Subject]] = list,
    ) -> None:
        self._subjects, self._workers, self._report, self._sized = subjects, workers, report, sized
        self.found: dict[Stored, list[Subject]] = {}

    def __bool__(self) -> bool:
        return bool(self._subjects)

    def __call__(self, videos: Sequence[Stored]) -> dict[Stored, list[Subject]]:
        for video, own in zip(videos, self._subjects.find(videos, self._workers, self._report), strict=True):
            if isinstance(own, VideoError):
                self._report(Problem("unreadable", True, [video.name], str(own)))
            else:
                self.found[video] = self._sized(own)
        return {video: self.found[video] for video in videos if video in self.found}

    @property
    def names(self) -> list[str]:
        """Of those that were followed; or numbers for as many as a region usually has tracks."""
        counts = [
            count
            for own in self.found.values()
            for count in Counter(each.region for each in own if not each.is_group).values()
        ]
        return list(self._subjects.names) or _names(min(MAX_FOLLOWED, statistics.mode(counts or [1])))
