"""Search by example in video files: the function that the package exports, and that the command calls."""

import os
from collections.abc import Iterable
from functools import partial
from typing import cast

from kinetrace.data.given import as_paths, one_source, sources_of
from kinetrace.embedding.analysis import Part
from kinetrace.embedding.sequence_store import embed_videos
from kinetrace.errors import DataError, ModelError, UsageError, attempted, only, paired
from kinetrace.inference.search import DEFAULT_TOP, Match, check_search, find_similar
from kinetrace.io.areas import Regions
from kinetrace.io.subjects import Follow, SubjectFinder, Subjects, Tracks
from kinetrace.model import Model
from kinetrace.runtime.cache import CacheChoice
from kinetrace.runtime.spans import Span
from kinetrace.runtime.workers import Progress, open_workers
from kinetrace.training.unlabelled import fit_embedder
from kinetrace.video.sources import Cropped, Stored, check_clock, identity
from kinetrace.video.subjects import Subject

PathLike = str | os.PathLike[str]
# Of an example's video that is not itself searched, so many steps to each side show what is usual in it.
SURROUNDING_STEPS = 300
# An end this far past the last frame is taken for a rounded one.
OVERRUN_SECONDS = 1.0


def search(
    video: PathLike,
    start: float,
    end: float,
    videos: PathLike | Iterable[PathLike],
    *,
    top: int = DEFAULT_TOP,
    model: Model | PathLike | None = None,
    subject: str | None = None,
    regions: Regions = None,
    follow: Follow = None,
    tracks: Tracks = None,
    frame_rate: float | None = None,
    jobs: int | None = None,
    cache: CacheChoice = True,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> list[Match]:
    """The `top` events in `videos` that look most like `start` to `end` seconds of `video`, the best first.

    It needs no labels and no model. The first search analyses the videos; later ones over the same videos come from
    the cache, whatever their example. A video that cannot be read is logged and left out.

    Args:
        end: The same as `start` for an instant, whose matches are then instants too.
        videos: A video, a folder of them, or a list of either. They may include `video`.
        model: A model, or its file, whose embedder is used. Otherwise one is fitted on `videos`.
        subject: Who shows the example, if its video has several subjects.

    The other arguments are those of `kinetrace.train`.

    Example:
        for match in kinetrace.search("monday.mp4", 62.5, 65, "recordings/"):
            print(match.video, match.start, match.end)
    """
    check_search(start, end, top)
    as_paths([video])  # It refuses frames in memory.
    example = cast(Stored, one_source(video, frame_rate, "Name the video that shows the example."))
    sources = cast(list[Stored], sources_of(as_paths(videos), frame_rate))
    if not sources:
        raise UsageError("Give at least one video to search.")
    model = model if model is None or isinstance(model, Model) else Model.load(model)
    embedder, subjects = None if model is None else model.embedder, Subjects.of(regions, follow, tracks)
    if embedder is not None and not embedder.streams:
        raise ModelError("This model only labels whole clips, so it cannot search. Leave it out.")
    check_clock(example)
    if start >= (duration := example.duration()) or end > duration + OVERRUN_SECONDS:
        raise UsageError(f"{example.name}: it ends at {duration:.2f} s. Choose an example within it.")

    with open_workers(jobs, progress, cache, scheduler) as workers:
        sources = [source for source, _ in paired(sources, map(partial(attempted, check_clock), sources))]
        if subjects := subjects if model is None else model.completed(subjects):
            finder = SubjectFinder(subjects, workers, sized=model.boxes.sized if model else list)
            present = finder(list(dict.fromkeys([example, *sources])))
            sources = [Cropped(each, own) for each in sources for own in present.get(each, []) if not own.is_group]
            example = Cropped(example, _showing(example, present.get(example, []), subject))
        elif subject is not None:
            raise UsageError("A subject needs regions, following or tracks. Give those too.")
        embedder = embedder or fit_embedder(sources, workers)
        analysis = embedder.analysis
        # A video that is named twice, or copied, would give each event twice, and the example as its own best match.
        by_content: dict[object, list[Part]] = {}
        for plan in analysis.plan(list(map(Part, sources)), workers, identified=True):
            by_content.setdefault(plan[0].content or plan[0].source, plan)
        plans = list(by_content.values())
        found = list(
            paired([plan[0].source for plan in plans], embed_videos(embedder, plans, workers, refuse_slow=True))
        )
        if not found:
            raise DataError("None of the videos can be searched. See the messages above.")
        copy = by_content.get(identity(example) or example)
        own = next((pair for pair in found if copy and pair[0] == copy[0].source), None)
        if own is None:
            around = analysis.plan([analysis.covering(example, [Span(start, end)], SURROUNDING_STEPS)], workers)
            own = example, only(embed_videos(embedder, around, workers, refuse_slow=True))
        return find_similar(own, start, min(end, duration), found, top, workers)


def _showing(video: Stored, subjects: list[Subject], name: str | None) -> Subject:
    single = [each for each in subjects if not each.is_group]
    if not single:
        raise DataError(f"{video.name}: it has no subjects, so it cannot show the example. See the messages above.")
    if len(found := [each for each in single if name is None or name.casefold() == str(each.name).casefold()]) != 1:
        raise UsageError(f"Say who shows the example with --subject: {', '.join(str(each.name) for each in single)}.")
    return found[0]
