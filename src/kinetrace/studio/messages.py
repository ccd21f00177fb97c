"""What the server and its helper processes tell each other. It imports nothing heavy."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from kinetrace.following.mending import Mend
from kinetrace.io import project_items as items
from kinetrace.io.project_file import Contents, Video
from kinetrace.io.project_subjects import mend_of, region_of
from kinetrace.runtime.cache import key_of
from kinetrace.runtime.spans import Span
from kinetrace.video.sources import Stored
from kinetrace.video.subjects import Region

# A video's id, and a subject's name or None for the whole picture.
Whose = tuple[str, str | None]
# An action's id, start, end and confidence.
Predicted = tuple[str, float, float, float]


@dataclass(frozen=True)
class Job:
    """A video to analyse, as a whole or by its subjects. The `key` changes with its content and with its subjects.

    `regions` is None if the project has none.
    """

    key: str
    source: Stored
    regions: list[Region] | None
    follow: int
    mends: list[Mend]

    @classmethod
    def of(cls, contents: Contents, video: Video) -> Self:
        source = contents.source_of(video)
        regions = [region_of(each) for each in contents.of_video(items.Region, video.id)]
        mends = [mend_of(each, source.name) for each in contents.of_video(items.Mend, video.id)]
        return cls(
            job_key(contents, video),
            source,
            regions if contents.all(items.Region) else None,
            contents.settings.follow,
            mends,
        )


def job_key(contents: Contents, video: Video) -> str:
    """It is asked for often, and so opens no file."""
    regions = [region_of(each) for each in contents.of_video(items.Region, video.id)]
    follow = contents.settings.follow
    mends = contents.of_video(items.Mend, video.id) if follow > 1 else []
    return key_of(video.signature, contents.frame_rate, regions, follow, mends)


@dataclass(frozen=True)
class StoredSequence:
    """One subject's feature sequence, in the files called `name`. `seen` is the time that can be scored."""

    subject: str | None
    name: str
    seen: list[Span]


@dataclass(frozen=True)
class Analysed:
    """What became of a `Job`. `notes` tell of damage; with a `failure` there are no sequences."""

    sequences: list[StoredSequence] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    failure: str | None = None


@dataclass(frozen=True)
class Snapshot:
    """All that learning needs: the project, the `folder` of its embedder, and by id the videos analysed so far."""

    contents: Contents
    folder: Path
    analysed: dict[str, Analysed]


@dataclass(frozen=True)
class Answer:
    """What a model says of one subject.

    `curves` has for each action a byte a step from time zero: its probability from 0 to 254, or 255 if not seen.
    """

    events: list[Predicted]
    step_seconds: float
    curves: dict[str, bytes]
    seen: list[Span]


@dataclass(frozen=True)
class Outcome:
    """A model's `answers` and the ids of its `actions`, or the `problem` that prevents one.

    The `key` changes whenever an answer may have.
    """

    key: str = ""
    actions: list[str] = field(default_factory=list)
    answers: dict[Whose, Answer] = field(default_factory=dict)
    problem: str | None = None


@dataclass(frozen=True)
class Stretch:
    """A place to look at, and why."""

    video: str
    subject: str | None
    start: float
    end: float
    reason: str
