"""Gives a method its network: a pretrained one as it is, or the inception network trained on the examples."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from kinetrace.errors import DataError, VideoError
from kinetrace.features.networks import Backbone, Inception, deep
from kinetrace.features.stacks import Stacks
from kinetrace.recognizer.analysis import Analysis, Part
from kinetrace.recognizer.options import Options
from kinetrace.runtime.cache import key_of
from kinetrace.runtime.files import Spool, Spooled
from kinetrace.runtime.workers import Workers

WIDTH, EPOCHS, LEAST_STACKS_SEEN = 0.25, 30, 4000
SPARE_FRAMES = 2
MOST_STACKS_OF_CLIP = 16

# A part of a video, with the class of all its steps or of each one that is to be learned from.
Take = tuple[Part, int | dict[int, int]]


def with_network(
    analysis: Analysis, takes: Callable[[], Sequence[Take]], options: Options, workers: Workers
) -> Analysis:
    kind = options.recipe.network
    if kind is None:
        return analysis
    deep("running").device_named(analysis.device)
    if kind is Backbone:
        return replace(analysis, network=Backbone.named(options.given.get("backbone"), analysis.extractor.reach))
    return replace(analysis, network=_trained(analysis, takes(), options, workers))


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
                if step.informed and label is not None and step.index % stride == 0:
                    [stack] = step.descriptors["pictures"]
                    kept.append((step.index, spool.put(stack), label, key_of(stack)))
                if isinstance(classes, int) and len(kept) > MOST_STACKS_OF_CLIP:  # Thinned evenly, whatever its length.
                    stride *= 2
                    kept = [each for each in kept if each[0] % stride == 0]
        except VideoError:
            return []  # Extracting its features will report it.
        return [each[1:] for each in kept]

    found = [each for some in workers.map(spooled, takes, "Reading frames") for each in some]
    if len({label for _, label, _ in found}) < 2:
        raise DataError(
            f"{takes[0][0].source.name} and the other videos: the network needs two kinds of action, "
            f"in readable stretches of {analysis.reach_seconds:.1f} s or more."
        )
    stacks, labels, hashes = zip(*found, strict=True)
    steps = math.ceil(
        options.given.get("epochs", max(EPOCHS, LEAST_STACKS_SEEN / len(stacks))) * len(stacks) / fitting.BATCH
    )
    key = key_of(stacking.key, hashes, labels, untrained, steps, options.seed)
    numbers = np.unique(labels, return_inverse=True)[1]
    weights = fitting.fitted(stacks, numbers, untrained.width, steps, options.seed, key, analysis.device, workers)
    return replace(untrained, weights=weights)
