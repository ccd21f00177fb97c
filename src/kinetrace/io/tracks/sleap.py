"""SLEAP's predictions and its analysis files, through sleap-io."""

from functools import partial
from pathlib import Path

import numpy as np

from kinetrace.errors import DataError
from kinetrace.io.tracks.boxes import Boxes, check_amount

CSV_START = "track,frame_idx,"


def is_analysis(path: Path) -> bool:
    import h5py

    with h5py.File(path) as file:
        return "track_names" in file


def sleap_boxes(path: Path) -> list[Boxes]:
    """One for each of its videos. A person's correction replaces the prediction."""
    import sleap_io

    readers = {".slp": partial(sleap_io.load_slp, open_videos=False), ".csv": sleap_io.load_csv}
    labels = readers.get(path.suffix.lower(), sleap_io.load_analysis_h5)(str(path))
    found, numbers = [], {track: number for number, track in enumerate(labels.tracks or [None])}
    for video in labels.videos:
        if not (frames := [frame for frame in labels.labeled_frames if frame.video is video]):
            continue
        check_amount(path, n_frames := 1 + max(frame.frame_idx for frame in frames), len(numbers))
        points = np.full(
            (n_frames, len(numbers), max(len(each.nodes) for each in labels.skeletons), 2), np.nan, np.float32
        )
        for frame in frames:
            if not labels.tracks and max(len(frame.predicted_instances), len(frame.user_instances)) > 1:
                raise DataError(f"{path}: it has several animals in a frame, but no tracks. Run SLEAP's tracker on it.")
            for instance in [*frame.predicted_instances, *frame.user_instances]:
                if instance.track in numbers:
                    points[frame.frame_idx, numbers[instance.track], : len(instance)] = instance.numpy()
        name = video.filename if isinstance(video.filename, str) else str(Path(video.filename[0]).parent)
        found.append(Boxes.around([track.name if track else "1" for track in numbers], points, name))
    return found
