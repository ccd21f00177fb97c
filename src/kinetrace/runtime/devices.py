"""The places where a network can run."""

from kinetrace.errors import check_choice

DEVICES = ("auto", "cpu", "cuda", "mps")


def checked_device(name: str) -> str:
    check_choice("device", name, DEVICES)
    return name
