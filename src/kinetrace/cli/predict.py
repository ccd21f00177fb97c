from collections.abc import Sequence
from typing import TYPE_CHECKING

from kinetrace.cli import options, parsing
from kinetrace.cli.console import print_by_subject, print_json, reporting
from kinetrace.errors import successes

if TYPE_CHECKING:
    from kinetrace.inference.predictions import Prediction


def predict(
    model: options.ModelPath,
    videos: options.Videos,
    region: options.Region = None,
    regions: options.Regions = None,
    follow: options.Follow = None,
    tracks: options.Tracks = None,
    frame_rate: options.FrameRate = None,
    device: options.Device = "auto",
    as_json: options.Json = False,
    jobs: options.Jobs = None,
    cache: options.CacheFolder = None,
    no_cache: options.NoCache = False,
    scheduler: options.Scheduler = None,
) -> None:
    """Give each clip one label."""
    with reporting() as reporter:
        from kinetrace.data.folders import videos_named
        from kinetrace.io.subjects import Subjects
        from kinetrace.model import Model
        from kinetrace.runtime.workers import open_workers
        from kinetrace.video.sources import stored_at

        loaded, sources = Model.load(model).on(device), [stored_at(path, frame_rate) for path in videos_named(videos)]
        subjects = Subjects.of(**parsing.subjects(region, regions, follow, tracks))
        with open_workers(jobs, reporter.progress, parsing.cache_choice(cache, no_cache), scheduler) as workers:
            results = loaded.by_subject(loaded.predictions, sources, subjects, workers)
            predictions = list(successes(result for _, result in results))
        if as_json:
            print_json(predictions)
        elif predictions:
            print_predictions(predictions)


def print_predictions(predictions: Sequence["Prediction"]) -> None:
    rows = [
        (found.video, f"no label: {found.reason}", "")
        if found.label is None
        else (found.video, found.label, f"{found.confidence:.0%}")
        for found in predictions
    ]
    print_by_subject(["Video", "Label", "Confidence"], rows, predictions)
