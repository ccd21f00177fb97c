"""The functions that the package exports. The command line is a thin layer over the same ones."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack, cast

from kinetrace.data.dataset import Dataset
from kinetrace.data.events import Event
from kinetrace.data.given import Videos, as_paths, is_several, one_or_several, one_source, sources_of, videos_at
from kinetrace.data.groups import GroupsFrom
from kinetrace.detection import Measures, detect_all
from kinetrace.errors import KinetraceError, UsageError, each_result, only, successes, unless_failed
from kinetrace.evaluation.checkup import Checkup, check_dataset
from kinetrace.evaluation.cross_validation import cross_validate, run_rounds, score_model
from kinetrace.evaluation.protocols import Request, Variant, plan_for
from kinetrace.evaluation.scores import ClipScores
from kinetrace.evaluation.splits import Folds
from kinetrace.evaluation.timelines import INSTANT_TOLERANCE, TimelineScores
from kinetrace.io.areas import Regions, Zones
from kinetrace.io.descriptor_arrays import Features, extracted
from kinetrace.io.examples import Data, Examples, PerVideo, names_actions
from kinetrace.io.label_files import Files, Labels
from kinetrace.io.studio_subjects import with_project_subjects
from kinetrace.io.subjects import Follow, SubjectFinder, Subjects, Tracks
from kinetrace.model import Model
from kinetrace.options import FeatureSettings, Options, Settings
from kinetrace.problems import Problem, log_problem
from kinetrace.reports.outputs import Outputs
from kinetrace.runtime.cache import CacheChoice
from kinetrace.runtime.files import check_outputs
from kinetrace.runtime.workers import Progress, Workers, open_workers
from kinetrace.timeline.movement import Movement
from kinetrace.timeline.segmenter import Threshold
from kinetrace.training.trainer import Trainer
from kinetrace.video.sources import Source, Video, is_numbered_image, stored_at

PathLike = str | os.PathLike[str]
# Label files, or the labels themselves: rows, a dict or a DataFrame.
LabelFiles = Labels | PathLike | Iterable[object] | None


def train(
    data: Data,
    *,
    labels: LabelFiles | PerVideo = None,
    corrections: Files | None = None,
    background: str | Sequence[str] = (),
    regions: Regions = None,
    follow: Follow = None,
    tracks: Tracks = None,
    from_model: Model | PathLike | None = None,
    method: str | None = None,
    groups: str | PerVideo | None = None,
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

    `data` may also be a list of paths. Without `labels`, each is a clip of the action that its folder is named after.
    A video that cannot be read, or a label that fits none, is logged as an error on the logger "kinetrace"
    and left out.

    Args:
        labels: A label file, a folder or list of them; rows, a dict or a DataFrame; or `Labels`, which also says how
            to read them.
            With a list of videos, also a list with the label of each.
        corrections: Label files that replace the other labels, or the folders' names, in the spans that they cover.
        background: Classes that `predict` can answer, but that raise no events. One named "background" always is.
        regions: Parts of the picture that are subjects of their own: a table's path, a dict of (x, y, width, height)
            by name, or a list of `Region`.
        follow: The number of moving subjects to follow in each region, or their names from left to right.
        tracks: Files or folders of another tool's tracks: MOT text, DeepLabCut or SLEAP.
        from_model: An earlier model, or its file, whose embedder is kept. Only new videos are then analysed.
        method: By default "motion", or that of `from_model`.
        groups: A regular expression whose first capture names a video's person or source, in its file name
            or (with `groups_from="path"`) its whole path. Videos of one group stay in one calibration
            fold, so that probabilities are not overconfident. With a list of videos, also the group of each.
        frame_rate: That of any folders of frames.
        seed: The same seed and videos give the same model, whatever `jobs` is.
        device: Where a network runs: "cpu", "cuda", "mps", or the best that there is.
        jobs: The number of threads; by default, one for each usable core.
        cache: A folder for features and results, True for the usual one, or False for none.
        scheduler: The address of a Dask scheduler, whose workers then read the videos.
        progress: Called with a stage's name, its finished tasks and their total.
        settings: See `Settings`.
    """
    examples = _examples(data, labels, corrections, groups, groups_from)
    earlier = (
        None if from_model is None else (from_model if isinstance(from_model, Model) else load(from_model)).on(device)
    )
    options = Options(method or (earlier.method if earlier else "motion"), seed, settings, device)
    if earlier is not None:
        options.check_reuse_of(earlier.method)
    subjects = _subjects(regions, follow, tracks, examples.files, options, earlier)
    with (
        open_workers(jobs, progress, cache, scheduler) as workers,
        Trainer(options, workers, earlier=earlier) as trainer,
    ):
        finder = SubjectFinder(subjects, workers, sized=earlier.boxes.sized if earlier else list)
        dataset = examples.load(frame_rate, workers, find_subjects=finder or None).with_background(background)
        if earlier is not None:
            dataset = dataset.with_background(
                [each.name for each in earlier.actions if each.background and each.name in dataset.classes]
            )
        model = trainer.fit(examples.grouped(dataset))
    return replace(model, followed_names=finder.names) if model.embedder.analysis.followed else model


