import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from footage import moving_patch, performance, write, write_clips

import kinetrace
from kinetrace.embedding.analysis import Analysis, Part
from kinetrace.embedding.descriptor_store import DescriptorStore
from kinetrace.options import Options
from kinetrace.problems import log_problem
from kinetrace.runtime import cache as caching
from kinetrace.runtime.cache import Cache, key_of
from kinetrace.runtime.workers import open_workers
from kinetrace.video.sources import stored_at


def trained(clips, path, **options):
    kinetrace.train(clips, size=96, words=8, **options).save(path)
    return path.read_bytes()


def test_only_new_content_is_extracted_and_the_model_is_the_same(clips, tmp_path, extractions):
    folder, cache, model = shutil.copytree(clips, tmp_path / "clips"), tmp_path / "cache", tmp_path / "model.kt"
    plain = trained(folder, model, cache=False)
    assert (trained(folder, model, cache=cache), len(extractions)) == (plain, 24)
    moved = folder.rename(tmp_path / "moved")
    assert (trained(moved, model, cache=cache), len(extractions)) == (plain, 24)
    write(moved / "up" / "a0.mp4", moving_patch("up", 901))
    write(moved / "up" / "new.mp4", moving_patch("up", 902))
    trained(moved, model, cache=cache)
    assert sorted(name[-7:] for name, _ in extractions[24:]) == ["/a0.mp4", "new.mp4"]
    trained(moved, model, cache=cache, stride=6)
    assert len(extractions) == 26 + 13


def test_damaged_and_swapped_entries_are_made_again(clips, tmp_path):
    cache, model = tmp_path / "cache", tmp_path / "model.kt"
    first, entries = trained(clips, model, cache=cache), sorted(cache.iterdir())
    contents = [entry.read_bytes() for entry in entries]
    for at, (entry, content) in enumerate(zip(entries, contents, strict=True)):
        entry.write_bytes([content[:-1] + bytes([content[-1] ^ 1]), content[:40], b"", contents[at - 1]][at % 4])
    assert trained(clips, model, cache=cache) == first
    assert [entry.read_bytes() for entry in entries] == contents


def test_a_cache_that_is_too_small_stays_so_and_nothing_is_extracted_twice(clips, tmp_path, monkeypatch, extractions):
    monkeypatch.setenv("KINETRACE_CACHE_GB", "0.003")
    for stride in (5, 4):
        trained(clips, tmp_path / "model.kt", cache=tmp_path / "cache", stride=stride)
        assert 1_500_000 < sum(entry.stat().st_size for entry in (tmp_path / "cache").iterdir()) <= 3_000_000
    assert len(extractions) == 24


def test_the_entry_longest_unused_goes_first(tmp_path, monkeypatch):
    monkeypatch.setenv("KINETRACE_CACHE_GB", "0.0000035")
    for number in range(3):
        Cache(tmp_path).put(key_of(number), bytes(1000))
        caching.os.utime(tmp_path / f"{key_of(number)}.ktcache", (number, number))
    Cache(tmp_path).get(key_of(0), bytes)
    Cache(tmp_path).put(key_of(3), bytes(1000))
    assert [number for number in range(4) if Cache(tmp_path).get(key_of(number), bytes)] == [0, 2, 3]


def test_clearing_in_mid_run_or_a_full_disk_changes_nothing(clips, tmp_path, monkeypatch, caplog):
    model, cache = tmp_path / "model.kt", Cache(tmp_path / "cache")
    plain = trained(clips, model, cache=False)
    assert trained(clips, model, cache=cache.folder, progress=lambda *_: cache.shrink(0)) == plain

    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(caching.tempfile, "mkstemp", full)
    assert trained(clips, model, cache=tmp_path / "other") == plain
    assert "cannot write to the cache (No space left" in caplog.text


