"""Where the subjects of a video are, and when they may be taken for each other, as the editor draws it."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from kinetrace.runtime.spans import Span, intersection, union
from kinetrace.video.subjects import Subject

STEP_SECONDS = 0.2


def _path(subject: Subject) -> list[int] | None:
    """The x, y and side of its box at each step, in whole pixels. The side is 0 while it is out of view."""
    if (track := subject.followed) is None:
        return None
    times = np.arange(0, track.ends[-1] + STEP_SECONDS, STEP_SECONDS)
    columns = [np.interp(times, track.times, each) for each in (*track.centres.T, subject.box_lengths * track.lengths)]
    return list(np.nan_to_num(np.column_stack(columns)).round().astype(int).ravel().tolist())


def _contacts(subjects: Sequence[Subject]) -> Iterator[dict[str, Any]]:
    """Each time in which two subjects of one region both touch somebody, and one is the nearest to the other."""
    for at, first in enumerate(subjects):
        for second in (each for each in subjects[at + 1 :] if each.region == first.region):
            for span in union(intersection(first.meetings, second.meetings)):
                if _are_nearest(first, second, span):
                    yield {
                        "start": round(span.start, 3),
                        "end": round(span.end, 3),
                        "first": first.name,
                        "second": second.name,
                    }


def _are_nearest(first: Subject, second: Subject, span: Span) -> bool:
    assert first.track is not None and second.track is not None
    one, other = first.track.around(*span), second.track.around(*span)
    apart = np.linalg.norm(one.centres - other.centres, axis=1)
    return not (apart > 1.5 * np.fmax(one.neighbours, other.neighbours)).all()


def described_boxes(subjects: Sequence[Subject]) -> dict[str, Any]:
    single = [each for each in subjects if not each.is_group]
    return {
        "stepSeconds": STEP_SECONDS,
        "subjects": [{"name": each.name, "region": each.region.box, "path": _path(each)} for each in single],
        "contacts": sorted(_contacts(single), key=lambda contact: contact["start"]),
    }
