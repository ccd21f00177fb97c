"""Finds the subjects of a project's videos, fits its embedder and embeds them. It runs in a helper process."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from kinetrace.data.evidence import unanalysed
from kinetrace.data.sequences import FeatureSequence
from kinetrace.embedding.analysis import Part
from kinetrace.embedding.sequence_store import embed_videos
from kinetrace.errors import DataError, VideoError, attempted, only, unless_failed
from kinetrace.io.subjects import Subjects
from kinetrace.options import Options
from kinetrace.problems import Problem
from kinetrace.runtime.names import readable
from kinetrace.runtime.workers import Progress, Workers, open_workers
from kinetrace.studio.analysis_files import SequenceFiles, load_embedder, save_embedder
from kinetrace.studio.messages import Analysed, Job, StoredSequence
from kinetrace.studio.subject_files import load_subjects, save_subjects, subjects_file
from kinetrace.training.unlabelled import DEFAULT_MAX_VIDEOS, fit_embedder
from kinetrace.video.sources import Cropped, Stored, subject_name

# Following reads the whole of a video, so the embedder of followed subjects is fitted on few.
MAX_FOLLOWED_VIDEOS = 6


class Analyst:
    """`work` is the project's folder for what can be computed again. Work that is stopped goes on from the cache."""

    def __init__(self, work: Path, jobs: int | None, progress: Progress) -> None:
        self._work, self._open_workers = work, partial(open_workers, jobs, progress, cache=True)
        self._files: dict[Path, SequenceFiles] = {}

    def find_subjects(self, job: Job) -> None:
        """Puts them into their file."""
        with self._open_workers() as workers:
            self._sources(workers, job)

    def _sources(self, workers: Workers, job: Job) -> list[Stored]:
        """Each single subject of a video, or the video itself."""
        if job.regions == []:
            raise VideoError("Other videos have regions, and this one has none. Draw its own, under Subjects.")
        if job.regions is None and not job.follow:
            return [job.source]
        if not (path := subjects_file(self._work, job.key)).exists():
            wanted = Subjects.of(job.regions, job.follow or None, mends=job.mends)
            found = only(wanted.find([job.source], replace(workers, progress=None)))
            save_subjects(path, [each for each in found if not each.is_group])
        return [Cropped(job.source, each) for each in load_subjects(path)]

    def _sources_of_all(self, workers: Workers, jobs: Sequence[Job]) -> list[list[Stored] | VideoError]:
        stage = "Following the subjects" if jobs[0].follow else ""
        return list(workers.map(partial(attempted, partial(self._sources, workers)), jobs, stage))

    def stored(self, folder: Path, overhead: bool, jobs: Sequence[Job]) -> dict[str, Analysed]:
        """By key, the results that are on disk already. If `folder` has no embedder, one is first fitted on `jobs`."""
        if folder not in self._files:
            if (embedder := load_embedder(folder)) is None:
                with self._open_workers() as workers:
                    options = Options(settings={"overhead": overhead or None})
                    save_embedder(
                        folder, embedder := fit_embedder(self._sample(workers, jobs), workers, options=options)
                    )
            self._files = {folder: SequenceFiles(folder, embedder)}
            self._files[folder].remove_others()
        return {job.key: found for job in jobs if (found := self._files[folder].load_analysed(job.key))}

    def _sample(self, workers: Workers, jobs: Sequence[Job]) -> list[Stored]:
        most = MAX_FOLLOWED_VIDEOS if jobs[0].follow else DEFAULT_MAX_VIDEOS if jobs[0].regions else len(jobs)
        usable = [job for job in jobs if job.regions != []] or jobs
        found = self._sources_of_all(workers, usable[:: -(-len(usable) // most)])
        if all(isinstance(own, VideoError) for own in found):
            raise DataError(str(found[0]))
        return [source for own in found if not isinstance(own, VideoError) for source in own]

    def analyse(self, folder: Path, overhead: bool, jobs: Sequence[Job]) -> dict[str, Analysed]:
        """By key. A failure is not stored, so the video is tried again in the next session."""
        self.stored(folder, overhead, jobs)
        files, notes, results = self._files[folder], defaultdict[str, list[str]](list), {}

        def note(problem: Problem) -> None:
            notes[problem.videos[0]].append(readable(problem.message))

        with self._open_workers() as workers:
            found = self._sources_of_all(workers, jobs)
            parts = [Part(source) for own in found if not isinstance(own, VideoError) for source in own]
            plans = files.embedder.analysis.plan(parts, workers)
            sequences = embed_videos(files.embedder, plans, workers, report=note, refuse_slow=True)
            for job, own in zip(jobs, found, strict=True):
                try:
                    embedded = list(islice(sequences, len(sources := unless_failed(own))))
                    stored = _saved(files, job, sources, list(map(unless_failed, embedded)))
                    results[job.key] = Analysed(stored, list(dict.fromkeys(notes[job.source.name])))
                    files.save_analysed(job.key, results[job.key])
                except VideoError as error:
                    results[job.key] = Analysed(failure=readable(str(error)))
        return results


def _saved(
    files: SequenceFiles, job: Job, sources: list[Stored], sequences: list[FeatureSequence]
) -> list[StoredSequence]:
    """A subject that is never in view for long enough has no sequence."""
    analysis, stored = files.embedder.analysis, list[StoredSequence]()
    for source, sequence in zip(sources, sequences, strict=True):
        if sequence.steps.valid.any():
            files.save(name := f"{job.key}.{len(stored)}", sequence)
            seen = sequence.steps.spans(sequence.step_seconds, 1 / analysis.view.frame_rate)
            stored.append(StoredSequence(subject_name(source), name, seen))
    if not stored:
        raise unanalysed(job.source.name, analysis.reach_seconds)
    return stored
