import sys
import threading
from concurrent.futures import CancelledError

import pytest
from decoder_faults import Faulty
from footage import moving_patch, write

from kinetrace.runtime import subprocesses
from kinetrace.runtime.threads import check_cancelled, prefetch, side_by_side, this_thread
from kinetrace.runtime.workers import Workers, open_workers
from kinetrace.video.reader import read_frames
from kinetrace.video.view import View


@pytest.mark.parametrize("way", ["plain", "nested", "prefetch", "side by side"])
@pytest.mark.parametrize(("jobs", "count"), [(1, 20), (2, 20), (2, 1)])
def test_an_event_from_another_thread_stops_running_tasks_and_starts_no_more(jobs, count, way):
    cancel, running, started, stopped = threading.Event(), threading.Event(), [], []

    def endless(_):
        running.set()
        assert cancel.wait(20)
        check_cancelled()
        stopped.append(False)

    def task(number):
        started.append(number)
        {
            "plain": lambda: endless(0),
            "nested": lambda: list(Workers(2).map(endless, [0, 1])),
            "prefetch": lambda: list(prefetch(map(endless, [0, 1]), 1)),
            "side by side": lambda: side_by_side(endless, [0, 1]),
        }[way]()

    threading.Thread(target=lambda: running.wait(20) and cancel.set()).start()
    with open_workers(jobs, cancel=cancel) as workers, pytest.raises(CancelledError):
        list(workers.map(task, range(count)))
    assert stopped == []
    assert 1 <= len(started) <= jobs
    assert list(Workers(jobs).map(abs, [-1, -2])) == [1, 2]  # The thread is not left cancelled.


def test_a_map_that_ends_or_fails_leaves_the_callers_event_alone():
    workers = Workers(2, cancel=threading.Event())
    with pytest.raises(ZeroDivisionError):
        list(workers.map(lambda number: 1 / number, [1, 0, 1]))
    assert list(workers.map(abs, [-1, -2])) == [1, 2]


@pytest.mark.parametrize(("jobs", "count", "spare"), [(2, 1, True), (2, 2, False), (1, 1, False)])
def test_a_lone_task_keeps_its_second_core(jobs, count, spare):
    workers = Workers(jobs, cancel=threading.Event())
    assert set(workers.map(lambda _: this_thread.spare_core, range(count))) == {spare}


@pytest.mark.skipif(sys.platform == "win32", reason="needs the C library's sleep")
@pytest.mark.parametrize("jobs", [1, 2])
def test_a_decoder_that_hangs_is_ended(tmp_path, monkeypatch, jobs):
    video, cancel, children = Faulty(write(tmp_path / "a.mp4", moving_patch("up")), "hang"), threading.Event(), []
    take = subprocesses._taken

    def taken():
        children.append(take())
        cancel.set()
        return children[-1]

    monkeypatch.setattr(subprocesses, "_taken", taken)
    with pytest.raises(CancelledError):
        list(Workers(jobs, cancel=cancel).map(lambda each: list(read_frames(each, View(64))), [video]))
    assert [(child.process.poll() is not None, child.stalled) for child in children] == [(True, False)]
