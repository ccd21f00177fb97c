"""Writes a video with its labels, its subjects and, if wanted, the trajectories that counted for and against them."""

from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from kinetrace.data.events import Event, Timeline
from kinetrace.detection import Findings
from kinetrace.reports.boxes import draw_subject, draw_zones
from kinetrace.reports.drawing import badge, draw_paths, paste
from kinetrace.reports.explanation import Credited, Explainer
from kinetrace.reports.palette import PALETTE
from kinetrace.runtime.arrays import Bytes
from kinetrace.runtime.subprocesses import run_in_subprocess, stream_from_subprocess
from kinetrace.runtime.threads import check_cancelled, prefetch
from kinetrace.video.colour import Still, stills
from kinetrace.video.colour_tags import tags_of
from kinetrace.video.pictures import picture_of
from kinetrace.video.sources import Source, subject_name, subject_of
from kinetrace.video.writer import video_writer, with_rate

STEPS_AHEAD = 25
LARGEST = (1920, 1920)
INSTANT_SECONDS = 0.4  # to each side, so that it can be read
# From strongly against to strongly for. Blue and orange stay apart with any colour blindness.
SHADES = [(40, 130, 255), (150, 195, 255), (140, 140, 140), (255, 195, 60), (255, 90, 0)]
SHADE_EDGES, MAX_PATHS, TAIL = (-0.6, -0.25, 0.25, 0.6), 90, np.arange(0, 9, 2)


class _Labels:
    """The events under way at a time."""

    def __init__(self, timeline: Timeline) -> None:
        self._events = timeline.events
        starts, ends = np.array([(each.start, each.end) for each in timeline.events]).reshape(-1, 2).T
        margins = INSTANT_SECONDS * (starts == ends)
        self._starts, self._ends = starts - margins, ends + margins

    def at(self, time: float) -> list[Event]:
        return [self._events[at] for at in np.flatnonzero((self._starts <= time) & (time < self._ends))]


class _Trails:
    """Draws the trajectories that are under way, each up to the present."""

    def __init__(self, credited: Iterator[Credited]) -> None:
        self._coming = (each for each in credited if len(each.credits))
        self._held: deque[tuple[dict[str, np.ndarray], np.ndarray]] = deque()

    def _hold(self, each: Credited) -> None:
        drawn = slice(None, None, 1 + len(each.credits) // MAX_PATHS)
        shades = np.digitize(each.credits[drawn] / (np.quantile(np.abs(each.credits), 0.9) + 1e-12), SHADE_EDGES)
        self._held.append(({name: values[drawn] for name, values in each.step.geometry.items()}, shades))

    def draw(self, picture: Bytes, time: float, zoom: float) -> None:
        while (not self._held or self._held[-1][0]["start"].min() <= time) and (each := next(self._coming, None)):
            self._hold(each)
        while self._held and self._held[0][0]["end"].max() < time:
            self._held.popleft()
        paths, shades = [], []
        for geometry, own in self._held:
            progress = (time - geometry["start"]) / (geometry["end"] - geometry["start"])
            alive, last = np.flatnonzero((progress > 0) & (progress <= 1)), geometry["points"].shape[1] - 1
            ages = np.maximum(np.rint(progress[alive, None] * last).astype(int) - TAIL, 0)
            paths.append(geometry["points"][alive[:, None], ages])
            shades.append(own[alive])
        if paths:
            every, shaded = zoom * np.concatenate(paths), np.concatenate(shades)
            for shade in (2, 1, 3, 0, 4):  # The strongest go on top.
                draw_paths(picture, every[shaded == shade], SHADES[shade], max(1, len(picture) // 360))


def render(path: Path, found: Findings, classes: list[str], explainer: Explainer | None) -> None:
    """At the source's own times and size, up to 1920 pixels a side. Sound is left out."""
    source, labels = found.video, {each.subject: _Labels(each) for each in found.timelines}
    tags = run_in_subprocess(source.name, tags_of, source)

    def credited(explainer: Explainer, view: Source) -> Iterator[Credited]:
        return explainer.credited(view, lambda time: [each.label for each in labels[subject_name(view)].at(time)])

    single = [view for view in found.sources if not ((subject := subject_of(view)) and subject.is_group)]
    early = [prefetch(credited(explainer, view), STEPS_AHEAD) for view in single if explainer is not None]
    trails = list(map(_Trails, early))

    def drawn(still: Still) -> Bytes:
        picture, height = tags.in_ordinary_range(still.pixels), max(14, min(still.pixels.shape[:2]) // 12)
        for trail in trails:
            trail.draw(picture, still.time, picture.shape[1] / still.source_size[0])
        if trails:
            legend = np.hstack(
                [badge("for", height * 3 // 4, SHADES[-1]), badge("against", height * 3 // 4, SHADES[0])]
            )
            paste(picture, legend, 0, max(0, len(picture) - len(legend)))
        corners: dict[str | None, tuple[int, int] | None] = {None: (height // 3, height // 3)}
        if found.subjects:
            height = max(14, height // 2)
            draw_zones(picture, found.zones, found.subjects, height * 3 // 4)
            corners |= {
                each.name: draw_subject(picture, each, at, still.time, height) for at, each in enumerate(found.subjects)
            }
        for name, own in labels.items():
            for row, each in enumerate(own.at(still.time)):
                if (corner := corners[name]) is not None:
                    text = badge(
                        f"{each.label}  {each.confidence:.0%}",
                        height,
                        PALETTE[classes.index(each.label) % len(PALETTE)],
                    )
                    paste(picture, text, corner[0], corner[1] + row * (height + 2))
        return picture

    with ExitStack() as reading:
        for steps in early:
            reading.enter_context(closing(steps))
        timed, rate = with_rate(
            reading.enter_context(closing(stream_from_subprocess(source.name, stills, source, LARGEST)))
        )
        with video_writer(path, rate, hasty=True, tags=tags) as write:
            for still in timed:
                check_cancelled()
                write(picture_of(drawn(still), still.time))
