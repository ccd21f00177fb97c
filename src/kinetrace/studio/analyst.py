"""Fits the project's embedder and embeds its videos. It runs in a helper process."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from kinetrace.data.evidence import unanalysed
from kinetrace.data.sequences import FeatureSequence
from kinetrace.embedding.analysis import Part
from kinetrace.embedding.sequence_store import embed_videos
from kinetrace.errors import VideoError
from kinetrace.problems import Problem
from kinetrace.runtime.names import readable
from kinetrace.runtime.spans import Span
from kinetrace.runtime.workers import Progress, open_workers
from kinetrace.studio.analysis_files import SequenceFiles, load_embedder, save_embedder
from kinetrace.studio.messages import Analysed, Job, StoredSequence
from kinetrace.training.unlabelled import fit_embedder


class Analyst:
    """Work that is stopped goes on from the cache."""

    def __init__(self, jobs: int | None, progress: Progress) -> None:
        self._jobs, self._progress = jobs, progress
        self._files: dict[Path, SequenceFiles] = {}

    def stored(self, folder: Path, jobs: Sequence[Job]) -> dict[str, Analysed]:
        """By key, the results that are on disk already. If `folder` has no embedder, one is first fitted on `jobs`."""
        if folder not in self._files:
            if (embedder := load_embedder(folder)) is None:
                with open_workers(self._jobs, self._progress, cache=True) as workers:
                    save_embedder(folder, embedder := fit_embedder([job.source for job in jobs], workers))
            self._files = {folder: SequenceFiles(folder, embedder)}
            self._files[folder].remove_others()
        return {job.key: found for job in jobs if (found := self._files[folder].load_analysed(job.key))}

    def analyse(self, folder: Path, jobs: Sequence[Job]) -> dict[str, Analysed]:
        """By key. A failure is not stored, so the video is tried again in the next session."""
        self.stored(folder, jobs)
        files, notes, results = self._files[folder], defaultdict[str, list[str]](list), {}
        analysis = files.embedder.analysis

        def note(problem: Problem) -> None:
            notes[problem.videos[0]].append(readable(problem.message))

        with open_workers(self._jobs, self._progress, cache=True) as workers:
            plans = analysis.plan([Part(job.source) for job in jobs], workers)
            sequences = embed_videos(files.embedder, plans, workers, report=note, refuse_slow=True)
            for job, sequence in zip(jobs, sequences, strict=True):
                if isinstance(sequence, VideoError) or not sequence.steps.valid.any():
                    short = unanalysed(job.source.name, analysis.reach_seconds)
                    results[job.key] = Analysed(
                        failure=readable(str(sequence if isinstance(sequence, VideoError) else short))
                    )
                    continue
                files.save(job.key, sequence)
                stored = StoredSequence(None, job.key, _seen(sequence, 1 / analysis.view.frame_rate))
                results[job.key] = Analysed([stored], notes[job.source.name])
                files.save_analysed(job.key, results[job.key])
        return results


def _seen(sequence: FeatureSequence, frame_seconds: float) -> list[Span]:
    step, runs = sequence.step_seconds, (sequence.steps[run] for run in sequence.steps.runs())
    return [
        Span(round(float(run.index[0] * step), 3), round(run.last_time(step) + frame_seconds, 3))
        for run in runs
        if run.valid.any()
    ]