@pytest.mark.parametrize("name", ["long.mp4", "long.ts"])
def test_an_interrupted_detection_goes_on_inside_the_recording(detector, tmp_path, monkeypatch, extractions, name):
    path = write(tmp_path / name, performance([("shake", 3), ("", 2), ("nod", 3)] * 6)[0], options={"g": "25"})
    expected, steps = detector.detect(path, cache=False), Analysis.steps

    def dying(self, *arguments):
        for step in steps(self, *arguments):
            if step.index == 220:
                raise KeyboardInterrupt
            yield step

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Analysis, "steps", dying)
        detector.detect(path, cache=tmp_path / "cache")
    assert (
        detector.detect(path, cache=tmp_path / "cache") == detector.detect(path, cache=tmp_path / "cache") == expected
    )
    assert ([start for _, start in extractions], len(expected)) == ([0, 0, 50], 12)


def test_a_series_resumes_after_any_stop(tmp_path):
    def produce(start, _):
        starts.append(start)
        return ((np.arange(number, dtype=np.float32), number + 1) for number in range(start, 6))

    for stop in range(1, 7):
        starts, series = [], lambda stop=stop: Cache(tmp_path).series(key_of(stop), np.ndarray, produce)
        stopped = series()
        [next(stopped) for _ in range(stop)]
        stopped.close()
        assert [len(each) for each in series()] == [len(each) for each in series()] == list(range(6))
        assert starts == [0, stop - 1]


def test_a_warning_about_a_video_is_given_again_under_its_new_name(model_path, command, tmp_path):
    times = np.r_[np.arange(20), 45 + np.arange(20)] / 25
    path = write(tmp_path / "first.mkv", moving_patch("up", frames=40), times=times)
    assert "first.mkv: it has no frames from 0.8 s to 1.8 s" in command("predict", model_path, path).stderr
    assert "second.mkv: it has no frames" in command("predict", model_path, path.rename(tmp_path / "second.mkv")).stderr


def test_two_processes_share_a_cache(tmp_path):
    clips = write_clips(tmp_path / "clips", {"left": 3, "up": 3})
    words = [
        sys.executable,
        "-m",
        "kinetrace",
        "train",
        clips,
        "--cache",
        tmp_path / "cache",
        "--size",
        "96",
        "--words",
        "8",
        "-o",
    ]
    list(ThreadPoolExecutor(2).map(lambda name: subprocess.run([*words, tmp_path / name], check=True), "ab"))
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes() == trained(clips, tmp_path / "c", cache=False)


def test_the_command_shows_and_clears_only_its_own_files(model_path, clips, command, tmp_path):
    (tmp_path / "thesis.ktcache").write_text("mine")
    command("predict", model_path, clips / "up", "--cache", tmp_path, "--no-cache")
    assert json.loads(command("cache", "--cache", tmp_path, "--json").stdout)["entries"] == 0
    command("predict", model_path, clips / "up", "--cache", tmp_path)
    assert "Entries: 4" in command("cache", "--cache", tmp_path).stdout
    assert "Entries: 0" in command("cache", "clear", "--cache", tmp_path).stdout
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.ktcache"]


def test_an_entry_that_is_remade_in_mid_training_keeps_its_warning(tmp_path, caplog):
    times = np.r_[np.arange(20), 45 + np.arange(20)] / 25
    source = stored_at(write(tmp_path / "gap.mkv", moving_patch("up", frames=40), times=times))
    analysis = Options().analysis(96)
    with open_workers(cache=tmp_path / "cache") as workers:
        store, plans = DescriptorStore(analysis, workers, log_problem, set()), analysis.plan([Part(source)], workers)
        store.add(plans)
        workers.cache.shrink(0)
        caplog.clear()
        assert list(store.per_video(lambda chunks: len(list(chunks)), plans)) == [1]
    assert not caplog.text
    with open_workers(cache=tmp_path / "cache") as workers:
        DescriptorStore(analysis, workers, log_problem, set()).add(plans)
    assert "gap.mkv: it has no frames from 0.8 s to 1.8 s" in caplog.text
