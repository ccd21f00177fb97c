"""The functions that the package exports. The command line is a thin layer over the same ones."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Unpack, cast

from kinetrace.datasets.annotated import Labels, annotated
from kinetrace.datasets.examples import Clip, Recording
from kinetrace.datasets.folders import clips_by_folder
from kinetrace.datasets.groups import GroupsFrom, grouped
from kinetrace.datasets.protocols import Request, Variant, plan_for
from kinetrace.errors import UsageError, successes, unless_failed
from kinetrace.evaluation import trials
from kinetrace.evaluation.checkup import Checkup, checked
from kinetrace.evaluation.scores import ClipScores
from kinetrace.evaluation.splits import Folds
from kinetrace.evaluation.timelines import INSTANT_TOLERANCE, TimelineScores
from kinetrace.recognizer import model_file
from kinetrace.recognizer.analysis import Part, only
from kinetrace.recognizer.extraction import Features, extracted
from kinetrace.recognizer.model import Model
from kinetrace.recognizer.options import FeatureSettings, Options, Settings
from kinetrace.recognizer.training import Trainer
from kinetrace.reports.outputs import Outputs
from kinetrace.runtime.cache import CacheChoice
from kinetrace.runtime.files import check_outputs
from kinetrace.runtime.notes import noted
from kinetrace.runtime.workers import Progress, Workers, working
from kinetrace.timeline.segments import Segment
from kinetrace.video.sources import Video, as_source, is_numbered_image, stored_at

PathLike = str | os.PathLike[str]
LabelFiles = Labels | PathLike | Sequence[PathLike] | None


def train(
    data: PathLike,
    *,
    labels: LabelFiles = None,
    method: str = "motion",
    groups: str | None = None,
    groups_from: GroupsFrom = "name",
    frame_rate: float | None = None,
    seed: int = 0,
    device: str = "auto",
    jobs: int | None = None,
    cache: CacheChoice = True,
    scheduler: str | None = None,
    progress: Progress | None = None,
    **settings: Unpack[Settings],
) -> Model:
    """Learn the actions in `data`: a folder with one sub-folder of clips per action, or videos with `labels`.

    A video that cannot be read, or a label that fits none, is logged as an error on the logger "kinetrace"
    and left out.

    Args:
        labels: A label file, a folder or list of them, or `Labels`, which can also pick a subject or tier.
        groups: A regular expression whose first capture names a video's person or source, in its file name
            or (with `groups_from="path"`) its whole path. It makes the probabilities honest.
        frame_rate: That of any folders of frames.
        seed: The same seed and videos give the same model, whatever `jobs` is.
        device: Where a network runs: "cpu", "cuda", "mps", or the best that there is.
        jobs: The number of threads; by default, one for each usable core.
        cache: A folder for features and results, True for the usual one, or False for none.
        scheduler: The address of a Dask scheduler, whose workers then read the videos.
        progress: Called with a stage's name, its finished tasks and their total.
        settings: See `Settings`.
    """
    options = Options(method, seed, settings, device)
    with working(jobs, progress, cache, scheduler) as workers, Trainer(options, workers) as trainer:
        clips, recordings = _examples(data, labels, frame_rate, workers)
        if recordings:
            return trainer.on_recordings(grouped(recordings, groups, groups_from).examples)
        return trainer.on_clips(grouped(clips, groups, groups_from).examples)


def _labels(labels: Labels | PathLike | Sequence[PathLike]) -> Labels:
    return labels if isinstance(labels, Labels) else Labels(labels)


def _examples(
    data: PathLike, labels: LabelFiles, frame_rate: float | None, workers: Workers
) -> tuple[list[Clip], list[Recording]]:
    """One of the two lists is empty."""
    if labels is None:
        return clips_by_folder(Path(data).expanduser(), frame_rate), []
    return annotated(Path(data).expanduser(), _labels(labels), frame_rate, workers)


def load(path: PathLike, *, device: str = "auto") -> Model:
    """Read a model that `Model.save` or `kinetrace train` wrote. No code in the file is run."""
    return model_file.load(Path(path).expanduser()).on(device)


def evaluate(
    data: PathLike,
    *,
    labels: LabelFiles = None,
    model: Model | None = None,
    method: str = "motion",
    groups: str | None = None,
    groups_from: GroupsFrom = "name",
    folds: Folds = None,
    protocol: str | None = None,
    split: Variant = "standard",
    lists: PathLike | None = None,
    tolerance: float = INSTANT_TOLERANCE,
    report: PathLike | None = None,
    frame_rate: float | None = None,
    seed: int = 0,
    device: str = "auto",
    jobs: int | None = None,
    cache: CacheChoice = True,
    scheduler: str | None = None,
    progress: Progress | None = None,
    **settings: Unpack[Settings],
) -> ClipScores | TimelineScores:
    """Score `model` on `data` or, without one, cross-validate `method` by group.

    `folds` is a number, or "all" to leave one group out at a time. An instant is found if it is within
    `tolerance` seconds. A benchmark's `protocol` replaces groups and folds: its standard `split` or the papers',
    with its official `lists` if they are not beside the videos. `report` names an HTML page to write.
    The other arguments are those of `train`.
    """
    options = Options(method, seed, settings, device)
    if model is not None and (folds is not None or protocol or options.given or method != "motion"):
        raise UsageError("A saved model is scored as it is. Leave out folds, protocol and training options.")
    if not tolerance > 0:
        raise UsageError(f"The tolerance must be above zero, not {tolerance}.")
    if (groups or folds) if protocol else (lists or split != "standard"):
        raise UsageError("A protocol has its own groups and folds, and only a protocol has a split and lists.")
    page = _output(report, (".html", ".htm"), labels)
    if model is not None and device != "auto":
        model = model.on(device)
    with working(jobs, progress, cache, scheduler) as workers:
        clips, recordings = _examples(data, labels, frame_rate, workers) if labels or not protocol else ([], [])
        scores: ClipScores | TimelineScores
        if protocol:
            request = Request(Path(data).expanduser(), split, Path(lists) if lists else None, clips or recordings, seed)
            plan = plan_for(protocol, request)
            clips = [clip for each in plan.rounds for clip in each.testing]
            scores = trials.run_rounds(plan.description, plan.rounds, options, workers)
        elif recordings and model is not None:
            scores = trials.score_on_recordings(model, recordings, tolerance, workers)
        elif recordings:
            grouping = grouped(recordings, groups, groups_from)
            scores = trials.cross_validate_recordings(grouping, folds, tolerance, options, workers)
        elif model is not None:
            scores = trials.score_on_clips(model, grouped(clips, groups, groups_from).examples, workers)
        else:
            scores = trials.cross_validate_clips(grouped(clips, groups, groups_from), folds, options, workers)
        if page is not None:
            from kinetrace.reports.evaluation import Trial, save_report

            origin = options if model is None else model
            trial = Trial(Path(data).expanduser().resolve().name, origin.method, origin.seed, options.given, tolerance)
            save_report(page, scores, trial, clips, recordings, workers)
    return scores


def _output(path: PathLike | None, endings: Sequence[str], labels: LabelFiles) -> Path | None:
    """Checked before the work."""
    if path is None:
        return None
    if (path := Path(path).expanduser()).suffix.lower() not in endings:
        raise UsageError(f"{path}: end the name with {' or '.join(endings)}.")
    check_outputs([path], [] if labels is None else _labels(labels).inputs)
    return path


def check(
    data: PathLike,
    *,
    labels: LabelFiles = None,
    picture: PathLike | None = None,
    method: str = "motion",
    groups: str | None = None,
    groups_from: GroupsFrom = "name",
    frame_rate: float | None = None,
    jobs: int | None = None,
    cache: CacheChoice = True,
    scheduler: str | None = None,
    progress: Progress | None = None,
    **settings: Unpack[FeatureSettings],
) -> Checkup:
    """The amount of each class in `data`, and what is wrong with its videos and labels.

    `picture` names a PNG or JPEG file to draw what the model will see in. The other arguments are those of `train`.
    """
    options = Options(method, settings=cast(Settings, settings))
    sheet = _output(picture, (".png", ".jpg", ".jpeg"), labels)
    with working(jobs, progress, cache, scheduler) as workers:
        with noted() as said:
            clips, recordings = _examples(data, labels, frame_rate, workers)
        examples: list[Clip] | list[Recording] = (
            grouped(clips, groups, groups_from).examples if clips else grouped(recordings, groups, groups_from).examples
        )
        if sheet is not None and is_numbered_image(sheet):  # It could be a frame in a folder of frames.
            check_outputs([sheet], [example.path / sheet.name for example in examples])
        checkup, analysis = checked(examples, said, options, workers)
        if sheet is not None:
            from kinetrace.reports.sheet import save_sheet

            save_sheet(sheet, examples, analysis, workers)
    return checkup


def extract(
    video: Video, frame_rate: float | None = None, *, jobs: int | None = None, **settings: Unpack[FeatureSettings]
) -> Features:
    """The trajectories or interest points of a path, or of uint8 frames (grey or RGB) with their `frame_rate`."""
    analysis = Options(settings=cast(Settings, settings)).for_export()
    return only(extracted([as_source(video, frame_rate)], analysis, Workers(jobs), in_memory=True))


def extract_all(
    videos: Iterable[Video],
    frame_rate: float | None = None,
    *,
    jobs: int | None = None,
    **settings: Unpack[FeatureSettings],
) -> Iterator[Features]:
    """The same for many videos, in their order and on all cores. Only a few are in memory until they are taken."""
    analysis = Options(settings=cast(Settings, settings)).for_export()
    sources = [as_source(video, frame_rate) for video in videos]
    return map(unless_failed, extracted(sources, analysis, Workers(jobs), in_memory=True))


def review(
    model: Model,
    video: PathLike | Sequence[PathLike],
    output: PathLike | None = None,
    *,
    render: PathLike | None = None,
    explain: bool = False,
    frame_rate: float | None = None,
    jobs: int | None = None,
    cache: CacheChoice = True,
    progress: Progress | None = None,
) -> list[Segment]:
    """Detect, and write the timeline for people: as `output`, such as an HTML editor, or onto the video to `render`.

    A list of videos shares one `output`, as far as its format allows; one that cannot be read is logged and left out.
    With `explain`, the rendered video shows which trajectories counted for and against each label.
    """
    paths = [video] if isinstance(video, str | os.PathLike) else video
    sources = [stored_at(path, frame_rate) for path in dict.fromkeys(Path(path).expanduser() for path in paths)]
    timeline, rendered = (None if path is None else Path(path).expanduser() for path in (output, render))
    outputs = Outputs(model, sources, timeline, rendered, explain)
    with working(jobs, progress, cache) as workers:
        results = model.timelines(list(map(Part, sources)), workers)
        found = [only(results)] if isinstance(video, str | os.PathLike) else list(successes(results))
        outputs.write(found, workers)
    return [segment for each in found for segment in each.segments]
