"""Gives a method its network: a pretrained one as it is, or the inception network trained on the examples."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from kinetrace.data.dataset import Recording
from kinetrace.embedding.analysis import Analysis, Part
from kinetrace.errors import DataError, VideoError
from kinetrace.features.networks import Backbone, Inception, deep
from kinetrace.features.stacks import Stacks
from kinetrace.heads.folds import NEVER_HELD_OUT
from kinetrace.heads.step_folds import FoldPlan
from kinetrace.heads.targets import Ethogram
from kinetrace.options import Options
from kinetrace.runtime.cache import key_of
from kinetrace.runtime.files import Spool, Spooled
from kinetrace.runtime.spans import union
from kinetrace.runtime.workers import Workers

WIDTH, EPOCHS, MIN_STACKS_SEEN = 0.25, 30, 4000
SPARE_FRAMES = 2
MAX_STACKS, MAX_STACKS_OF_CLIP = 6000, 16

# A part of a video, with the class of all its steps or of each one that is to be learned from.
Take = tuple[Part, int | dict[int, int]]


def with_network(analysis: Analysis, takes: Sequence[Take], options: Options, workers: Workers) -> Analysis:
    kind = options.recipe.network
    if kind is None:
        return analysis
    deep("running").device_named(analysis.device)
    if kind is Backbone:
        return replace(analysis, network=Backbone.named(options.given.get("backbone"), analysis.extractor.reach))
    return replace(analysis, network=_trained(analysis, takes, options, workers))


def takes_of(recordings: Sequence[Recording], ethogram: Ethogram, plan: FoldPlan, step_seconds: float) -> list[Take]:
    """What the network learns from: never the held-out fold, on which the heads are calibrated.

    A softmax needs one class a stack, so each set of actions is one. Common ones are thinned.
    """
    states: dict[bytes, int] = {}
    chosen = []
    for recording in recordings:
        index = np.arange(1 if recording.is_clip else math.ceil(recording.duration / step_seconds))
        labels = ethogram.labels_at(recording, index, step_seconds)
        kept = labels.watched & (
            plan.at(recording, (index + 0.5) * step_seconds, labels, ethogram.classes) == NEVER_HELD_OUT
        )
        chosen.append(
            {
                step: states.setdefault(row.tobytes(), len(states))
                for step, row in zip(index[kept].tolist(), labels.active[kept], strict=True)
            }
        )
    counts, seen = Counter(state for own in chosen for state in own.values()), defaultdict[int, Iterator[int]](count)
    takes: list[Take] = []
    for recording, own in zip(recordings, chosen, strict=True):
        if recording.is_clip:
            takes += [(Part(recording.video), state) for state in own.values()]
        elif own := {
            step: state
            for step, state in own.items()
            if next(seen[state]) % (1 + counts[state] * len(states) // MAX_STACKS) == 0
        }:
            takes.append((Part(recording.video, tuple(union((step, step + 1) for step in own))), own))
    return takes


def _trained(analysis: Analysis, takes: Sequence[Take], options: Options, workers: Workers) -> Inception:
    """The frames are decoded on this machine, and wait in a temporary file."""
    stacking, spool = replace(analysis, extractor=Stacks(SPARE_FRAMES)), Spool()
    untrained, fitting = Inception(options.given.get("width", WIDTH), {}), deep("fitting")

    def spooled(take: Take) -> list[tuple[Spooled, int, str]]:
        part, classes = take
        kept, stride = [], 1
        try:
            for step in stacking.steps(part):
                label = classes if isinstance(classes, int) else classes.get(step.index)
                if step.valid and label is not None and step.index % stride == 0:
                    [stack] = step.descriptors["pictures"]
                    kept.append((step.index, spool.put(stack), label, key_of(stack)))
                if isinstance(classes, int) and len(kept) > MAX_STACKS_OF_CLIP:  # Thinned evenly, whatever its length.
                    stride *= 2
                    kept = [each for each in kept if each[0] % stride == 0]
        except VideoError:
            return []  # Extracting its features will report it.
        return [each[1:] for each in kept]

    found = [each for some in workers.map(spooled, takes, "Reading frames") for each in some]
    if len({label for _, label, _ in found}) < 2:
        raise DataError(
            f"The network needs two kinds of action, in readable stretches of {analysis.reach_seconds:.1f} s or more."
        )
    stacks, labels, hashes = zip(*found, strict=True)
    steps = math.ceil(
        options.given.get("epochs", max(EPOCHS, MIN_STACKS_SEEN / len(stacks))) * len(stacks) / fitting.BATCH
    )
    key = key_of(stacking.key, hashes, labels, untrained, steps, options.seed)
    numbers = np.unique(labels, return_inverse=True)[1]
    weights = fitting.fitted(stacks, numbers, untrained.width, steps, options.seed, key, analysis.device, workers)
    return replace(untrained, weights=weights)
