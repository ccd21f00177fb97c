"""The studio's project: one SQLite file with the videos, the items that a person made, and the history of edits."""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, fields
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from kinetrace.errors import DataError
from kinetrace.io.project_items import Action, Group, Item, Mark, Mend, Region, Settings, Zone
from kinetrace.runtime.names import natural_key, readable
from kinetrace.video.sources import Stored, stored_at

Kind = TypeVar("Kind")
OfVideo = TypeVar("OfVideo", Region, Zone, Mend)

PROJECT_ENDING = ".kinetrace"
APPLICATION_ID, FORMAT_VERSION = int.from_bytes(b"KINE"), 1
SCHEMA = [
    "CREATE TABLE project (id TEXT NOT NULL, folder BLOB NOT NULL, frame_rate REAL)",
    "CREATE TABLE videos (id TEXT PRIMARY KEY, path BLOB NOT NULL, signature TEXT NOT NULL, stamp TEXT NOT NULL,"
    " missing INTEGER NOT NULL, duration REAL)",
    "CREATE TABLE items (id TEXT PRIMARY KEY, item TEXT NOT NULL)",
    "CREATE TABLE edits (revision INTEGER PRIMARY KEY, id TEXT UNIQUE NOT NULL, time TEXT NOT NULL,"
    " title TEXT NOT NULL, changes TEXT NOT NULL)",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
]


@dataclass(frozen=True)
class Video:
    """`path` is below the project's folder. The `signature` of its content finds it again after a move.

    `stamp` tells cheaply whether it has changed. `duration` is None until it has been measured.
    """

    id: str
    path: str
    signature: str
    stamp: str
    missing: bool = False
    duration: float | None = None

    @property
    def name(self) -> str:
        return readable(self.path)


@dataclass(frozen=True)
class Contents:
    """A project as it was after the edit numbered `revision`. `frame_rate` is that of videos without timestamps."""

    id: str
    folder: Path
    frame_rate: float | None
    revision: int
    videos: dict[str, Video]
    items: dict[str, Item]

    def __getstate__(self) -> dict[str, Any]:
        """Another process can derive the rest for itself."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @cached_property
    def _by_kind(self) -> dict[type, list[Any]]:
        kinds = defaultdict[type, list[Any]](list)
        for item in self.items.values():
            kinds[Mark if isinstance(item, Mark) else type(item)].append(item)
        return dict(kinds)

    def all(self, kind: type[Kind]) -> list[Kind]:
        """`kind` is that of an item, or `Mark` for all the kinds of marks."""
        return self._by_kind.get(kind, [])

    def of_video(self, kind: type[OfVideo], video: str) -> list[OfVideo]:
        """Its own or, if it has none, those that are for all videos."""
        items = self.all(kind)
        own = [item for item in items if item.video == video] or [item for item in items if item.video is None]
        return sorted(own, key=lambda item: natural_key(getattr(item, "name", item.id)))

    def subjects_of(self, video: str) -> list[str]:
        """Their names, as `following.naming` gives them. There are none if the whole picture is labelled."""
        regions, count = [region.name for region in self.of_video(Region, video)], self.settings.follow
        numbers = [str(number + 1) for number in range(count)]
        return (
            [f"{name}/{number}" for name in regions for number in numbers]
            if regions and count > 1
            else regions or numbers
        )

    def marks_of(self, video: str, subject: str | None) -> list[Mark]:
        """A video without subjects has everybody's marks, and a lone subject also those of the whole picture."""
        subjects, marks = self.subjects_of(video), self.marks.get(video, [])
        if not subjects:
            return marks
        return [mark for mark in marks if mark.subject == subject or (mark.subject is None and subjects == [subject])]

    def source_of(self, video: Video) -> Stored:
        return stored_at(self.folder / video.path, self.frame_rate)

    @cached_property
    def actions(self) -> dict[str, Action]:
        """By id, in the order shown."""
        return {action.id: action for action in sorted(self.all(Action), key=lambda each: (each.order, each.id))}

    @cached_property
    def settings(self) -> Settings:
        return next(iter(self.all(Settings)), Settings("settings"))

    @cached_property
    def groups(self) -> dict[str, str]:
        """By video."""
        return {group.video: group.name for group in self.all(Group)}

    @cached_property
    def marks(self) -> dict[str, list[Mark]]:
        """By video, in order of time."""
        marks = defaultdict(list)
        for mark in sorted(self.all(Mark), key=attrgetter("start", "end")):
            marks[mark.video].append(mark)
        return dict(marks)


@contextmanager
def damage_reported(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise DataError(f"{path}: cannot open the project ({error}). Check its path, and the disk's space.") from error
    except (sqlite3.DatabaseError, msgspec.MsgspecError) as error:
        raise DataError(f"{path}: not a kinetrace project, or a damaged one. Restore it from a copy.") from error


def connect(path: Path, create: bool = False) -> sqlite3.Connection:
    """Even a reader may write: that is how SQLite takes back an edit that a crash cut short."""
    address = f"{path.absolute().as_uri()}?mode={'rwc' if create else 'rw'}"
    return sqlite3.connect(address, uri=True, isolation_level=None, check_same_thread=False)


def check_format(database: sqlite3.Connection, path: Path) -> None:
    if database.execute("PRAGMA application_id").fetchone() != (APPLICATION_ID,):
        raise sqlite3.DatabaseError("another program's file")
    if database.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
        raise DataError(f"{path}: this project is from a newer kinetrace. Upgrade kinetrace.")


def read_videos(database: sqlite3.Connection) -> dict[str, Video]:
    rows = database.execute("SELECT id, path, signature, stamp, missing, duration FROM videos")
    return {
        id_: Video(id_, os.fsdecode(path), signature, stamp, bool(missing), duration)
        for id_, path, signature, stamp, missing, duration in rows
    }


def read_revision(database: sqlite3.Connection) -> int:
    return int(database.execute("SELECT coalesce(max(revision), 0) FROM edits").fetchone()[0])


def read_contents(database: sqlite3.Connection, path: Path) -> Contents:
    """Call it within a transaction. The videos' folder is stored relative to the project, so both can be moved."""
    check_format(database, path)
    id_, folder, frame_rate = database.execute("SELECT id, folder, frame_rate FROM project").fetchone()
    decoder = msgspec.json.Decoder(Item)
    items = {key: decoder.decode(item) for key, item in database.execute("SELECT id, item FROM items")}
    place = (path.resolve().parent / os.fsdecode(folder)).resolve()
    return Contents(id_, place, frame_rate, read_revision(database), read_videos(database), items)


def read_project(path: Path) -> Contents:
    with damage_reported(path), closing(connect(path)) as database:
        database.execute("BEGIN")
        return read_contents(database, path)
