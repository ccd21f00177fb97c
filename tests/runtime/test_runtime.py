import errno
import threading
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from kinetrace.errors import OutputError
from kinetrace.runtime.files import Spool, atomic_write
from kinetrace.runtime.names import distinct_names
from kinetrace.runtime.threads import check_cancelled
from kinetrace.runtime.workers import Workers


def test_tasks_run_side_by_side_and_come_back_in_order():
    together, reports = threading.Barrier(3, timeout=20), []
    workers = Workers(3, lambda *report: reports.append(report))
    assert list(workers.map(lambda number: together.wait() * 0 + number, range(9), "Stage")) == list(range(9))
    assert reports == [("Stage", done, 9) for done in range(10)]


def test_an_error_stops_the_tasks_that_still_run_and_frees_blas():
    before, started = threadpool_info(), threading.Event()

    def task(number):
        while number:
            started.set()
            check_cancelled()
        started.wait(20)
        raise KeyError

    with pytest.raises(KeyError):
        list(Workers(2).map(task, [0, 1]))
    assert threadpool_info() == before


@pytest.mark.parametrize(
    ("failure", "seen"), [(OSError(errno.ENOSPC, "full"), OutputError), (KeyboardInterrupt(), KeyboardInterrupt)]
)
def test_a_failed_write_keeps_the_earlier_file_and_leaves_nothing(tmp_path, failure, seen):
    (tmp_path / "model").write_text("earlier")
    with pytest.raises(seen), atomic_write(tmp_path / "model") as file:
        file.write(b"half")
        raise failure
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("model", "earlier")]


def test_the_spool_gives_back_what_went_in():
    arrays = [np.arange(12.0).reshape(3, 4).T, np.empty((0, 5), np.uint8), np.ones((2, 3), np.float16)]
    for array, receipt in zip(arrays, list(map(Spool().put, arrays)), strict=True):
        np.testing.assert_array_equal(np.asarray(receipt), array, strict=True)


def test_outputs_of_one_name_are_numbered():
    names = distinct_names(map(Path, ["a.mp4", "A.avi", "a-2.mp4", "b/a.mp4", "a.b.mp4"]), ".npz")
    assert [name.as_posix() for name in names] == ["a.npz", "A-2.npz", "a-2-2.npz", "b/a.npz", "a.b.npz"]
