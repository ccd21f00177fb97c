import json
import pickle
import socket
import subprocess
import sys
import time

import pytest
from footage import write_clips

import kinetrace
from kinetrace.runtime import cluster as clustering

LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A scheduler's address and its two workers, each with a working folder and a cache of its own."""
    folder, started = tmp_path_factory.mktemp("cluster"), []

    def start(name, *words):
        (folder / name).mkdir()
        with pytest.MonkeyPatch.context() as patch, (folder / name / "log").open("w") as log:
            patch.setenv("KINETRACE_CACHE", str(folder / name / "cache"))
            started.append(
                subprocess.Popen([sys.executable, "-m", "dask", *words, *LOCAL], cwd=folder / name, stderr=log)
            )

    try:
        start("scheduler", "scheduler", "--port", "0", "--scheduler-file", folder / "address.json")
        for name in ("one", "two"):
            start(name, "worker", "--scheduler-file", folder / "address.json", "--nthreads", "1", "--no-nanny")
        deadline = time.monotonic() + 60
        while (folder / "scheduler" / "log").read_text().count("Starting worker compute stream") < 2:
            assert time.monotonic() < deadline
            time.sleep(0.1)
        yield json.loads((folder / "address.json").read_text())["address"], started[1:]
    finally:
        for process in started:
            process.kill()
            process.wait()


def test_every_command_gives_the_local_result_without_extracting_here(
    cluster, command, clips, recordings, model_path, detector_path, tmp_path, monkeypatch, extractions
):
    monkeypatch.chdir(clips)
    (tmp_path / "empty.mp4").touch()
    small = ["--size", 96, "--words", 8]
    for words in (
        ["predict", model_path, "up", tmp_path / "empty.mp4"],
        ["detect", detector_path, recordings],
        ["evaluate", ".", "--groups", r"a(\d)", "--folds", 2, *small],
        ["evaluate", recordings, "--labels", recordings / "labels.csv", "--folds", 2, *small],
        ["extract", "up", "-o", tmp_path / "out"],
        ["extract", "up", "-o", tmp_path / "out", "--format", "dt"],
    ):
        results = []
        for where in (["--scheduler", cluster[0]], ["--no-cache"]):
            extractions.clear()
            done = command(*words, "--json", *where)
            results.append(
                (done.exit_code, json.loads(done.stdout), {path: path.read_bytes() for path in tmp_path.glob("out/*")})
            )
            assert bool(extractions) == (where == ["--no-cache"])
        assert results[0] == results[1]


def test_descriptors_beyond_the_sample_stay_on_the_workers(cluster, clips, monkeypatch):
    monkeypatch.setattr("kinetrace.embedding.descriptor_store.SAMPLE_ROWS", 600)
    sizes, loads = [], pickle.loads
    monkeypatch.setattr(clustering.pickle, "loads", lambda data, **rest: sizes.append(len(data)) or loads(data, **rest))
    kinetrace.train(clips, words=2, scheduler=cluster[0])
    assert 0 < sum(sizes) < sum(430 * len(kinetrace.extract(path)) for path in clips.glob("*/*")) / 4


def test_a_killed_worker_changes_nothing(cluster, tmp_path):
    clips, (address, workers) = write_clips(tmp_path / "clips", {"left": 8, "down": 8}), cluster

    def progress(stage, done, total):
        if stage == "Extracting features" and done == 8:
            workers[0].kill()

    kinetrace.train(clips, size=96, scheduler=address, progress=progress, cache=False).save(tmp_path / "there.kt")
    kinetrace.train(clips, size=96).save(tmp_path / "here.kt")
    assert workers[0].poll() is not None
    assert (tmp_path / "there.kt").read_bytes() == (tmp_path / "here.kt").read_bytes()


def test_a_scheduler_that_does_not_answer_is_named(command, model_path, clips, monkeypatch):
    monkeypatch.setattr(clustering, "CONNECT_SECONDS", 1)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        result = command("predict", model_path, clips, "--scheduler", f"tcp://127.0.0.1:{unused.getsockname()[1]}")
    assert (result.exit_code, "no Dask scheduler answers" in result.stderr) == (1, True)


def test_losing_the_last_worker_ends_the_run(cluster, clips, monkeypatch):
    """It leaves the cluster empty, so it comes last."""
    monkeypatch.setattr(clustering, "REFILL_SECONDS", 0.1)
    monkeypatch.setattr(clustering, "POLL_SECONDS", 0.1)

    def progress(stage, done, total):
        if stage == "Extracting features" and done == 1:
            for worker in cluster[1]:
                worker.kill()

    with pytest.raises(kinetrace.KinetraceError, match="lost its last worker"):
        kinetrace.train(clips, size=96, scheduler=cluster[0], progress=progress, cache=False)
