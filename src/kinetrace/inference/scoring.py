"""Scores over time for stored videos, or why a timeline of them could not be trusted."""

from collections.abc import Callable, Iterator, Sequence

from kinetrace.data.evidence import unanalysed
from kinetrace.data.scores import Scores
from kinetrace.embedding.analysis import Part
from kinetrace.embedding.embedder import Embedder
from kinetrace.embedding.sequence_store import embed_videos
from kinetrace.errors import VideoError, attempted
from kinetrace.inference.detector import Detector
from kinetrace.runtime.workers import Workers
from kinetrace.video.sources import check_clock, subject_of
from kinetrace.video.subjects import Subject


def _is_only_absent(subject: Subject | None, needed_seconds: float) -> bool:
    """Whether the video is long enough, and it is the subject that is seldom or never in view."""
    track = None if subject is None else subject.followed
    return track is not None and track.end - track.times[0] > 2 * needed_seconds and not track.present.all()


def scores_of(
    embedder: Embedder,
    detector_for: Callable[[Subject | None], Detector],
    wanted: Sequence[Part],
    workers: Workers,
    as_clips: bool = False,
) -> Iterator[Scores | VideoError]:
    """For each video in turn. Videos that are only to be labelled `as_clips` need no clock, and may be short."""
    analysis = embedder.analysis
    refusals = [None if as_clips else attempted(check_clock, part.source) for part in wanted]
    plans = analysis.plan([part for part, refusal in zip(wanted, refusals, strict=True) if refusal is None], workers)
    sequences = embed_videos(embedder, plans, workers, refuse_slow=True)
    for part, refusal in zip(wanted, refusals, strict=True):
        sequence, subject = refusal or next(sequences), subject_of(part.source)
        if isinstance(sequence, VideoError):
            yield sequence
        elif as_clips or sequence.steps.valid.any() or _is_only_absent(subject, analysis.reach_seconds):
            yield detector_for(subject).scores(part.source.name, sequence, who=subject)
        else:
            yield unanalysed(part.source.name, analysis.reach_seconds)
    next(sequences, None)  # lets the work end, and its progress with it
