"""Opens a project for editing. An edit is checked, applied whole or not at all, and on disk when `apply` returns."""

import os
import secrets
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import astuple, replace
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from platformdirs import user_data_path

from kinetrace.errors import DataError, OutputError, UsageError
from kinetrace.io import project_file
from kinetrace.io.project_file import PROJECT_ENDING, Contents, Video
from kinetrace.io.project_items import Change, Edit, Item
from kinetrace.runtime.cache import key_of
from kinetrace.runtime.files import check_writable
from kinetrace.runtime.names import readable, safe_file_name
from kinetrace.studio.consistency import check_consistent

DEFAULT_NAME = f"project{PROJECT_ENDING}"


class ConflictError(DataError):
    """An edit was made of items that have changed since."""


def project_path(folder: Path) -> Path:
    """Among the videos or, if nothing can be written there, in the user's data folder."""
    beside = folder / DEFAULT_NAME
    name = f"{safe_file_name(readable(folder.resolve().name))}-{key_of(os.fsencode(folder.resolve()))[:8]}"
    elsewhere = user_data_path("kinetrace", False) / f"{name}{PROJECT_ENDING}"
    if beside.exists():
        return beside
    try:
        check_writable(beside)
    except OutputError:
        return elsewhere
    return elsewhere if elsewhere.exists() else beside


def _changed(items: dict[str, Item], changes: list[Change]) -> dict[str, Item]:
    items = dict(items)
    for change in changes:
        ids = {item.id for item in (change.before, change.after) if item is not None}
        if len(ids) != 1:
            raise UsageError("A change is of exactly one item.")
        if items.pop(key := ids.pop(), None) != change.before:
            raise ConflictError("This was changed in another tab meanwhile, so your change was not saved.")
        if change.after is not None:
            items[key] = change.after
    return items


def _check_unlabelled_by_rate(contents: Contents) -> None:
    """Labels are in seconds, so at another rate they would fall on other frames."""
    for video in (contents.videos[id_] for id_ in contents.marks if contents.frame_rate is not None):
        if not video.missing and getattr(contents.source_of(video), "frame_rate", None) is not None:
            raise UsageError(
                f"{video.name} was labelled at {contents.frame_rate:g} frames a second, and another rate would shift "
                "its labels. Leave --frame-rate out, or start another project with --project."
            )


class Project:
    """Threads may share it, and other processes may have the same file open.

    `work` is a hidden folder beside the file, for all that can be computed again.
    """

    def __init__(self, path: Path, folder: Path, frame_rate: float | None = None) -> None:
        if path.suffix.lower() != PROJECT_ENDING:
            raise UsageError(f"{path}: end the project's name with {PROJECT_ENDING}.")
        try:
            check_writable(path)
        except OutputError as error:
            raise OutputError(f"{error} Name it with --project, after copying any project that is here.") from error
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path, self.work = path, path.resolve().with_name(f".{path.name}-work")
        self._lock = threading.RLock()
        self._contents: Contents
        with project_file.damage_reported(path):
            self._database = project_file.connect(path, create=True)
            # The journal's removal is the commit, and only EXTRA waits for that to reach the disk.
            self._database.execute("PRAGMA synchronous = EXTRA")
            self._database.execute("PRAGMA fullfsync = ON")
            with self._transaction("IMMEDIATE") as database:
                self._prepare(database, folder.resolve())
                self._read(database)
                if frame_rate not in (None, self._contents.frame_rate):
                    _check_unlabelled_by_rate(self._contents)
                    database.execute("UPDATE project SET frame_rate = ?", [frame_rate])
                    self._contents = replace(self._contents, frame_rate=frame_rate)

    def _prepare(self, database: sqlite3.Connection, folder: Path) -> None:
        if not database.execute("SELECT 1 FROM sqlite_master").fetchall():
            for statement in project_file.SCHEMA:
                database.execute(statement)
            database.execute("INSERT INTO project VALUES (?, '', NULL)", [secrets.token_hex(8)])
        project_file.check_format(database, self.path)
        here = self.path.resolve().parent
        stored = Path(os.path.relpath(folder, here)) if folder.drive == here.drive else folder
        # Nothing is written unless it differs, so a project on a full disk still opens.
        database.execute("UPDATE project SET folder = ?1 WHERE folder != ?1", [os.fsencode(stored.as_posix())])

    def close(self) -> None:
        with self._lock:
            self._database.close()

    @contextmanager
    def _transaction(self, mode: str = "DEFERRED") -> Iterator[sqlite3.Connection]:
        with self._lock, self._database as database:
            database.execute(f"BEGIN {mode}")
            yield database

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._transaction("IMMEDIATE") as database:
                self._refresh(database)
                yield database
        except sqlite3.OperationalError as error:
            raise OutputError(f"{self.path}: cannot write it ({error}). Free some space, or reconnect.") from error

    def _read(self, database: sqlite3.Connection) -> None:
        self._contents = project_file.read_contents(database, self.path)
        self._data_version = database.execute("PRAGMA data_version").fetchone()

    def _refresh(self, database: sqlite3.Connection) -> None:
        """SQLite's data version moves only with the commits of other connections."""
        if database.execute("PRAGMA data_version").fetchone() != self._data_version:
            self._read(database)

    @property
    def contents(self) -> Contents:
        with project_file.damage_reported(self.path), self._transaction() as database:
            self._refresh(database)
            return self._contents

    def apply(self, edit: Edit) -> int:
        """Returns its revision. Raises `ConflictError` unless each item is still what the edit says it was."""
        with self._lock:
            with self._writing() as database:
                if done := database.execute("SELECT revision FROM edits WHERE id = ?", [edit.id]).fetchall():
                    return int(done[0][0])
                earlier = self._contents
                contents = replace(earlier, revision=earlier.revision + 1, items=_changed(earlier.items, edit.changes))
                check_consistent(contents, edit.changes)
                for change in edit.changes:
                    if change.after is not None:
                        stored = msgspec.json.encode(change.after).decode()
                        database.execute("REPLACE INTO items VALUES (?, ?)", [change.after.id, stored])
                    elif change.before is not None:
                        database.execute("DELETE FROM items WHERE id = ?", [change.before.id])
                now, changes = datetime.now(UTC).isoformat(timespec="seconds"), msgspec.json.encode(edit.changes)
                entry = [contents.revision, edit.id, now, edit.title, changes.decode()]
                database.execute("INSERT INTO edits VALUES (?, ?, ?, ?, ?)", entry)
            self._contents = contents
            return contents.revision

    def update_videos(self, update: Callable[[Contents], dict[str, Video]]) -> None:
        """Replaces the videos with what `update` makes of them, which must keep every one."""
        with self._lock:
            with self._writing() as database:
                earlier, videos = self._contents.videos, update(self._contents)
                for video in (video for video in videos.values() if earlier.get(video.id) != video):
                    id_, path, *rest = astuple(video)
                    database.execute("REPLACE INTO videos VALUES (?, ?, ?, ?, ?, ?)", [id_, os.fsencode(path), *rest])
            if videos != earlier:
                self._contents = replace(self._contents, videos=videos)

    def edits(self, after: int, through: int) -> list[dict[str, object]]:
        """Those between two revisions, oldest first."""
        with project_file.damage_reported(self.path), self._transaction() as database:
            rows = database.execute(
                "SELECT revision, id, time, title, changes FROM edits WHERE revision > ? AND revision <= ? ORDER BY 1",
                [after, through],
            )
            return [
                {"revision": revision, "id": id_, "time": time, "title": title, "changes": msgspec.Raw(changes)}
                for revision, id_, time, title, changes in rows
            ]
