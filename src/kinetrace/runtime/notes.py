"""Carries log messages out of the place where they arose: another process, or an earlier run."""

import logging
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

log = logging.getLogger("kinetrace")

# A message's level and text.
Note = tuple[int, str]


class _Listeners(threading.local):
    def __init__(self) -> None:
        self.lists: dict[int, list[Note]] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        for notes in self.lists.values():
            notes.append((record.levelno, record.getMessage()))
        return True


_listeners = _Listeners()
log.addFilter(_listeners)


@contextmanager
def noted() -> Iterator[list[Note]]:
    """A list that collects what this thread logs. The messages are still shown."""
    notes: list[Note] = []
    lists = _listeners.lists
    lists[id(notes)] = notes
    try:
        yield notes
    finally:
        del lists[id(notes)]


def repeat(notes: Iterable[Note]) -> None:
    for level, text in notes:
        log.log(level, "%s", text)
