"""Does some work on the parts of many videos, on all the workers. The subjects of a video share its decoding."""

import pickle
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import groupby, islice
from typing import TypeVar

import numpy as np

from kinetrace.embedding.analysis import Part
from kinetrace.errors import VideoError, attempted, unless_failed
from kinetrace.problems import Damage, ReportDamage, ReportProblem, damage_problems, log_problem
from kinetrace.runtime.files import Spool, Spooled
from kinetrace.runtime.workers import Workers
from kinetrace.video.reader import Reader
from kinetrace.video.sharing import with_one_decoding
from kinetrace.video.sources import Cropped, VideoArray

Result = TypeVar("Result")
Collected = TypeVar("Collected")
Digested = tuple[Result, list[Damage]] | VideoError

# Beyond this, the results of a video's later subjects wait in a temporary file.
WAITING_BYTES = 2**25


def map_parts(
    digest: Callable[[Part, ReportDamage], Result],
    plans: Sequence[Sequence[Part]],
    workers: Workers,
    stage: str,
    collect: Callable[[Iterator[Result]], Collected],
    homes: Mapping[Part, str | None] | None = None,
    report: ReportProblem = log_problem,
    refuse_slow: bool = False,
) -> Iterator[Collected | VideoError]:
    """For each video in turn, what `collect` makes of the `digest` of each of its parts, or why it cannot be read.

    `digest` runs on any worker, by preference the one in `homes`. `collect` runs here, where damage is reported too.
    With `refuse_slow`, a video fails if most of its parts have too few frames a second.
    """
    videos = [list(own) for _, own in groupby(plans, _video_of)]
    rounds = [_rounds(own) for own in videos]
    tasks = [[part for _, part in parts] for own in rounds for parts in own]
    places = [homes.get(parts[0]) for parts in tasks] if homes else ()

    def unpacked(own: Iterator[Digested[Result]], damage: list[Damage]) -> Iterator[Result]:
        for result, found in map(unless_failed, own):
            damage += found
            yield result

    with closing(workers.map_distributed(partial(_digested, digest), tasks, stage, places)) as results:
        for subjects, shared in zip(videos, rounds, strict=True):
            said: set[str] = set()
            for plan, own in zip(subjects, _by_subject(shared, islice(results, len(shared))), strict=True):
                damage = list[Damage]()
                collected = attempted(collect, unpacked(own, damage))
                deque(own, maxlen=0)  # What follows a failed part is dropped.
                slow = [each for each in damage if each.kind == "slow"]
                if refuse_slow and 2 * len(slow) > len(plan):
                    collected, damage = _too_slow(plan[0].source.name, slow[0].frame_rate), []
                for problem in damage_problems(plan[0].source.name, damage):
                    if problem.message not in said:
                        said.add(problem.message)
                        report(problem)
                yield collected


def _video_of(plan: Sequence[Part]) -> object:
    """Equal for the subjects of one video. Arrays cannot be compared, so it goes by their address."""
    source = plan[0].source
    return (
        object()
        if not isinstance(source, Cropped)
        else id(source.whole)
        if isinstance(source.whole, VideoArray)
        else source.whole
    )


def _rounds(plans: Sequence[Sequence[Part]]) -> list[list[tuple[int, Part]]]:
    """For each stretch of a video in turn, the subjects that need it: their numbers and their parts."""
    if len(plans) == 1:
        return [[(0, part)] for part in plans[0]]
    parts = sorted(
        ((number, part) for number, plan in enumerate(plans) for part in plan), key=lambda pair: pair[1].ranges
    )
    return [list(own) for _, own in groupby(parts, lambda pair: pair[1].ranges)]


def _by_subject(
    rounds: list[list[tuple[int, Part]]], results: Iterator[list[Digested[Result]]]
) -> Iterator[Iterator[Digested[Result]]]:
    """Each subject's results, which must be used up before the next one's are asked for."""
    spool, waiting = Spool(WAITING_BYTES), dict[int, list[Spooled]]()

    def first() -> Iterator[Digested[Result]]:
        for parts, own in zip(rounds, results, strict=True):
            for (number, _), result in zip(parts, own, strict=True):
                if number:
                    waiting.setdefault(number, []).append(spool.put(np.frombuffer(pickle.dumps(result), np.uint8)))
                else:
                    yield result

    yield first()
    for number in sorted(waiting):
        yield (pickle.loads(np.asarray(each).data) for each in waiting[number])


def _digested(digest: Callable[[Part, ReportDamage], Result], parts: list[Part]) -> list[Digested[Result]]:
    def run(part: Part, read: Reader) -> Digested[Result]:
        damage: list[Damage] = []
        return attempted(lambda own: (digest(own, damage.append), damage), replace(part, read=read))

    if len(parts) == 1:
        return [run(parts[0], parts[0].read)]
    return with_one_decoding([partial(run, part) for part in parts])


def _too_slow(video: str, frame_rate: float) -> VideoError:
    return VideoError(
        f"{video}: it could not be analysed, as its frame rate of {frame_rate:.3g} is too low for this model. "
        "Record more frames a second, or train a model on videos of this rate; the least is 5."
    )
