"""Results on disk, by a hash of all that they depend on. An entry may vanish at any time, and is then made again."""

import logging
import math
import os
import re
import secrets
import shutil
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Generic, Literal, Self, TypeVar

import msgspec
import numpy as np
import xxhash

from kinetrace.errors import UsageError
from kinetrace.problems import Damage, ReportDamage, ignore_damage
from kinetrace.runtime.files import Spool, Spooled

log = logging.getLogger("kinetrace")

Value = TypeVar("Value")
# True for the usual folder, False for none.
CacheChoice = bool | str | os.PathLike[str]
# What becomes of a new value: nothing; it is cached if there is room; it lasts for this run in any case.
Storage = Literal["none", "cache", "keep"]

DEFAULT_GIGABYTES = 20.0
ENDING = ".ktcache"
# Nothing else in the folder is ever counted or deleted. The longer names are being written, or were when a run died.
ENTRY = re.compile(rf"[0-9a-f]{{32}}(-\w+)?\{ENDING}")
CHECKSUM_BYTES = 16
ABANDONED_SECONDS = 3600


def _plain(value: object) -> object:
    array = np.asarray(value, order="C")
    return (
        array.item()
        if isinstance(value, np.generic)
        else (array.dtype.str, array.shape, array.reshape(-1).view("u1").data)
    )


def _array(_: type, plain: tuple[str, list[int], bytes]) -> object:
    return np.frombuffer(plain[2], plain[0]).reshape(plain[1]).copy()


def key_of(*things: object) -> str:
    """A hash of plain values, data classes and arrays."""
    return xxhash.xxh3_128_hexdigest(msgspec.msgpack.encode(things, enc_hook=_plain))


@cache
def code_stamp(*packages: str) -> str:
    """Changes with the source of some packages of kinetrace, so that no entry outlives the code that made it."""
    files = (file for package in packages for file in sorted((Path(__file__).parents[1] / package).rglob("*.py")))
    return key_of([file.read_text("utf-8") for file in files])


@dataclass(frozen=True)
class _Link(Generic[Value]):
    """An entry of a series. `resume` is where the next one starts, or None after the last."""

    values: list[Value]
    resume: int | None
    damage: list[Damage]


class _Usage:
    """What one run has done to the cache in this process."""

    def __init__(self) -> None:
        self.lock, self.spool, self.active = threading.Lock(), Spool(), time.monotonic()
        self.used: set[str] = set()
        self.spooled: dict[str, Spooled] = {}
        self.oldest: deque[tuple[str, int]] | None = None
        self.room, self.failed = 0.0, False


_usages: dict[str, _Usage] = {}


