"""ActivityNet's JSON."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kinetrace.io.labels.rows import WATCHED, Row, seconds


def activitynet_rows(path: Path, videos: dict[str, Any]) -> Iterator[Row]:
    """Its videos are annotated in full, except that the test subset's annotations are withheld."""
    for name, video in videos.items():
        names, tags = (name, f"v_{name}", name.removeprefix("v_")), (str(video["subset"]),) if "subset" in video else ()
        if video["annotations"] or tags not in [("testing",), ("test",)]:
            yield Row(str(path), f"entry {name}", names, WATCHED, tags=tags)
        for annotation in video["annotations"]:
            start, end = (seconds(str(time), f"{path}, entry {name}") for time in annotation["segment"])
            yield Row(str(path), f"entry {name}", names, str(annotation["label"]).strip(), start, end, tags)
