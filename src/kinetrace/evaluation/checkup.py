"""Looks through a data set for what would spoil training on it."""

import difflib
import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from kinetrace.datasets.duplicates import duplicates_among
from kinetrace.datasets.examples import Clip, Recording
from kinetrace.errors import DataError, VideoError
from kinetrace.recognizer.analysis import MARGIN, Analysis, Part
from kinetrace.recognizer.evidence import NO_MOTION, Evidence
from kinetrace.recognizer.framing import Surveyor
from kinetrace.recognizer.options import Options
from kinetrace.runtime.cache import Cache
from kinetrace.runtime.names import counted, natural_key
from kinetrace.runtime.notes import Note, noted
from kinetrace.runtime.workers import Workers

Kind = Literal["unreadable", "damaged", "short", "still", "duplicate", "conflict", "labels", "names", "few"]
FEW_EXAMPLES = 3
SIMILARITY = 0.85


@dataclass(frozen=True)
class Problem:
    """A `serious` one loses an input or teaches something wrong."""

    kind: Kind
    serious: bool
    videos: list[str]
    message: str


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


def checked(
    examples: Sequence[Clip | Recording], said: list[Note], options: Options, workers: Workers
) -> tuple[Checkup, Analysis]:
    """`said` is what reading the folders and labels has logged. Also returns how training would look at the videos."""
    problems = [Problem("labels", level >= logging.ERROR, [], text) for level, text in dict.fromkeys(said)]
    try:
        analysis = Surveyor(options, workers).analysis_for([each for each in examples if each.label] or examples)
    except (DataError, IndexError):
        analysis = options.analysis()  # Nothing is readable or labelled, and the list will say why.
    # Training needs other descriptors than these of recordings, and with a network.
    reusable = isinstance(examples[0], Clip) and options.recipe.network is None
    digest = partial(_examined, analysis, workers.cache if reusable else Cache())
    usable: list[tuple[Clip | Recording, float]] = []
    results = analysis.run([Part(each.video) for each in examples], digest, workers, "Checking")
    for example, parts in zip(examples, results, strict=True):
        name = example.video.name
        if isinstance(parts, VideoError):
            problems.append(Problem("unreadable", True, [name], str(parts)))
            continue
        evidence = sum((evidence for evidence, _ in parts), Evidence())
        damage = dict.fromkeys(text for _, notes in parts for text in notes)
        problems += [Problem("damaged", False, [name], text) for text in damage]
        if reason := evidence.shortness(analysis.reach_seconds):
            problems.append(Problem("short", False, [name], f"{name}: {reason}."))
            continue
        if evidence.still:
            problems.append(Problem("still", False, [name], f"{name}: {NO_MOTION}."))
        usable.append((example, evidence.seconds))
    classes = _amounts(examples, usable)
    problems += [*_copies(examples, workers), *_similar(list(classes)), *_scarce(classes)]
    return Checkup(len(examples), classes, sorted(problems, key=lambda each: not each.serious)), analysis


def _examined(analysis: Analysis, cache: Cache, part: Part) -> tuple[Evidence, list[str]]:
    with noted() as notes:
        evidence = sum(map(Evidence.of, analysis.cached_chunks(part.widened(MARGIN), cache)), Evidence())
    return evidence, [text for _, text in notes if text.startswith(part.source.name)]


def _shown(example: Clip | Recording, seconds: float) -> list[tuple[str, float]]:
    if isinstance(example, Clip):
        return [(example.label, seconds)]
    return [(event.label, event.end - event.start) for event in example.events]


def _amounts(examples: Sequence[Clip | Recording], usable: list[tuple[Clip | Recording, float]]) -> dict[str, Amount]:
    names = sorted({label for example in examples for label, _ in _shown(example, 0)}, key=natural_key)
    found: dict[str, list[tuple[float, str]]] = {name: [] for name in names}
    for example, whole in usable:
        for label, seconds in _shown(example, whole):
            found[label].append((seconds, example.group or example.video.name))
    return {
        name: Amount(len(own), round(sum(seconds for seconds, _ in own), 2), len({group for _, group in own}))
        for name, own in found.items()
    }


def _copies(examples: Sequence[Clip | Recording], workers: Workers) -> Iterator[Problem]:
    labels = {example.video: example.label for example in examples if isinstance(example, Clip)}
    for copies in duplicates_among([example.video for example in examples], workers):
        names, own = [video.name for video in copies], sorted({labels[video] for video in copies if video in labels})
        if len(own) > 1:
            yield Problem(
                "conflict", True, names, f"{' and '.join(names)} are the same clip, labelled {' and '.join(own)}."
            )
        else:
            yield Problem("duplicate", False, names, f"{' and '.join(names)} are the same video.")
    for each in examples:  # A table that gives a clip two labels and no times is read as a recording.
        if isinstance(each, Clip):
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
