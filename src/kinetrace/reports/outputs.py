"""The files that can be made of what was detected."""

from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from functools import partial
from itertools import chain
from pathlib import Path

from kinetrace.data.scores import Scores
from kinetrace.detection import Findings
from kinetrace.errors import UsageError, attempted, successes
from kinetrace.io import timelines as export
from kinetrace.io.path_table import write_paths
from kinetrace.io.score_table import score_table
from kinetrace.model import Model
from kinetrace.reports.clips import save_clips
from kinetrace.reports.explanation import Explainer
from kinetrace.runtime.files import atomic_write, check_outputs
from kinetrace.runtime.workers import Workers
from kinetrace.video.sources import Stored, paths_of, subject_of


class Outputs:
    """Making one checks that all can be written, and that none would replace a video or any of `inputs`."""

    def __init__(
        self,
        model: Model | None,
        sources: Sequence[Stored],
        timeline: Path | None = None,
        render: Path | None = None,
        explain: bool = False,
        clips: Path | None = None,
        summary: Path | None = None,
        scores: Path | None = None,
        inputs: Sequence[Path] = (),
        paths: Path | None = None,
    ) -> None:
        if model is None and (timeline or explain or clips or scores):
            raise UsageError("Timelines, scores, clips and explanations are of actions, so they need a model.")
        if explain and not render:
            raise UsageError("Explaining needs a video to draw on. Give one to render.")
        if render and render.suffix.lower() != ".mp4":
            raise UsageError(f"{render}: end the rendered video's name with .mp4.")
        for path, what in ((scores, "scores"), (paths, "paths")):
            if path and path.suffix.lower() != ".csv":
                raise UsageError(f"{path}: end the name of the {what}' file with .csv.")
        self._scores, self._paths = scores, paths
        self._classes, self._sources = list(model.timings) if model else [], {source.name: source for source in sources}
        self._page = timeline if timeline and timeline.suffix.lower() in export.PAGES else None
        self._files = export.files_for(timeline, list(self._sources)) if timeline else {}
        self._renders = export.one_file_each(render, list(self._sources)) if render else {}
        self._explainer, self._clips, self._summary = Explainer(model) if explain and model else None, clips, summary
        self._inputs = [*inputs, *(path for source in sources for path in paths_of(source))]
        others = filter(None, [summary, scores, paths, clips and clips / "clip.mp4"])
        check_outputs([*set(self._files.values()), *self._renders.values(), *others], self._inputs)

    def collected(self, results: Iterable[tuple[Findings, list[Scores]]]) -> list[Findings]:
        """Each video's scores go to their file, if one is wanted, and need not stay in memory."""
        findings, coming = [], iter(results)
        if (first := next(coming, None)) is None:
            return []
        by_subject = any(map(subject_of, first[0].sources))
        with (
            score_table(self._scores, self._classes, list(self._sources), by_subject)
            if self._scores
            else nullcontext() as append
        ):
            for found, scores in chain([first], coming):
                if append is not None:
                    for each in scores:
                        append(each)
                findings.append(found)
        return findings

    def write(self, findings: Sequence[Findings], workers: Workers, bin_seconds: float | None = None) -> list[Path]:
        """Returns the files of timelines, scores and paths, and the rendered videos."""
        if not findings:
            return []
        pairs = [pair for each in findings for pair in zip(each.sources, each.timelines, strict=True)]
        timelines = [timeline for _, timeline in pairs]
        if self._page:
            from kinetrace.reports.editor import save_editor

            save_editor(self._page, pairs, self._classes, workers)
        elif self._files:
            export.write_timelines(self._files, timelines, self._sources)
        if self._summary:
            with atomic_write(self._summary) as file:
                file.write(export.summary_table([tally for each in findings for tally in each.tallies(bin_seconds)]))
        if self._paths:
            write_paths(self._paths, [movement for each in findings for movement in each.movements])
        if self._clips:
            save_clips(self._clips, pairs, self._inputs, workers)
        rendering = partial(attempted, self._render)
        rendered = successes(workers.map(rendering, findings, "Rendering")) if self._renders else []
        saved = [*(self._files.get(each.video) for each in timelines), self._scores, self._paths, *rendered]
        return list(dict.fromkeys(filter(None, saved)))

    def _render(self, found: Findings) -> Path:
        from kinetrace.reports.overlay import render

        path = self._renders[found.video.name]
        render(path, found, self._classes, self._explainer)
        return path
