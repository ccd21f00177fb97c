"""How several label files combine."""

import numpy as np
import pytest
from footage import write
from hypothesis import given
from hypothesis import strategies as st

from kinetrace.data.corrections import corrected
from kinetrace.data.dataset import Recording
from kinetrace.data.events import Event
from kinetrace.errors import DataError
from kinetrace.io.annotations import load_annotations
from kinetrace.io.label_files import Labels
from kinetrace.runtime.spans import Span, seconds_in, union, without
from kinetrace.runtime.workers import Workers

EARLIER = ["0,4,walk", "10,14,run", "20,24,walk", "30,34,run", "38,40,walk"]
# The first run is deleted, and the second walk becomes a run.
CHANGES = ["10,14,watched", "20,24,watched", "20,24,run"]
CORRECTED = [("walk", 0, 4), ("run", 20, 24), ("run", 30, 34), ("walk", 38, 40)]


@pytest.fixture
def table(tmp_path):
    write(tmp_path / "a.mp4", np.zeros((40, 16, 16), np.uint8), 1)

    def saved(name, rows, marked=False, extra=""):
        header, mark = (",origin", ",kinetrace review") if marked else (extra, "")
        (tmp_path / name).write_text(
            "\n".join([f"video,start,end,label{header}", *(f"a.mp4,{row}{mark}" for row in rows)])
        )
        return tmp_path / name

    return saved


def loaded(*files, **options):
    [recording] = load_annotations(files[0].parent, Labels(files, **options), None, Workers(1)).recordings
    return [(event.label, event.start, event.end) for event in recording.events], recording.watched


def test_a_review_replaces_earlier_labels_in_either_order(table):
    earlier, review = table("labels.csv", EARLIER), table("review.csv", CHANGES, marked=True)
    assert loaded(earlier, review) == loaded(review, earlier) == (CORRECTED, [(0, 40)])


def test_an_unmarked_file_that_lacks_events_is_read_only_as_the_user_says(table):
    earlier, other = table("labels.csv", EARLIER), table("other.csv", CHANGES)
    with pytest.raises(DataError, match=r"other\.csv.* at 10 s.*'run'.*--corrections .*--add-up"):
        loaded(earlier, other)
    assert loaded(earlier, corrections=other)[0] == loaded(earlier, other, corrections=other)[0] == CORRECTED
    assert sorted(loaded(earlier, other, add_up=True)[0]) == sorted([*CORRECTED, ("run", 10, 14), ("walk", 20, 24)])


def test_the_last_review_wins(table):
    first, second = table("1.csv", CHANGES, marked=True), table("2.csv", ["20,24,watched", "20,24,jump"], marked=True)
    assert ("jump", 20, 24) in (events := loaded(table("labels.csv", EARLIER), first, second)[0])
    assert len(events) == 4


def test_scorers_of_other_actions_or_tiers_add_up(table):
    walks, runs = table("walks.csv", [",,watched", "0,4,walk"]), table("runs.csv", [",,watched", "2,8,run"])
    assert loaded(walks, runs)[0] == [("walk", 0, 4), ("run", 2, 8)]
    legs = table("legs.csv", ["0,20,watched,legs", "0,4,move,legs"], extra=",tier")
    arms = table("arms.csv", ["0,20,watched,arms", "10,14,move,arms"], extra=",tier")
    assert loaded(legs, arms)[0] == [("move", 0, 4), ("move", 10, 14)]


def test_an_accepted_segment_leaves_the_inferred_background(table):
    earlier, review = table("labels.csv", EARLIER), table("review.csv", ["10,14,watched", "10,14,run"], marked=True)
    assert loaded(earlier, review) == loaded(earlier)
    assert loaded(earlier, table("old.csv", ["10,14,watched", "10,14,run"]))[1] == [(0, 40)]


def test_accepting_most_of_an_event_leaves_one_event(table):
    review = table("review.csv", ["10.2,13,watched", "10.2,13,run"], marked=True)
    assert loaded(table("labels.csv", EARLIER), review) == loaded(table("labels.csv", EARLIER))


def test_touching_events_stay_apart_and_overlapping_ones_join(table):
    rows = ["0,1,hop", "1,2.04,hop", "2,3,hop", "10,14,hop", "12,15,hop"]
    assert loaded(table("hops.csv", rows))[0] == [("hop", 0, 1), ("hop", 1, 2), ("hop", 2, 3), ("hop", 10, 15)]


spans = st.lists(st.tuples(st.integers(0, 30), st.integers(1, 6)).map(lambda pair: (pair[0], sum(pair)))).map(union)


@given(spans, spans, spans, spans)
def test_a_review_decides_inside_its_spans_and_changes_nothing_outside(walks, watched, reviewed, runs):
    def recording(label, events, seen):
        return Recording(None, 40, [Event(label, *span) for span in events], union([*seen, *events]))

    earlier, review = recording("walk", walks, watched), recording("run", runs, reviewed)
    result = corrected(earlier, review, [])
    assert result.spans("run") == runs
    assert result.spans("walk") == without(walks, review.watched)
    assert result.watched == union([*earlier.watched, *review.watched])
    assert seconds_in(without(result.spans(), [Span(0, 40)])) == 0
