"""Decides which videos are analysed next, has a helper process do it, and knows what has become of each."""

import shutil
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

from kinetrace.errors import DataError, KinetraceError
from kinetrace.io.project_file import Contents, Video
from kinetrace.io.project_items import Region
from kinetrace.runtime.cache import key_of
from kinetrace.runtime.names import counted, natural_key
from kinetrace.studio.helper import Helper
from kinetrace.studio.library import Library
from kinetrace.studio.messages import Analysed, Job, Snapshot, job_key
from kinetrace.studio.project import Project
from kinetrace.studio.subject_files import subjects_file
from kinetrace.video.playback import Playback

# Short videos are analysed several at a time, to keep all the cores busy.
BATCH_SECONDS = 150.0


class AnalysisQueue:
    """One thread calls `advance`, and any may call the rest.

    Attributes:
        wanted: The id of the video that a person is looking at.
        in_work: The ids of the videos that are being analysed.
        problem: Why the analysis cannot go on.
    """

    def __init__(self, project: Project, library: Library, jobs: int | None) -> None:
        self._project, self._library = project, library
        self.analyst = Helper("kinetrace.studio.analyst", "Analyst", project.work, jobs)
        self.wanted: str | None = None
        self.in_work: list[str] = []
        self.problem: str | None = None
        self._results: dict[tuple[Path, str], Analysed] = {}
        # A video that failed is tried again once it has moved, since that may have been the cause.
        self._failures: dict[tuple[Path, str, Video], Analysed] = {}
        self._looked_up: set[tuple[Path, str]] = set()
        self._failed_on: object = None
        self._running: tuple[Path, dict[str, str]] | None = None

    def _folder(self, contents: Contents) -> Path:
        """Whole pictures, regions and followed subjects look too unlike to share an embedder."""
        settings = contents.settings
        kind = "followed" if settings.follow else "regions" if contents.all(Region) else "whole"
        return self._project.work / "analysis" / key_of(contents.id, kind, settings.overhead, settings.analysis)[:12]

    def snapshot(self) -> Snapshot:
        contents = self._project.contents
        folder, analysed = self._folder(contents), {}
        for video in (video for video in contents.videos.values() if video.duration):
            key = job_key(contents, video)
            if result := self._results.get((folder, key)) or self._failures.get((folder, key, video)):
                analysed[video.id] = result
        return Snapshot(contents, folder, analysed)

    def complete_snapshot(self) -> Snapshot:
        """Raises `DataError` while a model would lack the labels of a video that is still to be analysed."""
        snapshot = self.snapshot()
        if waiting := [each for each in self.waiting(snapshot) if each.id in snapshot.contents.marks]:
            amount = counted(len(waiting), "labelled video")
            raise DataError(f"The analysis has yet to reach {amount}, such as {waiting[0].name}. Try again after that.")
        return snapshot

    def waiting(self, snapshot: Snapshot) -> list[Video]:
        """The videos that are still to be analysed."""
        return [
            video
            for video in snapshot.contents.videos.values()
            if not (video.missing or video.id in snapshot.analysed or isinstance(self._library.known(video), Exception))
        ]

    def pause(self, paused: bool) -> None:
        if paused:
            self.analyst.stop()
        else:
            self.analyst.resume()
            self._failed_on = self.problem = None

    def drop_outdated_work(self) -> None:
        """Gives up an analysis of subjects that an edit has changed."""
        if running := self._running:
            contents = self._project.contents
            keys = {id_: job_key(contents, contents.videos[id_]) for id_ in running[1]}
            if running != (self._folder(contents), keys):
                self.analyst.interrupt()

    def remove_unused(self) -> None:
        """Removes the files of subjects and videos that are no more. Within a session they stay, for undo."""
        contents = self._project.contents
        folder, keys = self._folder(contents), {job_key(contents, video) for video in contents.videos.values()}
        for other in set(folder.parent.glob("*")) - {folder}:
            shutil.rmtree(other, ignore_errors=True)
        for file in [*folder.glob("*/*"), *subjects_file(self._project.work, "").parent.glob("*")]:
            if file.name.partition(".")[0] not in keys:
                with suppress(OSError):
                    file.unlink()

    def advance(self) -> bool:
        """Does the next piece of work, and returns whether there was one. Raises `CancelledError` if it is stopped."""
        attempt = None
        try:
            snapshot = self.snapshot()
            contents, folder, waiting = snapshot.contents, snapshot.folder, self.waiting(snapshot)
            # A video that has gone keeps teaching, for as long as its sequences are here.
            gone = [each for each in contents.videos.values() if each.missing and each.id in contents.marks]
            keys = {each.id: job_key(contents, each) for each in [*waiting, *gone]}
            if self._failed_on == (attempt := (folder, keys)):
                return False
            self._failed_on = self.problem = None
            new = [each for each in [*waiting, *gone] if (folder, keys[each.id]) not in self._looked_up]
            if waiting and new:
                self._run("stored", snapshot, new)
                return True
            if batch := self._next_batch(contents, waiting):
                self.in_work = [each.id for each in batch]
                self._run("analyse", snapshot, batch)
            return bool(batch)
        except (KinetraceError, OSError) as error:
            self._failed_on, self.problem = attempt, str(error)
            return False
        finally:
            self.in_work = []

    def _run(self, method: str, snapshot: Snapshot, videos: list[Video]) -> None:
        jobs = [Job.of(snapshot.contents, each) for each in videos]
        self._running = snapshot.folder, {video.id: job.key for video, job in zip(videos, jobs, strict=True)}
        try:
            results = self.analyst.call(method, snapshot.folder, snapshot.contents.settings.overhead, jobs)
        finally:
            self._running = None
        for video, job in zip(videos, jobs, strict=True):
            if (result := results.get(job.key)) and result.failure:
                self._failures[snapshot.folder, job.key, video] = result
            elif result:
                self._results[snapshot.folder, job.key] = result
            self._looked_up.add((snapshot.folder, job.key))

    def _next_batch(self, contents: Contents, waiting: list[Video]) -> list[Video]:
        """What is looked at comes first, and then what has labels."""
        ready = [each for each in waiting if each.duration and isinstance(self._library.known(each), Playback)]
        ready.sort(key=lambda each: (each.id != self.wanted, each.id not in contents.marks, natural_key(each.path)))
        totals = accumulate(each.duration or 0 for each in ready)
        return ready[: max(1, sum(total <= BATCH_SECONDS for total in totals))]