@dataclass(frozen=True)
class Cache:
    """One run's way to the cache. The run's own entries are never evicted for it, so it cannot thrash.

    What it must `keep` and has no room for goes to a temporary file instead.
    """

    place: Path | bool = False
    run: str = field(default_factory=lambda: secrets.token_hex(8))

    @classmethod
    def chosen(cls, choice: CacheChoice) -> Self:
        chosen = cls(choice if isinstance(choice, bool) else Path(choice).expanduser().absolute())
        if isinstance(chosen.place, Path) and chosen.place.is_file():
            raise UsageError(f"{chosen.place}: this is a file. Give the cache a folder.")
        if chosen.place:
            size_limit()
        return chosen

    @property
    def folder(self) -> Path:
        if isinstance(self.place, Path):
            return self.place
        from platformdirs import user_cache_path

        return Path(os.environ.get("KINETRACE_CACHE") or user_cache_path("kinetrace", False)).expanduser()

    @property
    def _usage(self) -> _Usage:
        if self.run not in _usages:
            for run, usage in list(_usages.items()):  # On a cluster's worker, a killed client leaves its own behind.
                if time.monotonic() - usage.active > ABANDONED_SECONDS:
                    _usages.pop(run, None)
            _usages.setdefault(self.run, _Usage())
        _usages[self.run].active = time.monotonic()
        return _usages[self.run]

    def get(self, key: str, kind: type[Value]) -> Value | None:
        usage = self._usage
        if key in usage.spooled:
            return msgspec.msgpack.decode(np.asarray(usage.spooled[key]).data, type=kind, dec_hook=_array)
        if not self.place:
            return None
        path = self.folder / f"{key}{ENDING}"
        with suppress(OSError, msgspec.MsgspecError):
            content = memoryview(path.read_bytes())
            if content[:CHECKSUM_BYTES] == _checksum(key, content[CHECKSUM_BYTES:]):
                usage.used.add(path.name)
                with suppress(OSError):
                    os.utime(path)
                return msgspec.msgpack.decode(content[CHECKSUM_BYTES:], type=kind, dec_hook=_array)
        return None

    def put(self, key: str, value: object, keep: bool = False) -> None:
        if self.place or keep:
            content, usage = msgspec.msgpack.encode(value, enc_hook=_plain), self._usage
            if not (self.place and self._stored(key, content, usage)) and keep:
                usage.spooled[key] = usage.spool.put(np.frombuffer(content, np.uint8))

    def _stored(self, key: str, content: bytes, usage: _Usage) -> bool:
        path, partial = self.folder / f"{key}{ENDING}", None
        try:
            with usage.lock:
                if usage.failed or not self._made_room(path, CHECKSUM_BYTES + len(content), usage):
                    return False
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            handle, partial = tempfile.mkstemp(ENDING, f"{key}-", path.parent)
            with os.fdopen(handle, "wb") as file:
                file.writelines([_checksum(key, content), content])
            Path(partial).replace(path)
        except OSError as error:
            if partial is not None:
                Path(partial).unlink(missing_ok=True)
            if partial is None or not isinstance(error, FileNotFoundError):  # That is another run clearing it.
                usage.failed = True
                log.warning("%s: cannot write to the cache (%s). Going on without.", path.parent, error.strerror)
            return False
        return True

    def _made_room(self, path: Path, size: int, usage: _Usage) -> bool:
        if usage.oldest is None:
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            usage.oldest = deque(self.entries())
            taken = sum(size for _, size in usage.oldest)
            usage.room = min(size_limit(), (taken + shutil.disk_usage(path.parent).free) / 2) - taken
        with suppress(FileNotFoundError):
            size -= path.stat().st_size
        while usage.room < size and usage.oldest:
            name, freed = usage.oldest.popleft()
            if name not in usage.used:
                (path.parent / name).unlink(missing_ok=True)
                usage.room += freed
        if usage.room < size:
            return False
        usage.room -= size
        usage.used.add(path.name)
        return True

    def entries(self) -> list[tuple[str, int]]:
        """Each one's name and bytes, from the longest unused on."""
        found = []
        with suppress(FileNotFoundError), os.scandir(self.folder) as files:
            for file in files:
                with suppress(FileNotFoundError):
                    if ENTRY.fullmatch(file.name):
                        found.append((file.stat().st_mtime_ns, file.name, file.stat().st_size))
        return [(name, size) for _, name, size in sorted(found)]

    def shrink(self, limit: float) -> None:
        entries = self.entries()
        taken = sum(size for _, size in entries)
        for name, size in entries:
            if taken > limit or limit == 0:
                (self.folder / name).unlink(missing_ok=True)
                taken -= size

    def close(self) -> None:
        if (usage := _usages.pop(self.run, None)) is not None and usage.oldest is not None:
            with suppress(OSError):
                self.shrink(size_limit())  # Runs side by side do not see each other's entries.

    def series(
        self,
        key: str | None,
        kind: type[Value],
        produce: Callable[[int, ReportDamage], Iterator[tuple[Value, int]]],
        report: ReportDamage = ignore_damage,
        storage: Storage = "cache",
        start: int = 0,
    ) -> Iterator[Value]:
        """The values of `produce(start, report)`, each stored as it comes, so that a later run resumes after the last.

        `produce` gives each value with the place at which to resume after it. The damage that it reports is stored
        too, and reported again with the stored values.
        """
        resume: int | None = start
        link_type: Any = _Link[kind]  # type: ignore[valid-type]
        while key and resume is not None and (link := self.get(key_of(key, resume), link_type)) is not None:
            for each in link.damage:
                report(each)
            yield from link.values
            resume = link.resume
        if resume is None:
            return
        damage: list[Damage] = []

        def note(found: Damage) -> None:
            damage.append(found)
            report(found)

        def store(place: int, values: list[Value], following: int | None) -> None:
            if key and storage != "none":
                self.put(key_of(key, place), _Link(values, following, damage), keep=storage == "keep")
            damage.clear()

        start, held = resume, list[Value]()
        for value, following in produce(start, note):
            if held:
                store(start, held, resume)
            start, held, resume = resume, [value], following
            yield value
        store(start, held, None)

    def memo(self, key: str | None, kind: type[Value], compute: Callable[[], Value]) -> Value:
        """The stored value, or else `compute()`, which is then stored. Without a key nothing is."""
        [value] = self.series(key, kind, lambda *_: iter([(compute(), 1)]))
        return value


def _checksum(key: str, content: bytes | memoryview) -> bytes:
    return xxhash.xxh3_128_digest(content, int(key[:16], 16))


def size_limit() -> float:
    """In bytes."""
    text = os.environ.get("KINETRACE_CACHE_GB") or DEFAULT_GIGABYTES
    with suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return float(text) * 1e9
    raise UsageError(f"KINETRACE_CACHE_GB must be a number of gigabytes, such as 2.5; not '{text}'.")
