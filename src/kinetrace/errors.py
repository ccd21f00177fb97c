"""Everything that kinetrace raises on purpose. Each message names the input and the remedy.

In work on many videos a failure travels as a value, in the place of its result.
"""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class KinetraceError(Exception):
    """The root of all errors that bad input can cause."""


class UsageError(KinetraceError, ValueError):
    """An argument or option makes no sense, whatever the files hold."""


class VideoError(KinetraceError):
    """A video is missing or cannot be read."""


class DataError(KinetraceError):
    """A set of clips cannot be learned from or split as it is."""


class ModelError(KinetraceError):
    """A model file is missing, damaged or from a newer release."""


class OutputError(KinetraceError):
    """A result cannot be written."""


class ClusterError(KinetraceError):
    """A Dask scheduler or its workers cannot be used."""


def check_choice(what: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        raise UsageError(f"There is no {what} '{name}'. Choose from: {', '.join(known)}.")


def attempted(work: Callable[[Item], Result], item: Item) -> Result | VideoError:
    """The result or, so that work on other videos can go on, why this one cannot be read."""
    try:
        return work(item)
    except VideoError as error:
        return error


def unless_failed(result: Result | VideoError) -> Result:
    if isinstance(result, VideoError):
        raise result
    return result


def only(results: Iterable[Result | VideoError]) -> Result:
    """The result for a single video, whose failure is the caller's."""
    [result] = results
    return unless_failed(result)


def successes(results: Iterable[Result | VideoError]) -> Iterator[Result]:
    """A video that failed is logged, and the rest go on."""
    for result in results:
        if isinstance(result, VideoError):
            logging.getLogger("kinetrace").error("%s", result)
        else:
            yield result


def paired(items: Iterable[Item], results: Iterable[Result | VideoError]) -> Iterator[tuple[Item, Result]]:
    """Each item with its result, leaving out and logging those that failed."""
    pairs = zip(items, results, strict=True)
    return successes(result if isinstance(result, VideoError) else (item, result) for item, result in pairs)


def each_result(
    items: Sequence[Item],
    pieces: Sequence[list[Item] | VideoError],
    work: Callable[[list[Item]], Iterator[Result | VideoError]],
) -> Iterator[tuple[Item, Result | VideoError]]:
    """The pieces of each item, each with its result from one run of `work`. An item that failed stands for them."""
    results = work([piece for own in pieces if not isinstance(own, VideoError) for piece in own])
    for item, own in zip(items, pieces, strict=True):
        yield from [(item, own)] if isinstance(own, VideoError) else zip(own, results, strict=False)
    next(results, None)  # lets the work end, and its progress with it
