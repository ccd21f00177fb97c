"""The data set that the arguments of `train`, `evaluate` and `check` describe: a folder, or lists."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Set
from dataclasses import is_dataclass
from functools import partial
from pathlib import Path

from kinetrace.data.dataset import Dataset, Recording
from kinetrace.data.folders import class_folders, clips_by_folder
from kinetrace.data.given import as_paths, videos_at
from kinetrace.data.groups import GroupsFrom, grouped, grouped_as_listed
from kinetrace.errors import DataError, UsageError
from kinetrace.io.annotations import load_annotations
from kinetrace.io.label_files import Labels
from kinetrace.io.label_subjects import FindSubjects, as_whole_pictures, clips_of_subjects
from kinetrace.problems import ReportProblem, label_problem, log_problem
from kinetrace.runtime.names import counted, readable
from kinetrace.runtime.workers import Workers
from kinetrace.video.sources import Cropped, stored_at

Data = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
# A label or a group for each video of a list.
PerVideo = Collection[str | int]

FILE_ENDING = re.compile(r"\.[a-z]\w{1,4}$", re.IGNORECASE)


def _is_flat(values: object) -> bool:
    """A list, an array or a table's column; not a text, a dict or a whole table."""
    return (
        isinstance(values, Collection)
        and not isinstance(values, str | bytes | Mapping)
        and getattr(values, "ndim", 1) == 1
    )


def names_actions(labels: object, data: Data) -> bool:
    """Whether `labels` is a list of actions, and not of label files or of rows."""
    if not (isinstance(labels, Collection) and _is_flat(labels)):
        return False
    others = [value for value in labels if not isinstance(value, str)]
    if any(isinstance(value, os.PathLike | Iterable) or is_dataclass(value) for value in others):
        return False
    if not all(isinstance(value, str) and value.strip() for value in labels):
        return True
    texts = list(map(os.path.expanduser, labels))
    existing = list(map(Path, filter(os.path.exists, texts)))
    if isinstance(data, str | os.PathLike):
        return not existing and not all(map(FILE_ENDING.search, texts))
    if len(set(texts)) < len(texts):
        return True
    # A folder of videos that is named like an action is the one with its clips.
    return not all(map(FILE_ENDING.search, texts)) and all(videos_at(path) != [path] for path in existing)


