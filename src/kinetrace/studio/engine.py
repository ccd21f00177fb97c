"""The threads behind the page: one watches the folder, one has videos analysed, and one learns after each edit."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from time import monotonic

from kinetrace.errors import KinetraceError
from kinetrace.io.project_file import Video
from kinetrace.studio.analysis_queue import AnalysisQueue
from kinetrace.studio.helper import Helper
from kinetrace.studio.library import Library
from kinetrace.studio.messages import Job, Outcome, Snapshot, Stretch, job_key
from kinetrace.studio.project import Project
from kinetrace.studio.subject_files import load_subjects, subjects_file
from kinetrace.video.subjects import Subject

# Looking through the folder takes at most a small share of the time, however many files it has.
SCAN_SECONDS, SCAN_SHARE = 1.5, 0.05
# The first page and its video get the cores to themselves for this long.
HEAD_START_SECONDS = 2.0
# After an edit, its answer goes out before any work on it begins.
SETTLING_SECONDS = 0.04
# Learning from each newly analysed video takes at most this share of the time. An edit never waits.
LEARNING_SHARE = 0.2
# For the helpers that a person waits for.
SLIGHT_NICENESS = 2


class Engine:
    """Its attributes may be read from any thread. While it is `learning`, the `outcome` may be out of date."""

    def __init__(self, project: Project, jobs: int | None = None) -> None:
        self.project, self.library = project, Library(project)
        self.analysis = AnalysisQueue(project, self.library, jobs)
        self.learner = Helper("kinetrace.studio.learner", "Learner", jobs, niceness=SLIGHT_NICENESS)
        self.tester = Helper("kinetrace.studio.learner", "Learner", jobs)
        self._follower = Helper("kinetrace.studio.analyst", "Analyst", project.work, jobs, niceness=SLIGHT_NICENESS)
        self.outcome = Outcome()
        self.suggestions: list[Stretch] = []
        self.learning = False
        self._updating, self._closed, self._rested = threading.Lock(), threading.Event(), 0.0
        self._to_analyse, self._to_learn, self._urgent = threading.Event(), threading.Event(), threading.Event()

    def start(self) -> None:
        self.library.scan()
        self.analysis.remove_unused()
        threading.Thread(target=self._watch, daemon=True).start()
        for needed, work in ((self._to_analyse, self._analyse), (self._to_learn, self._learn)):
            threading.Thread(target=self._repeat, args=(needed, work), daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        self._wake(urgent=True)
        for helper in (self.analysis.analyst, self._follower, self.learner, self.tester):
            helper.stop()

    def edited(self) -> None:
        self.analysis.drop_outdated_work()
        self._wake(urgent=True)

    def pause(self, paused: bool) -> None:
        self.analysis.pause(paused)
        self._wake(urgent=True)

    def update(self) -> tuple[Snapshot, Outcome]:
        """Brings the `outcome` up to date with the project as it is now."""
        with self._updating:
            snapshot = self.analysis.snapshot()
            self.outcome = self.learner.call("learn", snapshot) if snapshot.analysed else Outcome()
            return snapshot, self.outcome

    def subjects(self, video: Video) -> list[Subject]:
        """As they are analysed. If they have not been found yet, it waits for that."""
        contents = self.project.contents
        if not contents.subjects_of(video.id):
            return []
        if not (path := subjects_file(self.project.work, job_key(contents, video))).exists():
            self._follower.call("find_subjects", Job.of(contents, video))
        return load_subjects(path)

    def _wake(self, urgent: bool) -> None:
        if urgent:
            self._urgent.set()
        self._to_analyse.set()
        self._to_learn.set()
        self.learning = True

    def _repeat(self, needed: threading.Event, work: Callable[[], None]) -> None:
        while needed.wait() and not self._closed.wait(SETTLING_SECONDS):
            needed.clear()
            with suppress(CancelledError):
                work()

    def _watch(self) -> None:
        pause, seen = HEAD_START_SECONDS, dict[str, Video]()
        while not self._closed.wait(pause):
            pause = SCAN_SECONDS
            with suppress(KinetraceError):  # A project that cannot be read is reported with each request.
                if self.library.measure_some():
                    pause = 0.0
                else:
                    began = monotonic()
                    self.library.scan()
                    pause = max(SCAN_SECONDS, (monotonic() - began) / SCAN_SHARE)
                if (videos := self.project.contents.videos) != seen or not pause:
                    seen = videos
                    self._wake(urgent=False)

    def _analyse(self) -> None:
        if self.analysis.advance():
            self._wake(urgent=False)
            with suppress(KinetraceError):
                if not self.analysis.waiting(self.analysis.snapshot()):
                    self._urgent.set()

    def _learn(self) -> None:
        self._urgent.wait(max(0.0, self._rested - monotonic()))
        self._to_learn.clear()
        self._urgent.clear()
        began = monotonic()
        try:
            snapshot, _ = self.update()
            self.learning = self._to_learn.is_set()
            if not (self.learning and self._urgent.is_set()):
                self.suggestions = self.learner.call("suggest", snapshot) if snapshot.analysed else []
        except (KinetraceError, OSError) as error:
            self.outcome, self.suggestions, self.learning = Outcome(problem=str(error)), [], False
        self._rested = began + (monotonic() - began) / LEARNING_SHARE
