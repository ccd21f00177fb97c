"""What a report can show moving: tested clips, or the stretches of recordings in each cell of the confusion matrix."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kinetrace.data.dataset import Recording
from kinetrace.data.events import Event
from kinetrace.evaluation.matching import Comparison
from kinetrace.evaluation.scores import ClipScores
from kinetrace.runtime.spans import Span, intersection, seconds_in, union
from kinetrace.video.sources import Stored, subject_name

SHORTEST_SECONDS = 0.05


@dataclass(frozen=True)
class Case:
    """`truth` and `label` are None for no action. A clip has no `span`."""

    video: Stored
    span: Span | None
    truth: str | None
    label: str | None
    confidence: float
    wrong: bool


def clip_cases(scores: ClipScores, clips: Sequence[Recording]) -> list[Case]:
    videos = {(clip.video.name, subject_name(clip.video)): clip.video for clip in clips}
    return [
        Case(videos[each.video, each.subject], None, each.truth, each.label, each.confidence, each.label != each.truth)
        for each in scores.clips
    ]


def comparisons(segments: Sequence[Event], recordings: Sequence[Recording]) -> list[tuple[Recording, Comparison]]:
    by_video = defaultdict(list)
    for segment in segments:
        by_video[segment.video, segment.subject].append(segment)
    return [(each, Comparison.of(each, by_video[each.video.name, subject_name(each.video)])) for each in recordings]


def share_right(segment: Event, compared: Comparison, tolerance: float) -> float:
    """Of its time. An instant is right or wrong as a whole."""
    slack = tolerance if segment.start == segment.end else 0
    truth = union((each.start - slack, each.end + slack) for each in compared.truth if each.label == segment.label)
    own = intersection([Span(segment.start, max(segment.end, segment.start + 1e-6))], compared.watched)
    return seconds_in(intersection(own, truth)) / max(seconds_in(own), 1e-9)


def stretch_cases(recording: Recording, compared: Comparison, classes: list[str], tolerance: float) -> Iterator[Case]:
    real = {name: compared.spans(name)[0] for name in [*classes, None]}
    for segment in compared.found:
        own, mostly_wrong = [Span(segment.start, segment.end)], share_right(segment, compared, tolerance) < 0.5
        if segment.start == segment.end:
            yield Case(
                recording.video,
                own[0],
                None if mostly_wrong else segment.label,
                segment.label,
                segment.confidence,
                mostly_wrong,
            )
        for name, spans in real.items():
            for span in intersection(own, spans):
                if span.end - span.start >= SHORTEST_SECONDS:
                    yield Case(
                        recording.video,
                        span,
                        name,
                        segment.label,
                        segment.confidence,
                        mostly_wrong and name != segment.label,
                    )
    unlabelled = compared.spans(None)[1]
    for name, spans in real.items():
        for span in intersection(unlabelled, spans):
            if span.end - span.start >= SHORTEST_SECONDS:
                yield Case(recording.video, span, name, None, 0.0, False)