class Examples:
    """Videos with label `files`, with `names` for labels, or labelled by their folders. Lists are checked at once."""

    def __init__(
        self,
        data: Data,
        files: Labels | None,
        names: PerVideo | None,
        groups: str | PerVideo | None,
        groups_from: GroupsFrom,
    ) -> None:
        self.files, self._groups_from = files, groups_from
        self.is_list, self._paths = not isinstance(data, str | os.PathLike), as_paths(data)
        if not self._paths:
            raise UsageError("The list of videos is empty. Check the pattern that made it.")
        if names is not None and files is not None:
            raise UsageError("Corrections go with label files or class folders, not with a list of labels.")
        self._pattern = groups if isinstance(groups, str | re.Pattern) else None
        self.has_groups = groups is not None and self._pattern != ""
        self._videos = self._listed_videos() if self.is_list else {}
        self._names = None if names is None else self._by_video(names, "label", "existing label files")
        self._groups = (
            None if groups is None or self._pattern is not None else self._by_video(groups, "group", "a pattern")
        )

    def _listed_videos(self) -> dict[Path, int]:
        """Each one, with the place in the list of itself or its folder."""
        videos: dict[Path, int] = {}
        seen: set[str] = set()
        for at, path in enumerate(self._paths):
            for video in videos_at(path):
                if (real := os.path.realpath(video)) in seen:
                    raise UsageError(f"{video}: this video is in the list twice. Give it once.")
                seen.add(real)
                videos[video] = at
        return videos

    def _by_video(self, values: object, what: str, otherwise: str) -> dict[Path, str]:
        if not self.is_list:
            raise UsageError(
                f"A list of {what}s needs a list of videos in the same order. With a folder, give {otherwise}."
            )
        if not isinstance(values, Collection) or isinstance(values, Set) or not _is_flat(values):
            raise UsageError(f"Give the {what}s as {otherwise} or as a list, not as {type(values).__name__}.")
        if len(values) != len(self._paths):
            amounts = f"{counted(len(self._paths), 'video')} but {counted(len(values), what)}"
            raise UsageError(f"There are {amounts}. Give one {what} for each.")
        texts = [readable(str(value)).strip() for value in values]
        for path, value, text in zip(self._paths, values, texts, strict=True):
            if not text or (not isinstance(value, str) and text in ("None", "nan", "<NA>", "NaT")):
                raise UsageError(f"{path}: its {what} is missing. Give it one, or leave the video out.")
        return {video: texts[at] for video, at in self._videos.items()}

    @property
    def folder(self) -> Path:
        """The one that was given, or the nearest that holds all the videos. Across drives, the first one's root."""
        if not self.is_list:
            return self._paths[0]
        parents = [_absolute(video).parent for video in self._videos]
        try:
            return Path(os.path.commonpath(parents))
        except ValueError:
            return Path(parents[0].anchor)

    def load(
        self,
        frame_rate: float | None,
        workers: Workers,
        report: ReportProblem = log_problem,
        find_subjects: FindSubjects | None = None,
    ) -> Dataset:
        """With `find_subjects`, each labelled subject of a video is a recording of its own."""
        if self.files is not None:
            read = partial(load_annotations, self.folder, self.files, frame_rate, workers, report)
            dataset = self._picked(read, find_subjects, report) if self.is_list else read(find_subjects=find_subjects)
            return dataset if find_subjects else dataset.with_recordings(as_whole_pictures(dataset.recordings, report))
        if self.is_list:
            names = self._names or self._folder_names()
            clips = [Recording.clip(stored_at(video, frame_rate), name) for video, name in names.items()]
        else:
            clips = clips_by_folder(self.folder, frame_rate, report)
        return Dataset(clips_of_subjects(clips, find_subjects) if find_subjects else clips)

    @property
    def is_unlabelled(self) -> bool:
        """Whether it is one video, or a folder of videos with no class folders, and nothing labels them."""
        given = self.files is not None or self._names is not None or self.is_list
        return not given and (videos_at(self.folder) == [self.folder] or not any(class_folders(self.folder).values()))

    def unlabelled(self, frame_rate: float | None, find_subjects: FindSubjects) -> Dataset:
        """Each single subject, with no events."""
        found = find_subjects([stored_at(path, frame_rate) for path in videos_at(self.folder)])
        if not found:
            raise DataError(f"{self.folder}: no video here has subjects. See the messages above.")
        durations = {video: video.duration() for video in found}
        return Dataset(
            [
                Recording(Cropped(video, each), durations[video], [], [])
                for video, own in found.items()
                for each in own
                if not each.is_group
            ]
        )

    def grouped(self, dataset: Dataset) -> Dataset:
        if self._groups is None:
            return grouped(dataset, self._pattern, self._groups_from)
        by_place = {_absolute(video): group for video, group in self._groups.items()}
        return grouped_as_listed(dataset, [by_place[_absolute(each.path)] for each in dataset.recordings])

    def _folder_names(self) -> dict[Path, str]:
        """Only folders that lie side by side are surely classes. Deeper ones could be people or days."""
        folders = {video: _absolute(video).parent for video in self._videos}
        if len({folder.parent for folder in folders.values()}) > 1:
            raise UsageError(
                "These videos do not lie in one row of folders named after the actions. "
                "Give labels=[...], with a label for each entry of the list."
            )
        return {video: readable(folder.name) for video, folder in folders.items()}

    def _picked(
        self, read: Callable[..., Dataset], find_subjects: FindSubjects | None, report: ReportProblem
    ) -> Dataset:
        """Labels are matched among all the videos around, so an unlisted one's never fall to its namesake."""
        folder = self.folder
        if folder == folder.parent:
            raise UsageError("With label files, the listed videos must share a folder. Move or link them into one.")
        wanted = set(map(_absolute, self._videos))
        dataset = read(
            find_subjects=find_subjects
            and (lambda videos: find_subjects([each for each in videos if _absolute(each.path) in wanted]))
        )
        picked = [each for each in dataset.recordings if _absolute(each.path) in wanted]
        if not picked:
            raise DataError("None of the labels belongs to a video in the list. Check the names.")
        for video in sorted(wanted - {_absolute(each.path) for each in picked}):
            report(label_problem(f"{video}: it is missing or has no labels, so it is left out.", serious=True))
        return dataset.with_recordings(picked)


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 - a link keeps its own name and folder
