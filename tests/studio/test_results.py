"""The table, from labels and predictions that are known."""

from pathlib import Path

import msgspec
import pytest
from studios import action, mark

from kinetrace.data.events import Event
from kinetrace.io.project_file import Contents, Video
from kinetrace.io.project_items import Item
from kinetrace.runtime.spans import Span, union
from kinetrace.studio.exchange import results_table
from kinetrace.studio.messages import Answer, Outcome, Snapshot
from kinetrace.studio.results import results_of
from kinetrace.timeline.overriding import overridden


@pytest.mark.parametrize(
    ("labels", "watched", "undecided", "predictions", "expected"),
    [
        ([(1, 3)], [], [], [(0.5, 4), (6, 7)], [(1, 3), (6, 7)]),  # The person's edges stand.
        ([(1, 3)], [(0, 3)], [], [(1.2, 9)], [(1, 9)]),  # The bout goes on after they stopped.
        ([(1, 3)], [(0, 3)], [(3, 3.1)], [(1, 4)], [(1, 4)]),
        ([(1, 2), (8, 9)], [], [], [(1, 9)], [(1, 9)]),
        ([], [(2, 5)], [], [(1, 5.2), (3, 3), (7, 7.2)], [(1, 2), (7, 7.2)]),
        ([(2, 2)], [(1.7, 2.3)], [], [(2.4, 2.4), (3, 3)], [(2, 2), (3, 3)]),
        ([(1, 2)], [], [], [(2, 3), (3, 4)], [(1, 2), (2, 3), (3, 4)]),  # Repetitions stay apart.
    ],
)
def test_labels_override_predictions(labels, watched, undecided, predictions, expected):
    events = ([Event("a", *span) for span in spans] for spans in (labels, predictions))
    found = overridden(next(events), union([*labels, *watched]), union(undecided), next(events))
    assert [(each.start, each.end) for each in found] == expected


def test_the_table_says_what_was_checked_and_has_no_zeros_for_what_was_not_seen():
    items = [action("=run"), action("new") | {"order": 1}, mark("a", "=run", 12, 14), mark("a", None, 10, 30)]
    items += [mark("late", "=run", 50, 51), mark("a", "new", 20, 20)]
    videos = {name: Video(name, f"{name}.mp4", "", "", False, 100.0) for name in ("a", "b", "late", "waiting")}
    contents = Contents("", Path(), None, 0, videos, {each["id"]: msgspec.convert(each, Item) for each in items})
    answers = {
        ("a", None): Answer([("=run", 2, 6, 0.9), ("=run", 15, 25, 0.9)], 0.2, {}, [Span(0, 100)]),
        ("b", None): Answer([], 0.2, {}, [Span(0, 60)]),
    }
    results = list(results_of(Snapshot(contents, Path(), {}), Outcome("", ["=run"], answers), Path()))
    assert results_table(results).decode().splitlines() == [
        "video,label,count,total,mean,latency,duration,observed,checked,checked_share,labelled",
        "a.mp4,'=run,2,6.0,3.0,2,100.0,100.0,20.0,0.2,1",
        "a.mp4,new,1,0.0,0.0,,100.0,20.0,20.0,1.0,1",
        "b.mp4,'=run,0,0.0,,,100.0,60.0,0.0,0.0,0",
        "b.mp4,new,,,,,100.0,0.0,0.0,,0",
        "late.mp4,'=run,1,1.0,1.0,,100.0,1.0,1.0,1.0,1",
        "late.mp4,new,0,0.0,,,100.0,1.0,1.0,1.0,0",
        "waiting.mp4,'=run,,,,,100.0,0.0,0.0,,0",
        "waiting.mp4,new,,,,,100.0,0.0,0.0,,0",
    ]
