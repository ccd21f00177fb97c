"""Writing files so that a failure never leaves half of one, and scratch space on disk."""

import errno
import hashlib
import math
import os
import secrets
import stat
import sys
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import IO, Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from kinetrace.errors import OutputError, UsageError
from kinetrace.runtime.threads import check_cancelled


def check_writable(path: Path) -> None:
    """Fail before the work rather than after it. Missing folders are fine: they will be made."""
    if path.is_dir():
        raise OutputError(f"{path}: this is a folder. Give a file name.")
    folder = next(filter(os.path.exists, path.absolute().parents), None)
    if folder is None:
        raise OutputError(f"{path}: its drive or network share is not there. Connect it, or choose another place.")
    try:  # Only trying tells: `os.access` knows neither Windows' permissions nor a file server's.
        (trial := _partial_in(folder)).touch(exist_ok=False)
        trial.unlink()
    except OSError as error:
        raise OutputError(f"{path}: cannot write in {folder} ({error.strerror}). Choose another place.") from error
    if path.is_file():
        _check_replaceable(path)


def _check_replaceable(path: Path) -> None:
    """Windows and its file servers keep a file in place while a program such as Excel has it open."""
    try:
        if sys.platform == "win32" or os.access(path, os.W_OK):  # Elsewhere a read-only file can be replaced.
            os.close(os.open(path, os.O_WRONLY))
        if sys.platform == "win32":  # A program may let others write to its file, yet not move it.
            path.rename(path)
    except FileNotFoundError:
        pass
    except OSError as error:
        raise OutputError(
            f"{path}: it is open in another program, or protected. Close it there, or choose another name."
        ) from error


def _partial_in(folder: Path) -> Path:
    return folder / f".kinetrace-{secrets.token_hex(6)}.part"


def _open_like(earlier: Path, name: str, flags: int) -> int:
    """Create a file with the group and the mode of an `earlier` one, if there is one."""
    try:
        status = earlier.stat()
    except FileNotFoundError:
        return os.open(name, flags, 0o666)
    handle = os.open(name, flags, 0o600)
    if sys.platform != "win32":
        mode = status.st_mode & 0o777
        for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):  # Only root may give a file away.
                os.fchown(handle, owner, group)
        if os.fstat(handle).st_gid != status.st_gid:  # Another group gets no more than everybody had.
            mode &= 0o707 | mode << 3 & 0o070
        with suppress(OSError):  # Memory cards and some network disks have no modes.
            os.fchmod(handle, mode)
    return handle


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is complete and on disk, and keeps its permissions."""
    check_writable(path)
    target = path.resolve()
    partial = _partial_in(target.parent)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with open(partial, "xb", opener=lambda name, flags: _open_like(target, name, flags)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        try:
            partial.replace(target)
        except PermissionError:
            _check_replaceable(path)  # It may have been opened since the work began.
            raise
    except OSError as error:
        raise OutputError(
            f"{path}: cannot write it ({error.strerror}). Free some space or choose another place."
        ) from error
    finally:
        with suppress(OSError):
            partial.unlink()


@dataclass(frozen=True)
class Spooled:
    """An array in a `Spool`, which `np.asarray` reads. Sent to another machine, it arrives as the array."""

    spool: "Spool"
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def __array__(self, dtype: object = None, copy: object = None) -> NDArray[Any]:
        return self.spool.get(self)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        """Read only some successive rows."""
        first, stop, _ = rows.indices(len(self))
        offset = self.offset + first * math.prod(self.shape[1:]) * self.dtype.itemsize
        return self.spool.get(replace(self, offset=offset, shape=(stop - first, *self.shape[1:])))

    def __reduce__(self) -> tuple[Any, ...]:
        return np.asarray, (self.spool.get(self),)


class Spool:
    """Arrays kept in a temporary file, which goes with the last of them or with the process. Threads may share it.

    Up to `memory_bytes` stay in memory. Arrays that are put one after another lie one after another.
    """

    def __init__(self, memory_bytes: int = 1) -> None:
        self._lock, self._memory_bytes = threading.Lock(), memory_bytes

    @cached_property
    def _file(self) -> tempfile.SpooledTemporaryFile[bytes]:
        file = tempfile.SpooledTemporaryFile(self._memory_bytes, prefix="kinetrace-")  # noqa: SIM115
        weakref.finalize(self, _discard, file)
        return file

    def put(self, array: NDArray[Any]) -> Spooled:
        with self._lock:
            try:
                offset = self._file.seek(0, os.SEEK_END)
                self._file.write(array.tobytes() if array.size == 0 else np.ascontiguousarray(array).data)
                self._file.flush()
            except OSError as error:
                raise OutputError(
                    f"{tempfile.gettempdir()}: cannot write scratch data ({error.strerror}). "
                    "Free some space, or set TMPDIR to a larger disk."
                ) from error
        return Spooled(self, offset, array.shape, array.dtype)

    def get(self, receipt: Spooled) -> NDArray[Any]:
        array = np.empty(receipt.shape, receipt.dtype)
        with self._lock:
            self._file.seek(receipt.offset)
            self._file.readinto(array.reshape(-1).data)
        return array


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # A full disk has been reported already, and nothing here needs saving.
        file.close()


def fingerprint(paths: Iterable[Path]) -> str:
    """A short hash of the content of some files."""
    digest = hashlib.sha256()
    for path in paths:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):  # A pipe or a device would never end.
            raise OSError(errno.EINVAL, "not a regular file", path)
        digest.update(_hashed(path.absolute(), (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)))
    return digest.hexdigest()[:20]


@lru_cache(maxsize=2**16)
def _hashed(path: Path, version: tuple[int, ...]) -> bytes:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(2**20):
            check_cancelled()
            digest.update(block)
    return digest.digest()


def check_outputs(outputs: Sequence[Path], inputs: Iterable[Path]) -> None:
    """Every output can be written, and would replace neither an input nor another output."""
    taken = {path.resolve() for path in inputs}
    files = set(map(_file_of, taken)) - {None}  # Links, and letter case on some disks, give a file several names.
    for path in outputs:
        check_writable(path)
        if path.resolve() in taken or _file_of(path) in files:
            raise UsageError(f"{path}: this file is an input or another output. Choose another name.")
        taken.add(path.resolve())


def _file_of(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        return (status := path.stat()).st_dev, status.st_ino
    return None