def _subjects(
    regions: Regions,
    follow: Follow,
    tracks: Tracks,
    labels: Labels | None,
    options: Options,
    model: Model | None = None,
) -> Subjects:
    subjects = with_project_subjects(Subjects.of(regions, follow, tracks), labels)
    subjects = subjects.cropped_to(options.settings.get("crop"))
    return subjects if model is None else model.completed(subjects)


def _label_files(labels: LabelFiles, corrections: Files | None) -> Labels | None:
    if labels is None and not corrections:
        return None
    files = labels if isinstance(labels, Labels) else Labels(() if labels is None else labels)
    return files.with_corrections(corrections or ())


def _examples(
    data: Data,
    labels: LabelFiles | PerVideo,
    corrections: Files | None,
    groups: str | PerVideo | None,
    groups_from: GroupsFrom,
) -> Examples:
    given: object = list(labels) if isinstance(labels, Iterator) else labels  # It is read more than once.
    if names_actions(given, data):
        return Examples(data, _label_files(None, corrections), cast(PerVideo, given), groups, groups_from)
    return Examples(data, _label_files(cast(LabelFiles, given), corrections), None, groups, groups_from)


def load(path: PathLike, *, device: str = "auto") -> Model:
    """Read a model that `Model.save` or `kinetrace train` wrote. No code in the file is run."""
    return Model.load(path).on(device)


