import signal
import subprocess
import sys
import time
from functools import partial

import psutil
import pytest
from decoder_faults import Faulty
from footage import performance, write

from kinetrace.runtime import subprocesses
from kinetrace.runtime.workers import Workers
from kinetrace.video.files import VideoFile


@pytest.mark.skipif(sys.platform == "win32", reason="needs the C library's sleep")
@pytest.mark.parametrize(
    ("fault", "outcome"), [("crash", "crashed"), ("hang", "hung"), ("raise", "odd header"), ("slow", "'up'")]
)
def test_a_fault_costs_only_its_file_and_slowness_is_none(model, clips, monkeypatch, fault, outcome):
    good = VideoFile(clips / "left" / "a0.mp4")
    list(model.predictions([good, good], Workers(2)))
    monkeypatch.setattr(subprocesses, "STALL_SECONDS", 2)
    first, bad, *rest = model.predictions([good, Faulty(clips / "up" / "a0.mp4", fault), good, good], Workers(2))
    assert [each.label for each in (first, *rest)] == ["left"] * 3
    assert outcome in str(bad)
    assert "a0.mp4" in str(bad)


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("ending", ["SIGKILL", "SIGINT", "SIGTERM"])
def test_a_stopped_run_leaves_the_old_result_and_no_decoder(detector_path, tmp_path, ending):
    video, target = write(tmp_path / "long.mp4", performance([("shake", 30)])[0]), tmp_path / "out.mp4"
    target.write_text("old")
    words = [sys.executable, "-m", "kinetrace", "detect", detector_path, video, "--render", target, "--explain"]
    # A background job ignores SIGINT, and so would its children.
    heeding = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with psutil.Popen(words, stderr=subprocess.PIPE, preexec_fn=heeding) as process:
        while not list(tmp_path.glob(".kinetrace-*")):
            assert process.poll() is None
            time.sleep(0.005)
        decoders = process.children()
        process.send_signal(getattr(signal, ending))
        assert b"Traceback" not in process.stderr.read()
    assert decoders
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in psutil.wait_procs(decoders, 2)[1])
    assert target.read_text() == "old"
    assert ending == "SIGKILL" or (process.returncode, len(list(tmp_path.iterdir()))) == (130, 2)
