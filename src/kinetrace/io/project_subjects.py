"""The regions, zones and mends of a studio project, in the types that the rest of kinetrace works with."""

from kinetrace.following.mending import Mend
from kinetrace.io import project_items as items
from kinetrace.timeline.movement import Zone
from kinetrace.video.subjects import Region


def region_of(item: items.Region, video: str | None = None) -> Region:
    return Region(item.name, item.x, item.y, item.width, item.height, turn=item.turn, flip=item.flip, video=video)


def zone_of(item: items.Zone) -> Zone:
    return Zone(item.name, item.points)


def mend_of(item: items.Mend, video: str) -> Mend:
    return Mend(video, item.time, item.first, item.second, item.swap)
