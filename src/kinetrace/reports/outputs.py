"""The files that can be made of detected timelines."""

from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from functools import partial
from itertools import chain
from pathlib import Path

from kinetrace.data.events import Timeline
from kinetrace.data.scores import Scores
from kinetrace.errors import UsageError, attempted, successes
from kinetrace.io import timelines as export
from kinetrace.io.score_table import append_scores, score_table
from kinetrace.model import Model
from kinetrace.reports.clips import save_clips
from kinetrace.reports.explanation import Explainer
from kinetrace.runtime.files import atomic_write, check_outputs
from kinetrace.runtime.workers import Workers
from kinetrace.timeline.summary import summarize
from kinetrace.video.sources import Stored, paths_of


class Outputs:
    """Making one checks that all can be written, and that none would replace a video or any of `inputs`."""

    def __init__(
        self,
        model: Model,
        sources: Sequence[Stored],
        timeline: Path | None = None,
        render: Path | None = None,
        explain: bool = False,
        clips: Path | None = None,
        summary: Path | None = None,
        scores: Path | None = None,
        inputs: Sequence[Path] = (),
    ) -> None:
        if explain and not render:
            raise UsageError("Explaining needs a video to draw on. Give one to render.")
        if render and render.suffix.lower() != ".mp4":
            raise UsageError(f"{render}: end the rendered video's name with .mp4.")
        if scores and scores.suffix.lower() != ".csv":
            raise UsageError(f"{scores}: end the name of the scores' file with .csv.")
        self._model, self._scores = model, scores
        self._classes, self._sources = model.required_detector.classes, {source.name: source for source in sources}
        self._page = timeline if timeline and timeline.suffix.lower() in export.PAGES else None
        self._files = export.files_for(timeline, list(self._sources)) if timeline else {}
        self._renders = export.one_file_each(render, list(self._sources)) if render else {}
        self._explainer, self._clips, self._summary = Explainer(model) if explain else None, clips, summary
        self._inputs = [*inputs, *(path for source in sources for path in paths_of(source))]
        others = filter(None, [summary, scores, clips and clips / "clip.mp4"])
        check_outputs([*set(self._files.values()), *self._renders.values(), *others], self._inputs)

    def timelines(self, scores: Iterable[Scores]) -> list[Timeline]:
        """Each video's scores go to their file, if one is wanted, and need not stay in memory."""
        timelines, coming = [], iter(scores)
        if (first := next(coming, None)) is None:
            return []
        with score_table(self._scores, self._classes, list(self._sources)) if self._scores else nullcontext() as file:
            for each in chain([first], coming):
                if file is not None:
                    append_scores(file, each)
                timelines.append(self._model.timeline(each))
        return timelines

    def write(self, timelines: Sequence[Timeline], workers: Workers, bin_seconds: float | None = None) -> list[Path]:
        """Returns the files of timelines and scores, and the rendered videos."""
        if not timelines:
            return []
        found = [(self._sources[timeline.video], timeline) for timeline in timelines]
        if self._page:
            from kinetrace.reports.editor import save_editor

            save_editor(self._page, found, self._classes, workers)
        elif self._files:
            export.write_timelines(self._files, timelines, self._sources)
        if self._summary:
            tallies = [vars(tally) for each in timelines for tally in summarize(each, self._classes, bin_seconds)]
            with atomic_write(self._summary) as file:
                file.write(export.records_table(tallies, [name for name in tallies[0] if name != "subject"]))
        if self._clips:
            save_clips(self._clips, found, self._inputs, workers)
        rendering = partial(attempted, self._render)
        rendered = successes(workers.map(rendering, timelines, "Rendering")) if self._renders else []
        return list(
            dict.fromkeys(filter(None, [*(self._files.get(each.video) for each in timelines), self._scores, *rendered]))
        )

    def _render(self, timeline: Timeline) -> Path:
        from kinetrace.reports.overlay import render

        path = self._renders[timeline.video]
        render(path, self._sources[timeline.video], timeline, self._classes, self._explainer)
        return path
