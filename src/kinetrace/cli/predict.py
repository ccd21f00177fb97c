from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from kinetrace.cli import options, shared
from kinetrace.cli.console import print_json, print_table, reporting
from kinetrace.errors import successes

if TYPE_CHECKING:
    from kinetrace.recognizer.model import Prediction


@shared.with_options(shared.running)
def predict(
    model: options.ModelPath,
    videos: options.Videos,
    frame_rate: options.FrameRate = None,
    device: options.Device = "auto",
    as_json: options.Json = False,
    **given: Any,
) -> None:
    """Give each clip one label."""
    with reporting() as reporter:
        from kinetrace.datasets.folders import videos_named
        from kinetrace.recognizer.model_file import load
        from kinetrace.runtime.workers import working
        from kinetrace.video.sources import stored_at

        recogniser, sources = load(model).on(device), [stored_at(path, frame_rate) for path in videos_named(videos)]
        with working(progress=reporter.progress, **given) as workers:
            predictions = list(successes(recogniser.predictions(sources, workers)))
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
    print_table(["Video", "Label", "Confidence"], rows, text_columns=2)
