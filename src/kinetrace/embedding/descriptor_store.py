"""The descriptors of a set of videos, extracted once for as many vocabularies as need them.

They stay in the cache of the machine that extracted them, and work on them is sent there.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise
from typing import TypeVar

import numpy as np

from kinetrace.data.evidence import Evidence
from kinetrace.embedding.analysis import MARGIN, Analysis, Part
from kinetrace.embedding.mapping import map_parts
from kinetrace.errors import paired
from kinetrace.features.steps import Chunk
from kinetrace.problems import ReportDamage, ReportProblem, ignore_damage
from kinetrace.runtime.arrays import Integers
from kinetrace.runtime.cache import Cache, Storage
from kinetrace.runtime.channels import Descriptors, Sample
from kinetrace.runtime.threads import this_thread
from kinetrace.runtime.workers import Workers
from kinetrace.video.sources import Source

Item = TypeVar("Item")
Result = TypeVar("Result")

SAMPLE_ROWS = 30_000
MAX_SAMPLED_CHUNKS = 600


@dataclass(frozen=True)
class Outline:
    """What is known of a part: the worker that has it, its valid steps with their rows of motion, and its chunks."""

    home: str | None
    evidence: Evidence
    valid_steps: Integers
    motion_rows: Integers
    n_chunks: int


def own_chunks(
    analysis: Analysis, cache: Cache, part: Part, report: ReportDamage = ignore_damage, storage: Storage = "keep"
) -> Iterator[Chunk]:
    """A part's descriptors. They are stored with a margin, for the windows at its ends, which is left out here."""
    for chunk in analysis.chunks(part.widened(MARGIN), cache, report, storage):
        if own := [step for step in chunk.steps() if step.index in part]:
            yield chunk if len(own) == len(chunk.indices) else Chunk.of(own)


def _outline(analysis: Analysis, cache: Cache, part: Part, report: ReportDamage) -> Outline:
    evidence, steps, rows = Evidence(), [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for chunk in own_chunks(analysis, cache, part, report):
        evidence += chunk.evidence
        steps.append(chunk.indices[chunk.valid])
        rows.append(np.diff(chunk.bounds["motion"])[chunk.valid])
    return Outline(this_thread.home, evidence, np.concatenate(steps), np.concatenate(rows), len(steps) - 1)


class DescriptorStore:
    """Videos that cannot be read are added to `failed`, and those in it are not tried again."""

    def __init__(self, analysis: Analysis, workers: Workers, report: ReportProblem, failed: set[Source]) -> None:
        self.analysis, self._workers, self._report = analysis, workers, report
        self.outlines: dict[Part, Outline] = {}
        self.failed = failed

    @property
    def homes(self) -> dict[Part, str | None]:
        return {part: outline.home for part, outline in self.outlines.items()}

    def add(self, plans: Sequence[Sequence[Part]]) -> list[Sequence[Part]]:
        """Extract what is not here yet. Returns the plans of the readable videos; the others are logged as errors."""
        missing = (
            [part for part in plan if part not in self.outlines] for plan in plans if plan[0].source not in self.failed
        )
        new = [plan for plan in missing if plan]
        digest = partial(_outline, self.analysis, self._workers.cache)
        for plan, outlines in paired(
            new, map_parts(digest, new, self._workers, "Extracting features", list, report=self._report)
        ):
            self.outlines |= zip(plan, outlines, strict=True)
        self.failed |= {plan[0].source for plan in new if plan[0] not in self.outlines}
        return [plan for plan in plans if plan[0].source not in self.failed]

    def evidence(self, plan: Sequence[Part]) -> Evidence:
        return sum((self.outlines[part].evidence for part in plan), Evidence())

    def per_video(
        self, digest: Callable[[Iterator[Chunk]], Result], plans: Sequence[Sequence[Part]], stage: str = ""
    ) -> Iterator[Result]:
        """The `digest` of each video's chunks."""
        read = partial(own_chunks, self.analysis, self._workers.cache)
        homes = [self.outlines[plan[0]].home for plan in plans]
        return self._workers.map_distributed(
            lambda plan: digest(chain.from_iterable(map(read, plan))), plans, stage, homes
        )

    def per_part(
        self,
        digest: Callable[[Iterator[Chunk], Item], Result],
        tasks: Sequence[tuple[Part, Item]],
        stage: str = "",
        margin: bool = False,
    ) -> Iterator[Result]:
        """The `digest` of each task's chunks, with or without their `margin`, and of its item."""
        analysis, cache = self.analysis, self._workers.cache

        def run(task: tuple[Part, Item]) -> Result:
            part, item = task
            chunks = (
                analysis.chunks(part.widened(MARGIN), cache, storage="keep")
                if margin
                else own_chunks(analysis, cache, part)
            )
            return digest(chunks, item)

        return self._workers.map_distributed(run, tasks, stage, [self.outlines[part].home for part, _ in tasks])

    def sample(self, parts: Sequence[Part], seed: int) -> Sample:
        """Descriptors of each kind in random order, about equally many from each chunk of the parts."""
        random, firsts = (
            np.random.default_rng(seed),
            np.cumsum([0, *(self.outlines[part].n_chunks for part in parts)]).tolist(),
        )
        chosen = set(random.permutation(firsts[-1])[:MAX_SAMPLED_CHUNKS].tolist())
        each = -(-SAMPLE_ROWS // len(chosen))

        def draw(chunks: Iterator[Chunk], first: int) -> list[Descriptors]:
            return [
                {
                    kind: rows[own.permutation(len(rows))[:each]]
                    for kind, rows in chunk.descriptors.items()
                    if kind not in ("layout", "travel")
                }
                for number, chunk in enumerate(chunks, first)
                if number in chosen
                for own in [np.random.default_rng([seed, number])]
            ]

        tasks = [
            (part, first)
            for part, (first, stop) in zip(parts, pairwise(firsts), strict=True)
            if not chosen.isdisjoint(range(first, stop))
        ]
        draws = list(chain.from_iterable(self.per_part(draw, tasks)))
        rows = {kind: random.permutation(np.concatenate([draw[kind] for draw in draws])) for kind in draws[0]}
        return Sample(rows, firsts[-1])