def evaluate(
    data: Data,
    *,
    labels: LabelFiles | PerVideo = None,
    corrections: Files | None = None,
    background: str | Sequence[str] = (),
    regions: Regions = None,
    follow: Follow = None,
    tracks: Tracks = None,
    model: Model | None = None,
    method: str = "motion",
    groups: str | PerVideo | None = None,
    groups_from: GroupsFrom = "name",
    folds: Folds = None,
    protocol: str | None = None,
    split: Variant = "standard",
    lists: PathLike | None = None,
    tolerance: float = INSTANT_TOLERANCE,
    threshold: Threshold = None,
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
    `threshold` is that of `Model.detect`.
    The other arguments are those of `train`.
    """
    options = Options(method, seed, settings, device)
    if model is not None and (folds is not None or protocol or options.given or method != "motion"):
        raise UsageError("A saved model is scored as it is. Leave out folds, protocol and training options.")
    if not tolerance > 0:
        raise UsageError(f"The tolerance must be above zero, not {tolerance}.")
    examples = _examples(data, labels, corrections, groups, groups_from)
    if (examples.has_groups or folds) if protocol else (lists or split != "standard"):
        raise UsageError("A protocol has its own groups and folds, and only a protocol has a split and lists.")
    subjects = _subjects(regions, follow, tracks, examples.files, options, model)
    if protocol and subjects:
        raise UsageError("A protocol looks at whole pictures. Leave out regions, follow and tracks.")
    if protocol and examples.is_list:
        raise UsageError("A protocol picks its own videos. Give the benchmark's folder, not a list.")
    files = examples.files
    page = _output(report, (".html", ".htm"), files)
    if model is not None and device != "auto":
        model = model.on(device)
    with open_workers(jobs, progress, cache, scheduler) as workers:
        finder = SubjectFinder(subjects, workers, sized=model.boxes.sized if model else list)
        dataset = (
            examples.load(frame_rate, workers, find_subjects=finder or None) if files or not protocol else Dataset([])
        )
        if threshold is not None and (protocol or dataset.only_clips):
            raise UsageError("A threshold is for timelines, and these are clips, which each get their likeliest label.")
        scores: ClipScores | TimelineScores
        if protocol:
            request = Request(examples.folder, split, Path(lists) if lists else None, dataset.recordings, seed)
            plan = plan_for(protocol, request)
            dataset = Dataset([clip for each in plan.rounds for clip in each.testing])
            scores = run_rounds(plan.description, plan.rounds, options, workers)
        else:
            dataset = examples.grouped(dataset.with_background(background))
            scores = (
                cross_validate(dataset, folds, tolerance, threshold, options, workers)
                if model is None
                else score_model(model, dataset, tolerance, threshold, workers)
            )
        if page is not None:
            from kinetrace.reports.evaluation import Trial, save_report

            origin = options if model is None else model
            trial = Trial(examples.folder.resolve().name, origin.method, origin.seed, options.given, tolerance)
            save_report(
                page,
                scores,
                trial,
                dataset.recordings if isinstance(scores, ClipScores) else scores.recordings,
                workers,
            )
    return scores


def _output(path: PathLike | None, endings: Sequence[str], labels: Labels | None) -> Path | None:
    """Checked before the work."""
    if path is None:
        return None
    if (path := Path(path).expanduser()).suffix.lower() not in endings:
        raise UsageError(f"{path}: end the name with {' or '.join(endings)}.")
    check_outputs([path], [] if labels is None else labels.inputs)
    return path


def check(
    data: Data,
    *,
    labels: LabelFiles | PerVideo = None,
    corrections: Files | None = None,
    regions: Regions = None,
    follow: Follow = None,
    tracks: Tracks = None,
    picture: PathLike | None = None,
    method: str = "motion",
    groups: str | PerVideo | None = None,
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
    examples, problems = _examples(data, labels, corrections, groups, groups_from), list[Problem]()
    sheet = _output(picture, (".png", ".jpg", ".jpeg"), examples.files)
    subjects = _subjects(regions, follow, tracks, examples.files, options)
    with open_workers(jobs, progress, cache, scheduler) as workers:
        finder = SubjectFinder(subjects, workers, problems.append)
        try:
            if subjects and examples.is_unlabelled:  # The boxes can be checked before anything is labelled.
                dataset = examples.unlabelled(frame_rate, finder)
            else:
                dataset = examples.grouped(examples.load(frame_rate, workers, problems.append, finder or None))
        except KinetraceError:  # There will be no list, and the error may refer to them.
            for problem in problems:
                log_problem(problem)
            raise
        if sheet is not None and is_numbered_image(sheet):  # It could be a frame in a folder of frames.
            check_outputs([sheet], [each.path / sheet.name for each in dataset.recordings])
        checkup, analysis = check_dataset(dataset, problems, options, workers)
        if sheet is not None:
            from kinetrace.reports.sheet import save_sheet

            save_sheet(sheet, dataset.recordings, analysis, workers, finder.found)
    return checkup


def extract(
    video: Video,
    frame_rate: float | None = None,
    *,
    regions: Regions = None,
    follow: Follow = None,
    tracks: Tracks = None,
    jobs: int | None = None,
    **settings: Unpack[FeatureSettings],
) -> Features:
    """The trajectories or interest points of a path, or of uint8 frames (grey or RGB) with their `frame_rate`."""
    source = one_source(video, frame_rate, "Use extract_all.")
    found = list(_features([source], regions, follow, tracks, jobs, settings))
    if len(found) > 1:
        raise UsageError(f"{source.name}: it has {len(found)} subjects, where one is needed. Use extract_all.")
    return found[0]


def extract_all(
    videos: Videos,
    frame_rate: float | None = None,
    *,
    regions: Regions = None,
    follow: Follow = None,
    tracks: Tracks = None,
    jobs: int | None = None,
    **settings: Unpack[FeatureSettings],
) -> Iterator[Features]:
    """The same for many videos, in their order and on all cores. Only a few are in memory until they are taken.

    A folder stands for the videos in it, at any depth and in natural order. Each subject has features of its own.
    """
    return _features(sources_of(videos, frame_rate), regions, follow, tracks, jobs, settings)


def _features(
    sources: Sequence[Source],
    regions: Regions,
    follow: Follow,
    tracks: Tracks,
    jobs: int | None,
    settings: FeatureSettings,
) -> Iterator[Features]:
    options, workers = Options(settings=cast(Settings, settings)), Workers(jobs)
    subjects = _subjects(regions, follow, tracks, None, options)
    analysis = options.for_export(subjects.move)
    results = each_result(
        sources, subjects.split(sources, workers), lambda own: extracted(own, analysis, workers, in_memory=True)
    )
    return map(unless_failed, (result for _, result in results))  # It goes on after an error.


def track(
    video: Videos,
    frame_rate: float | None = None,
    *,
    regions: Regions = None,
    follow: Follow = None,
    tracks: Tracks = None,
    zones: Zones = None,
    scale: str | None = None,
    jobs: int | None = None,
    cache: CacheChoice = True,
    progress: Progress | None = None,
) -> list[Movement]:
    """The path of each subject of one video or of many. It needs no model. By default one is followed in each region.

    Args:
        zones: A table's path, a dict of numbers by name (see `Zone.of_numbers`), or a list of `Zone`.
        scale: So many pixels are so long, as in "400=50cm". Without it, lengths are pixels.

    The other arguments are those of `train`. Of several videos, one that cannot be read is logged and left out.

    Example:
        [mouse] = kinetrace.track("day1.mp4", zones={"centre": (0.25, 0.25, 0.5, 0.5)}, scale="400=50cm")
        mouse.distance, mouse.time_in("centre")
    """
    (sources, several), subjects = one_or_several(video, frame_rate), Subjects.of(regions, follow, tracks)
    with open_workers(jobs, progress, cache) as workers:
        results = detect_all(None, sources, subjects, Measures.of(zones, scale, wanted=True), workers)
        return [each for found, _ in (successes(results) if several else [only(results)]) for each in found.movements]


def review(
    model: Model,
    video: PathLike | Iterable[PathLike],
    output: PathLike | None = None,
    *,
    regions: Regions = None,
    follow: Follow = None,
    tracks: Tracks = None,
    render: PathLike | None = None,
    explain: bool = False,
    threshold: Threshold = None,
    frame_rate: float | None = None,
    jobs: int | None = None,
    cache: CacheChoice = True,
    progress: Progress | None = None,
) -> list[Event]:
    """Detect, and write the timeline for people: as `output`, such as an HTML editor, or onto the video to `render`.

    A folder or list of videos shares one `output`, as far as its format allows. One of them that cannot be read is
    logged and left out.
    With `explain`, the rendered video shows which trajectories counted for and against each label.
    """
    several = not isinstance(video, str | os.PathLike) or is_several(video)
    paths = dict.fromkeys(inside for path in as_paths(video) for inside in videos_at(path))
    sources = [stored_at(path, frame_rate) for path in paths]
    timeline, rendered = (None if path is None else Path(path).expanduser() for path in (output, render))
    model, subjects = model.adjusted(threshold=threshold), Subjects.of(regions, follow, tracks)
    outputs = Outputs(model, sources, timeline, rendered, explain, inputs=subjects.inputs)
    with open_workers(jobs, progress, cache) as workers:
        results = detect_all(model, sources, subjects, Measures(), workers)
        found = outputs.collected(successes(results) if several else [only(results)])
        outputs.write(found, workers)
    return [event for each in found for event in each.events]
