"""The places where a network can run."""

from kinetrace.errors import UsageError

DEVICES = ("auto", "cpu", "cuda", "mps")


def checked_device(name: str) -> str:
    if name not in DEVICES:
        raise UsageError(f"There is no device '{name}'. Choose from: {', '.join(DEVICES)}.")
    return name
