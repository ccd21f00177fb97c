"""Looks through a data set for what would spoil training on it."""

import difflib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from kinetrace.data.dataset import Dataset, Recording
from kinetrace.data.duplicates import duplicates_among
from kinetrace.data.evidence import NO_MOTION, Evidence
from kinetrace.embedding.analysis import Analysis, Part
from kinetrace.embedding.descriptor_store import own_chunks
from kinetrace.embedding.mapping import map_parts
from kinetrace.errors import DataError, VideoError
from kinetrace.options import Options
from kinetrace.problems import Problem, ReportDamage
from kinetrace.runtime.cache import Cache, Storage
from kinetrace.runtime.names import counted
from kinetrace.runtime.workers import Workers
from kinetrace.training.view_choice import ViewChooser
from kinetrace.video.sources import title_of, whole_of

FEW_EXAMPLES = 3
SIMILARITY = 0.85
MAX_CACHED_HOURS = 2


@dataclass(frozen=True)
class Amount:
    """The usable clips or the events of a class."""

    examples: int
    seconds: float
    groups: int


@dataclass(frozen=True)
class Checkup:
    videos: int
    classes: dict[str, Amount]
    problems: list[Problem]


def check_dataset(
    dataset: Dataset, found: list[Problem], options: Options, workers: Workers
) -> tuple[Checkup, Analysis]:
    """`found` are the problems of the folders and labels. Also returns how training would look at the videos."""
    examples, problems = dataset.recordings, list({each.message: each for each in found}.values())
    try:
        analysis = ViewChooser(options, workers).analysis_for(examples)
    except DataError:
        analysis = options.analysis()  # Nothing is readable, and the list will say why.
    # Training needs other descriptors if it has a network, and of long recordings perhaps only a few.
    hours = sum(each.duration for each in examples if not each.is_clip) / 3600
    storage: Storage = "cache" if options.recipe.network is None and hours < MAX_CACHED_HOURS else "none"
    digest, usable = partial(_evidence, analysis, workers.cache, storage), []
    plans = analysis.plan([Part(each.video) for each in examples], workers)
    results = map_parts(
        digest, plans, workers, "Checking", lambda parts: sum(parts, Evidence()), report=problems.append
    )
    for example, evidence in zip(examples, results, strict=True):
        name, title = example.video.name, title_of(example.video)
        if isinstance(evidence, VideoError):
            problems.append(Problem("unreadable", True, [name], str(evidence)))
        elif reason := evidence.shortness(analysis.reach_seconds):
            problems.append(Problem("short", False, [name], f"{title}: {reason}."))
        else:
            problems += [Problem("still", False, [name], f"{title}: {NO_MOTION}.")] * evidence.still
            usable.append(example.ending_at(evidence.seconds))
    classes = _amounts(dataset.classes, usable)
    problems += [*_copies(examples, workers), *_similar(list(classes)), *_scarce(classes)]
    return Checkup(
        len({whole_of(each.video) for each in examples}), classes, sorted(problems, key=lambda each: not each.serious)
    ), analysis


def _evidence(analysis: Analysis, cache: Cache, storage: Storage, part: Part, report: ReportDamage) -> Evidence:
    return sum((chunk.evidence for chunk in own_chunks(analysis, cache, part, report, storage)), Evidence())


def _amounts(names: list[str], usable: list[Recording]) -> dict[str, Amount]:
    found: dict[str, list[tuple[float, str]]] = {name: [] for name in names}
    for example in usable:
        for event in example.events:
            found[event.label].append((event.duration, example.group or example.video.name))
    return {
        name: Amount(len(own), round(sum(seconds for seconds, _ in own), 2), len({group for _, group in own}))
        for name, own in found.items()
    }


def _copies(examples: Sequence[Recording], workers: Workers) -> Iterator[Problem]:
    labels = {whole_of(example.video): example.label for example in examples if example.is_clip}
    for copies in duplicates_among([example.video for example in examples], workers):
        names, own = [video.name for video in copies], sorted({labels[video] for video in copies if video in labels})
        if len(own) > 1:
            yield Problem(
                "conflict", True, names, f"{' and '.join(names)} are the same clip, labelled {' and '.join(own)}."
            )
        else:
            yield Problem("duplicate", False, names, f"{' and '.join(names)} are the same video.")
    for each in examples:  # A table that gives a clip two labels and no times is read as a recording.
        if each.is_clip:
            continue
        whole = [event.label for event in each.events if (event.start, event.end) == (0, each.duration)]
        if len(whole) > 1:
            message = f"{each.video.name}: all of it is labelled {' and '.join(whole)} at once."
            yield Problem("conflict", False, [each.video.name], message)


def _similar(names: list[str]) -> Iterator[Problem]:
    """Names that differ only in their numbers are meant to."""
    stems = [
        re.sub(r"(?<=\w{3})((?<=(\w))\2)?(ing|ed|s)$", "", re.sub(r"[\W_]+", "", name.casefold())) for name in names
    ]
    for at, (name, stem) in enumerate(zip(names, stems, strict=True)):
        for other, own in zip(names[:at], stems[:at], strict=True):
            matcher = difflib.SequenceMatcher(None, stem, own)
            if (
                re.findall(r"\d+", stem) == re.findall(r"\d+", own)
                and matcher.quick_ratio() >= SIMILARITY <= matcher.ratio()
            ):
                yield Problem("names", False, [], f"The classes '{other}' and '{name}' have nearly the same name.")


def _scarce(classes: dict[str, Amount]) -> Iterator[Problem]:
    for name, amount in classes.items():
        if amount.examples < FEW_EXAMPLES:
            message = (
                f"The class '{name}' has {counted(amount.examples, 'usable example')}. Give it {FEW_EXAMPLES} or more."
            )
            yield Problem("few", amount.examples == 0, [], message)
