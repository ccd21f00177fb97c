import pytest
from footage import write_clips, write_recordings
from hypothesis import settings
from typer.testing import CliRunner

import kinetrace
from kinetrace.cli import app
from kinetrace.embedding.analysis import Analysis

pytest_plugins = ["browsing", "studios"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KINETRACE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def extractions(monkeypatch):
    """The name and the first step of every reading that makes descriptors in this process."""
    started, steps = [], Analysis.steps

    def counting(self, part, start=0, *rest):
        started.append((part.source.name, start))
        return steps(self, part, start, *rest)

    monkeypatch.setattr(Analysis, "steps", counting)
    return started


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    return write_clips(tmp_path_factory.mktemp("clips"), {"left": 4, "right": 4, "up": 4})


@pytest.fixture(scope="session")
def model(clips):
    return kinetrace.train(clips)


@pytest.fixture(scope="session")
def model_path(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.kt"
    model.save(path)
    return path


@pytest.fixture(scope="session")
def recordings(tmp_path_factory):
    script = [("shake", 2), ("", 1.6), ("nod", 2), ("", 1.6), ("spin", 1.6), ("nod spin", 2), ("shake", 1.6), ("", 2)]
    return write_recordings(tmp_path_factory.mktemp("recordings"), script)


@pytest.fixture(scope="session")
def detector_path(recordings, tmp_path_factory):
    path = tmp_path_factory.mktemp("detector") / "model.kt"
    kinetrace.train(recordings, labels=recordings / "labels.csv").save(path)
    return path


@pytest.fixture(scope="session")
def detector(detector_path):
    return kinetrace.load(detector_path)


@pytest.fixture
def command():
    """Runs the command line in this process. An exception that would be a traceback fails the test."""
    return lambda *arguments: CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
