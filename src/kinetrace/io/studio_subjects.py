"""Lets the commands see the same subjects as the studio, when its project is their labels."""

from dataclasses import replace

from kinetrace.io import project_items as items
from kinetrace.io.label_files import Labels
from kinetrace.io.labels.project import portable_names, replaced_videos
from kinetrace.io.project_file import PROJECT_ENDING, read_project
from kinetrace.io.project_subjects import mend_of, region_of
from kinetrace.io.subjects import Subjects


def with_project_subjects(subjects: Subjects, labels: Labels | None) -> Subjects:
    """The project's regions and followed subjects, unless others were asked for; and its mends, if they still apply."""
    projects = [path for path in labels.inputs if path.suffix.lower() == PROJECT_ENDING] if labels else []
    if not projects or subjects.tracks:
        return subjects
    contents = read_project(projects[0])
    names, gone = portable_names(contents), replaced_videos(contents)
    regions = [
        region_of(each, each.video and names[each.video])
        for each in contents.all(items.Region)
        if each.video not in gone
    ]
    own = Subjects.of(regions or None, contents.settings.follow or None)
    if subjects and (list(subjects.names) != own.names or set(subjects.regions) not in (set(), set(regions))):
        return subjects
    return replace(
        own, mends=[mend_of(each, names[each.video]) for each in contents.all(items.Mend) if each.video not in gone]
    )
