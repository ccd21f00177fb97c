"""Detection on frames as they arrive."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from kinetrace.data.events import LiveEvent
from kinetrace.embedding.embedder import Embedder
from kinetrace.errors import UsageError
from kinetrace.inference.boxes import Boxes
from kinetrace.inference.detector import Detector
from kinetrace.inference.live_detector import LiveDetector
from kinetrace.video.framing import SubjectFramer
from kinetrace.video.live import LiveSource
from kinetrace.video.pictures import Picture, picture_of
from kinetrace.video.reader import in_full_range
from kinetrace.video.subjects import Subject
from kinetrace.video.view import SMALLEST_SIZE, View

# A picture, and who is in it. With nobody, it is looked at as a whole.
Shown = tuple[Picture, list[Subject]]


class SubjectFeed(Protocol):
    """Says who is in each picture, perhaps a little later."""

    def push(self, picture: Picture) -> list[Shown]: ...

    def finish(self) -> list[Shown]: ...


class KnownSubjects:
    """The same subjects in every picture."""

    def __init__(self, subjects: Sequence[Subject] = ()) -> None:
        self._subjects = list(subjects)

    def push(self, picture: Picture) -> list[Shown]:
        return [(picture, self._subjects)]

    def finish(self) -> list[Shown]:
        return []


class Watcher:
    """Made by `Model.watcher`. Every start that it reports is followed by an end, at `finish` at the latest."""

    def __init__(
        self,
        embedder: Embedder,
        detector_for: Callable[[Subject | None], Detector],
        feed: SubjectFeed | None = None,
        boxes: Boxes | None = None,
        exact_event: bool = False,
        exact_gap: bool = False,
    ) -> None:
        self._embedder, self._detector_for, self._exact = embedder, detector_for, (exact_event, exact_gap)
        self._feed, self._boxes = feed or KnownSubjects(), boxes
        self._framer = SubjectFramer(embedder.analysis.view, "the stream", embedder.analysis.snapshots)
        self._detectors: dict[int, LiveDetector] = {}
        self._fixed: dict[int, bool] = {}
        self._latest = -np.inf

    def push(self, frame: NDArray[Any], time: float) -> list[LiveEvent]:
        """Take one uint8 frame, grey or RGB, at `time` seconds. Returns the events that it settles, usually none."""
        if not max(0, self._latest) <= time < np.inf:
            raise UsageError(f"Times are seconds from zero up, and must not go back; got {time}.")
        return self.push_picture(picture_of(np.asarray(frame), time))

    def push_picture(self, picture: Picture) -> list[LiveEvent]:
        self._latest = picture.time
        return self._look_at(self._feed.push(picture))

    def follow(self, source: str | LiveSource) -> Iterator[LiveEvent]:
        """The events of a camera, an RTSP or HTTP address, or a file played in real time.

        Frames that cannot be analysed in time are dropped, and a lost stream is reconnected.
        """
        with closing((LiveSource(source) if isinstance(source, str) else source).pictures()) as pictures:
            for picture in pictures:
                yield from self.finish() if picture is None else self.push_picture(picture)
        yield from self.finish()

    def finish(self) -> list[LiveEvent]:
        """End whatever is under way. Frames may follow, as after a break in a stream."""
        events = self._look_at(self._feed.finish())
        return events + [event for detector in self._detectors.values() for event in detector.finish()]

    def _look_at(self, shown: Iterable[Shown]) -> list[LiveEvent]:
        events = []
        for picture, subjects in shown:
            chosen: Sequence[Subject | None] = self._boxes.chosen(subjects) if self._boxes and subjects else [None]
            for number, subject in enumerate(chosen):
                if number not in self._detectors:
                    self._detectors[number] = LiveDetector(self._embedder, self._detector_for(subject), *self._exact)
                if subject is not None and subject.track is not None:
                    if subject.track.at(picture.time) is None and not self._fixed.get(number):
                        events += self._detectors[number].absent(picture.time)
                        continue
                    # Whether it gets a box of its own is settled at first sight.
                    if (fixed := self._fixed.setdefault(number, subject.fixed)) != subject.fixed:
                        subject = replace(subject, fixed=fixed)
                if (frame := self._framer.push(picture, number, subject)) is not None:
                    events += self._detectors[number].push(in_full_range(frame), subject)
        return events


def warm_up(embedder: Embedder, detector: Detector, feed: SubjectFeed | None = None) -> None:
    """Run a moving square through every kernel. Loading them takes a moment, which real frames must not wait for."""
    analysis = embedder.analysis
    view = View(analysis.view.size and SMALLEST_SIZE, analysis.view.frame_rate)
    watcher = Watcher(replace(embedder, analysis=replace(analysis, view=view)), lambda _: detector, feed)
    square = np.random.default_rng(0).integers(0, 256, (8, 8), np.uint8).repeat(2, axis=0).repeat(2, axis=1)
    for frame_index in range(analysis.extractor.reach + 3):
        pixels = np.zeros((64, 64), np.uint8)
        pixels[24:40, frame_index % 48 : frame_index % 48 + 16] = square
        watcher.push(pixels, frame_index / view.frame_rate)
    watcher.finish()
