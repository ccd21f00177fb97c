"""The work that goes on behind the page: watching the folder, analysing videos, and learning after each edit."""

import shutil
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from time import monotonic

from kinetrace.errors import DataError, KinetraceError
from kinetrace.io.project_file import Contents, Video
from kinetrace.io.project_items import Region
from kinetrace.runtime.cache import key_of
from kinetrace.runtime.names import counted, natural_key
from kinetrace.studio.helper import Helper
from kinetrace.studio.library import Library
from kinetrace.studio.messages import Analysed, Job, Outcome, Snapshot, Stretch, job_key
from kinetrace.studio.project import Project
from kinetrace.studio.subject_files import load_subjects, subjects_file
from kinetrace.video.playback import Playback
from kinetrace.video.subjects import Subject

# Looking through the folder takes at most a small share of the time, however many files it has.
SCAN_SECONDS, SCAN_SHARE = 1.5, 0.05
# The first page and its video get the cores to themselves for this long.
HEAD_START_SECONDS = 1.5
# Short videos are analysed several at a time, to keep all the cores busy.
BATCH_SECONDS = 150.0
# After an edit, its answer goes out before any work on it begins.
SETTLING_SECONDS = 0.06


class Engine:
    """Its attributes may be read from any thread. `wanted` is the id of the video that a person is looking at."""

    def __init__(self, project: Project, jobs: int | None = None) -> None:
        self.project, self.library = project, Library(project)
        self.analyst = Helper("kinetrace.studio.analyst", "Analyst", project.work, jobs)
        self.follower = Helper("kinetrace.studio.analyst", "Analyst", project.work, jobs, niceness=2)
        self.learner = Helper("kinetrace.studio.learner", "Learner", jobs, niceness=2)
        self.tester = Helper("kinetrace.studio.learner", "Learner", jobs)
        self.outcome = Outcome()
        self.suggestions: list[Stretch] = []
        self.analysis_problem: str | None = None
        self.wanted: str | None = None
        self.in_work: list[str] = []
        self.learning = False
        self._results: dict[tuple[Path, str], Analysed] = {}
        # A video that failed is tried again once it has moved, since that may have been the cause.
        self._failures: dict[tuple[Path, str, Video], Analysed] = {}
        self._looked_up: set[tuple[Path, str]] = set()
        self._failed_on: object = None
        self._videos: dict[str, Video] = {}
        self._running: tuple[Path, dict[str, str]] | None = None
        self._updating, self._closed = threading.Lock(), threading.Event()
        self._to_analyse, self._to_learn = threading.Event(), threading.Event()
        self._threads = [threading.Thread(target=self._watch, daemon=True)] + [
            threading.Thread(target=self._repeat, args=pair, daemon=True)
            for pair in ((self._to_analyse, self._analyse), (self._to_learn, self._learn))
        ]

    def start(self) -> None:
        self.library.scan()
        self._remove_unused(contents := self.project.contents, self._folder(contents))
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        self._closed.set()
        self._wake()
        for helper in (self.analyst, self.follower, self.learner, self.tester):
            helper.stop()

    def changed(self) -> None:
        """Call it after every edit. An analysis that the edit has made useless is given up."""
        if running := self._running:
            contents = self.project.contents
            if running != (
                self._folder(contents),
                {id_: job_key(contents, contents.videos[id_]) for id_ in running[1]},
            ):
                self.analyst.interrupt()
        self._wake()

    def _wake(self) -> None:
        self._to_analyse.set()
        self._to_learn.set()
        self.learning = True

    def pause(self, paused: bool) -> None:
        if paused:
            self.analyst.stop()
        else:
            self.analyst.resume()
            self._failed_on = self.analysis_problem = None
            self._to_analyse.set()

    def snapshot(self) -> Snapshot:
        contents = self.project.contents
        folder = self._folder(contents)
        found = {
            id_: self._results.get((folder, key)) or self._failures.get((folder, key, video))
            for id_, video in contents.videos.items()
            for key in [job_key(contents, video)]
        }
        known = {id_: each for id_, each in found.items() if each and contents.videos[id_].duration}
        return Snapshot(contents, folder, known)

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
            if not (video.missing or video.id in snapshot.analysed or isinstance(self.library.known(video), Exception))
        ]

    def update(self) -> tuple[Snapshot, Outcome]:
        """Brings the `outcome` up to date with the project as it is now."""
        with self._updating:
            snapshot = self.snapshot()
            self.outcome = self.learner.call("learn", snapshot) if snapshot.analysed else Outcome()
            return snapshot, self.outcome

    def subjects(self, video: Video) -> list[Subject]:
        """As they are analysed. If they have not been found yet, it waits for that."""
        contents = self.project.contents
        if not contents.subjects_of(video.id):
            return []
        if not (path := subjects_file(self.project.work, job_key(contents, video))).exists():
            self.follower.call("find_subjects", Job.of(contents, video))
        return load_subjects(path)

    def _folder(self, contents: Contents) -> Path:
        """Whole pictures, regions and followed subjects look too unlike to share an embedder."""
        settings = contents.settings
        kind = "followed" if settings.follow else "regions" if contents.all(Region) else "whole"
        return self.project.work / "analysis" / key_of(contents.id, kind, settings.overhead, settings.analysis)[:12]

    def _remove_unused(self, contents: Contents, folder: Path) -> None:
        """What earlier sessions made of other videos or subjects. Until the next session, undo can still use it."""
        keys = {job_key(contents, video) for video in contents.videos.values()}
        for other in set(folder.parent.glob("*")) - {folder}:
            shutil.rmtree(other, ignore_errors=True)
        for file in [*folder.glob("*/*"), *subjects_file(self.project.work, "").parent.glob("*")]:
            if file.name.partition(".")[0] not in keys:
                with suppress(OSError):
                    file.unlink()

    def _repeat(self, needed: threading.Event, work: Callable[[], None]) -> None:
        while needed.wait() and not self._closed.wait(SETTLING_SECONDS):
            needed.clear()
            with suppress(CancelledError):
                work()

    def _watch(self) -> None:
        pause = HEAD_START_SECONDS
        while not self._closed.wait(pause):
            pause = SCAN_SECONDS
            with suppress(KinetraceError):  # A project that cannot be read is reported with each request.
                if self.library.measure_some():
                    pause = 0.0
                else:
                    began = monotonic()
                    self.library.scan()
                    pause = max(SCAN_SECONDS, (monotonic() - began) / SCAN_SHARE)
                videos = self.project.contents.videos
                if not pause or videos != self._videos:
                    self._videos = videos
                    self._wake()

    def _analyse(self) -> None:
        attempt = None
        try:
            snapshot = self.snapshot()
            contents, folder, waiting = snapshot.contents, snapshot.folder, self.waiting(snapshot)
            # A video that has gone keeps teaching, for as long as its sequences are here.
            gone = [each for each in contents.videos.values() if each.missing and each.id in contents.marks]
            keys = {each.id: job_key(contents, each) for each in [*waiting, *gone]}
            if self._failed_on == (attempt := (folder, keys)):
                return
            self._failed_on = self.analysis_problem = None
            if not waiting:
                return
            if new := [each for each in [*waiting, *gone] if (folder, keys[each.id]) not in self._looked_up]:
                self._run("stored", snapshot, new)
            elif batch := self._next_batch(contents, waiting):
                self.in_work = [each.id for each in batch]
                self._run("analyse", snapshot, batch)
        except (KinetraceError, OSError) as error:
            self._failed_on, self.analysis_problem = attempt, str(error)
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
        self._wake()

    def _next_batch(self, contents: Contents, waiting: list[Video]) -> list[Video]:
        """What is looked at comes first, and then what has labels."""
        ready = [each for each in waiting if each.duration and isinstance(self.library.known(each), Playback)]
        ready.sort(key=lambda each: (each.id != self.wanted, each.id not in contents.marks, natural_key(each.path)))
        totals = accumulate(each.duration or 0 for each in ready)
        return ready[: max(1, sum(total <= BATCH_SECONDS for total in totals))]

    def _learn(self) -> None:
        try:
            snapshot, _ = self.update()
            self.learning = self._to_learn.is_set()
            if not self.learning:
                self.suggestions = self.learner.call("suggest", snapshot) if snapshot.analysed else []
        except (KinetraceError, OSError) as error:
            self.outcome, self.suggestions, self.learning = Outcome(problem=str(error)), [], False
