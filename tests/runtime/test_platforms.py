"""Machines that are unlike a developer's: locked files, read-only installs, little memory, another OpenCV."""

import errno
import importlib.util
import os
import signal
import stat
import sys
import tempfile
from pathlib import Path

import cv2
import numba
import numpy as np
import pytest
import typer

from kinetrace.cli.console import reporting
from kinetrace.errors import OutputError, VideoError
from kinetrace.reports import drawing
from kinetrace.runtime import kernels
from kinetrace.runtime.files import atomic_write, check_outputs
from kinetrace.runtime.subprocesses import run_in_subprocess

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs modes and signals")


@posix
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_a_replaced_file_keeps_its_mode_also_while_it_is_written(tmp_path, mode):
    (path := tmp_path / "events.csv").write_text("old")
    path.chmod(mode)
    with atomic_write(path) as file:
        assert {stat.S_IMODE(each.stat().st_mode) for each in tmp_path.iterdir()} == {mode}
        file.write(b"new")
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("new", mode)


def test_a_new_file_gets_the_usual_mode(tmp_path):
    (tmp_path / "usual").touch()
    with atomic_write(tmp_path / "new"):
        pass
    assert (tmp_path / "new").stat().st_mode == (tmp_path / "usual").stat().st_mode


def test_a_missing_drive_is_named(tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(OutputError, match="drive or network share is not there"):
        patch.setattr(os.path, "exists", lambda path: False)
        check_outputs([tmp_path / "events.csv"], [])


def test_an_output_that_is_open_elsewhere_stops_the_run_before_the_work(
    command, detector_path, recordings, tmp_path, monkeypatch, extractions
):
    (locked := tmp_path / "events.csv").write_text("old")

    def refusing(path, flags, *rest, usual=os.open, **options):
        if Path(path) == locked and flags & (os.O_WRONLY | os.O_RDWR):
            raise PermissionError(errno.EACCES, "Permission denied")
        return usual(path, flags, *rest, **options)

    monkeypatch.setattr(os, "open", refusing)
    result = command("detect", detector_path, recordings, "-o", locked, "--no-cache")
    assert (result.exit_code, extractions, locked.read_text()) == (1, [], "old")
    assert "events.csv: it is open in another program" in result.stderr


@posix
@pytest.mark.parametrize("open_to_others", [False, True])
def test_kernels_run_where_neither_the_install_nor_the_home_can_be_written(tmp_path, monkeypatch, open_to_others):
    (tmp_path / "__pycache__").touch()  # Files in the place of folders stop even root.
    (tmp_path / "home").touch()
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(kernels._CompileNotice, "kept", True)
    folder = tmp_path / f"kinetrace-kernels-{os.getuid()}"
    if open_to_others:
        folder.mkdir()
        folder.chmod(0o777)
    (tmp_path / "installed.py").write_text("def twice(number):\n    return 2 * number\n")
    spec = importlib.util.spec_from_file_location("installed", tmp_path / "installed.py")
    monkeypatch.setitem(sys.modules, "installed", module := importlib.util.module_from_spec(spec))
    spec.loader.exec_module(module)
    assert kernels.kernel(module.twice)(21) == 42
    assert (len(list(folder.rglob("*.nbc"))), numba.config.CACHE_DIR) == (0 if open_to_others else 1, "")


def test_labels_are_drawn_and_stay_distinct_with_opencv_4(monkeypatch):
    monkeypatch.delattr(cv2, "FontFace", raising=False)
    short, long, first, second = (drawing.badge.__wrapped__(text, 24, (0, 0, 0)) for text in ("a", "walk", "走", "跑"))
    assert short.shape[1] < long.shape[1]
    assert ((long > 200).all(axis=2).sum() > 30, (long[:, -3:] == drawing.INK).all()) == (True, True)
    assert not np.array_equal(first, second)


def raising(error):
    def fail():
        raise error

    return fail


@pytest.mark.parametrize(
    ("work", "line"),
    [
        (lambda: np.empty(2**60, np.uint8), "Out of memory."),
        (lambda: pytest.importorskip("torch").empty(2**58), "Out of memory."),
        (lambda: cv2.resize(np.zeros((2, 2)), (2**28, 2**28)), "Out of memory."),
        (raising(OSError(errno.ENOMEM, "Cannot allocate memory")), "Out of memory."),
        (raising(RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB.\nSee")), "The GPU is out of memory."),
        (raising(RuntimeError("CUDA error: out of memory")), "The GPU is out of memory."),
        (raising(RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling")), "The GPU is out of memory."),
        (raising(RuntimeError("MPS backend out of memory (MPS allocated: 9 GB)")), "The GPU is out of memory."),
        (raising(ImportError("libGL.so.1: cannot open shared object file", name="cv2")), "OpenCV cannot be loaded"),
    ],
)
def test_a_fault_of_the_machine_is_one_line(capsys, work, line):
    with pytest.raises(typer.Exit) as stop, reporting():
        work()
    [said] = capsys.readouterr().err.splitlines()
    assert (stop.value.exit_code, said.startswith(f"Error: {line}")) == (1, True)


def test_a_bug_keeps_its_traceback():
    with pytest.raises(RuntimeError, match="shapes differ"), reporting():
        raise RuntimeError("shapes differ")


@posix
def test_a_decoder_without_memory_does_not_blame_the_file():
    with pytest.raises(VideoError, match=r"a\.mp4: its decoder ran out of memory"):
        run_in_subprocess("a.mp4", bytearray, 2**60)
    with pytest.raises(VideoError, match=r"a\.mp4: the system killed its decoder"):
        run_in_subprocess("a.mp4", signal.raise_signal, signal.SIGKILL)
