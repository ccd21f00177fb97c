"""FFmpeg filter graphs, each of which is built for one size and pixel format."""

from fractions import Fraction

import av
from av.filter import Graph

Filters = list[tuple[str, str]]  # names and arguments

# The filters for so many anticlockwise quarter turns.
TURNS = [[], [("transpose", "cclock")], [("hflip", ""), ("vflip", "")], [("transpose", "clock")]]


def frame_layout(frame: av.VideoFrame) -> tuple[int, int, str, int]:
    """A graph must be built anew when this changes."""
    return frame.width, frame.height, frame.format.name, frame.color_range


def filter_chain(frame: av.VideoFrame, filters: Filters) -> Graph:
    """A one-threaded chain of filters for frames laid out like `frame`."""
    graph = Graph()
    graph.threads = 1
    source = graph.add_buffer(
        width=frame.width, height=frame.height, format=frame.format, time_base=frame.time_base or Fraction(1)
    )
    steps = [graph.add(name, arguments or None) for name, arguments in filters]
    graph.link_nodes(source, *steps, graph.add("buffersink")).configure()
    return graph
