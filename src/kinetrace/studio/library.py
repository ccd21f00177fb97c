"""The project's videos: keeps their list up to date, measures them, and says how each is best shown."""

import threading
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec

from kinetrace.errors import KinetraceError, OutputError, VideoError
from kinetrace.io.project_file import Contents, Video
from kinetrace.runtime.cache import code_stamp, key_of
from kinetrace.runtime.faults import explanation
from kinetrace.runtime.files import atomic_write
from kinetrace.runtime.spans import ALWAYS
from kinetrace.runtime.subprocesses import run_in_subprocess
from kinetrace.studio.frames import BOX
from kinetrace.studio.project import Project
from kinetrace.studio.scanning import found_in, reconciled
from kinetrace.video.cutting import cut
from kinetrace.video.files import VideoFile
from kinetrace.video.playback import Playback, playback_of
from kinetrace.video.sources import Stored

# A video without an index is read from its start at every seek. Beyond this length it gets a copy that has one.
MAX_UNINDEXED_SECONDS = 30.0
MEASURING_SECONDS = 1.0
MISSING = "This video is no longer in the folder. Its labels are kept: put it back, under any name."


class Library:
    """Threads may share it. `problem` says why the list of videos is not up to date, if it is not."""

    def __init__(self, project: Project) -> None:
        self._project, self._scanning = project, threading.Lock()
        self._measured: dict[str, Playback | VideoError] = {}
        self._locks: dict[str, threading.Lock] = {}
        self._copies: dict[str, Path | None] = {}
        self.problem: str | None = None

    def scan(self) -> None:
        with self._scanning:
            try:
                contents = self._project.contents
                found = found_in(contents.folder, contents.videos.values())
                known = {(each.path, each.stamp) for each in contents.videos.values() if not each.missing}
                if known != {(each.path, each.stamp) for each in found}:
                    self._project.update_videos(partial(reconciled, found))
                    self._measured = {key: each for key, each in self._measured.items() if isinstance(each, Playback)}
                self.problem = None
            except (KinetraceError, OSError) as error:
                self.problem = explanation(error) or str(error)

    def known(self, video: Video) -> Playback | VideoError | None:
        """What measuring a video gave, or None if that is still to come."""
        return self._measured.get(video.signature if video.stamp else video.id)

    def playback(self, video: Video) -> Playback:
        """Raises `VideoError` if the video cannot be shown."""
        if video.missing:
            raise VideoError(MISSING)
        result = self._measure(video)
        if isinstance(result, VideoError):
            raise result
        if result.duration != video.duration:
            self._store_durations()
        return result

    def measure_some(self) -> bool:
        """Measures new videos for about a second, and returns whether there were any."""
        contents, deadline = self._project.contents, time.monotonic() + MEASURING_SECONDS
        new = [video for video in contents.videos.values() if not video.missing and self.known(video) is None]
        for video in sorted(new, key=lambda video: (video.id not in contents.marks, video.path)):
            if time.monotonic() < deadline:
                self._measure(video)
        self._store_durations()
        return bool(new)

    def _measure(self, video: Video) -> Playback | VideoError:
        key = video.signature if video.stamp else video.id
        file = self._work_file(video, "playback", ".json")
        with self._locks.setdefault(key, threading.Lock()):
            if (result := self._measured.get(key)) is None:
                try:
                    result = msgspec.json.decode(file.read_bytes(), type=Playback)
                except (OSError, msgspec.MsgspecError):
                    try:
                        result = playback_of(self._project.contents.source_of(video))
                        with suppress(OutputError), atomic_write(file) as output:
                            output.write(msgspec.json.encode(result))
                    except VideoError as error:
                        result = error
                self._measured[key] = result
        return result

    def _store_durations(self) -> None:
        def measured(contents: Contents) -> dict[str, Video]:
            return {
                id_: replace(video, duration=known.duration)
                if isinstance(known := self.known(video), Playback)
                else video
                for id_, video in contents.videos.items()
            }

        if measured(contents := self._project.contents) != contents.videos:
            with suppress(OutputError):  # On a full disk videos can still be looked at.
                self._project.update_videos(measured)

    def _work_file(self, video: Video, folder: str, ending: str) -> Path:
        key = key_of(code_stamp("video"), video.signature, self._project.contents.frame_rate)
        return self._project.work / folder / f"{key}{ending}"

    def seekable(self, video: Video) -> Stored:
        """The video or, once it has been made, the copy that a long video without an index gets."""
        self.playback(video)
        source, copy = self._project.contents.source_of(video), self._work_file(video, "copies", ".mp4")
        if (video.duration or 0) > MAX_UNINDEXED_SECONDS and video.signature not in self._copies:
            self._copies[video.signature] = None
            threading.Thread(target=self._copy, args=(video, source, copy), daemon=True).start()
        return VideoFile(copy) if self._copies.get(video.signature) else source

    def _copy(self, video: Video, source: Stored, copy: Path) -> None:
        with suppress(KinetraceError), self._locks.setdefault("copying", threading.Lock()):
            if not copy.exists():
                if source.entry_points(_tenths):
                    return
                run_in_subprocess(source.name, partial(cut, box=BOX, hasty=True), source, [(ALWAYS, copy)])
            self._copies[video.signature] = copy


def _tenths(duration: float) -> list[float]:
    return [duration * tenth / 10 for tenth in range(1, 10)]
