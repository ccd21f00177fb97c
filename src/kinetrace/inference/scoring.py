"""Scores over time for stored videos, or why a timeline of them could not be trusted."""

from collections.abc import Iterator, Sequence

from kinetrace.data.evidence import unanalysed
from kinetrace.data.scores import Scores
from kinetrace.embedding.analysis import Part
from kinetrace.embedding.embedder import Embedder
from kinetrace.embedding.sequence_store import embed_videos
from kinetrace.errors import VideoError, attempted
from kinetrace.inference.detector import Detector
from kinetrace.runtime.workers import Workers
from kinetrace.video.sources import check_clock


def scores_of(
    embedder: Embedder, detector: Detector, wanted: Sequence[Part], workers: Workers, as_clips: bool = False
) -> Iterator[Scores | VideoError]:
    """For each video in turn. Videos that are only to be labelled `as_clips` need no clock, and may be short."""
    analysis = embedder.analysis
    refusals = [None if as_clips else attempted(check_clock, part.source) for part in wanted]
    plans = analysis.plan([part for part, refusal in zip(wanted, refusals, strict=True) if refusal is None], workers)
    sequences = embed_videos(embedder, plans, workers, refuse_slow=True)
    for part, refusal in zip(wanted, refusals, strict=True):
        sequence = refusal or next(sequences)
        if isinstance(sequence, VideoError):
            yield sequence
        elif as_clips or sequence.steps.valid.any():
            yield detector.scores(part.source.name, sequence)
        else:
            yield unanalysed(part.source.name, analysis.reach_seconds)
    next(sequences, None)  # lets the work end, and its progress with it
