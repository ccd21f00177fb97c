"""The standard splits of the public benchmarks, and those that the two papers used."""

import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from kinetrace.data.dataset import Recording
from kinetrace.data.folders import clips_by_folder, videos_in
from kinetrace.errors import DataError, UsageError
from kinetrace.io.labels.kth import kth_rows
from kinetrace.runtime.names import natural_key
from kinetrace.video.sources import Excerpt, stored_at

log = logging.getLogger("kinetrace")

Variant = Literal["standard", "paper"]

KTH_TEST_PERSONS = {2, 3, 5, 6, 7, 8, 9, 10, 22}
UCF101_TEST_GROUPS = 7  # Its three official splits test groups 1 to 7, 8 to 14 and 15 to 21.
HMDB51_SIDES = {"1": "train", "2": "test"}
IXMAS_TEN = {
    "check-watch",
    "cross-arms",
    "scratch-head",
    "get-up",
    "turn-around",
    "walk",
    "wave",
    "punch",
    "kick",
    "pick-up",
}


@dataclass(frozen=True)
class Round:
    """The rounds of a `section`, such as an official split or a camera, are pooled; sections are averaged."""

    section: str
    training: list[Recording]
    testing: list[Recording]


@dataclass(frozen=True)
class Request:
    """`lists` is where to look for the official lists. `labelled` are the examples of any label file."""

    data: Path
    variant: Variant
    lists: Path | None
    labelled: Sequence[Recording]
    seed: int


@dataclass(frozen=True)
class Plan:
    """`size` is the number of videos and of classes in the whole data set."""

    description: str
    rounds: list[Round]
    size: tuple[int, int]


def _named(
    request: Request, pattern: str, example: str, by_folder: bool = False
) -> list[tuple[Recording, re.Match[str]]]:
    """The clips whose names fit. The pattern captures the `group` and, unless the folder gives it, the `label`."""
    clips = (
        clips_by_folder(request.data)
        if by_folder
        else [Recording.clip(stored_at(path), "") for path in videos_in(request.data)]
    )
    matches = [(clip, re.fullmatch(pattern, clip.path.stem)) for clip in clips]
    strays = [clip.path for clip, match in matches if match is None]
    if len(strays) == len(clips):
        raise DataError(f"{request.data}: no video is named like {example}. Check the folder and the protocol.")
    for path in strays:
        log.warning("%s: not named like %s, so it is left out.", path, example)
    return [
        (Recording.clip(clip.video, clip.label or match["label"], match["group"]), match)
        for clip, match in matches
        if match
    ]


def _round(section: str, clips: list[Recording], tested: Callable[[Recording], bool]) -> Round:
    return Round(section, [clip for clip in clips if not tested(clip)], [clip for clip in clips if tested(clip)])


def _one_group_out(clips: list[Recording], section: str = "") -> list[Round]:
    groups = sorted({str(clip.group) for clip in clips}, key=natural_key)
    return [
        Round(section, [clip for clip in clips if clip.group != group], [clip for clip in clips if clip.group == group])
        for group in groups
    ]


def _sixty_forty(clips: list[Recording], seed: int, size: tuple[int, int]) -> Plan:
    random, tested = np.random.default_rng(seed), set()
    for label in sorted({clip.label for clip in clips}):
        own = [clip for clip in clips if clip.label == label]
        tested |= {own[at] for at in random.permutation(len(own))[: round(0.4 * len(own))]}
    description = (
        "the paper's 60/40 split of each class, which puts clips of one source on both sides and scores too high"
    )
    return Plan(description, [_round("", clips, tested.__contains__)], size)


def _list_files(request: Request, pattern: str, what: str) -> list[Path]:
    places = (
        [(request.lists, "**/")]
        if request.lists
        else [
            (request.data, ""),
            (request.data, "*/"),
            (request.data.absolute().parent, ""),
            (request.data.absolute().parent, "*/"),
        ]
    )
    for folder, depth in places:
        found = (
            [folder]
            if folder.is_file()
            else sorted(path for path in folder.glob(depth + pattern) if path.name[0] != ".")
        )
        if found:
            return found
    raise DataError(f"{request.lists or request.data}: cannot find {what}. Give its folder with --lists.")


def _lines(path: Path) -> list[str]:
    return [line.strip() for line in path.read_text("utf-8-sig", "replace").splitlines() if line.strip()]


def _by_lists(
    section: str, clips: list[Recording], sides: dict[tuple[str, str], str], key: Callable[[Recording], tuple[str, str]]
) -> Round:
    for clip in clips:
        if key(clip) not in sides:
            log.warning("%s: not in the official lists, so it is left out.", clip.path)
    return Round(section, *([clip for clip in clips if sides.get(key(clip)) == side] for side in ("train", "test")))


def _ucf(request: Request) -> list[Recording]:
    return [clip for clip, _ in _named(request, r"v_.+_g(?P<group>\d+)_c\d+", "v_Archery_g01_c01", by_folder=True)]


def ucf101(request: Request) -> Plan:
    clips, size = _ucf(request), (13_320, 101)
    if request.variant == "paper":
        return _sixty_forty(clips, request.seed, size)

    def split(number: int) -> Round:
        return _round(
            f"split {number + 1}", clips, lambda clip: (int(str(clip.group)) - 1) // UCF101_TEST_GROUPS == number
        )

    return Plan("the three official splits", list(map(split, range(3))), size)


def ucf50(request: Request) -> Plan:
    clips, size = _ucf(request), (6618, 50)
    return (
        _sixty_forty(clips, request.seed, size)
        if request.variant == "paper"
        else Plan("one group out", _one_group_out(clips), size)
    )


def hmdb51(request: Request) -> Plan:
    named = _named(request, r"(?P<group>.+)_[a-z]_[cn]m_np\d+_\w+", "Film_run_f_cm_np1_le_med_0", by_folder=True)
    clips, size, rounds = [clip for clip, _ in named], (6766, 51), []
    if request.variant == "paper":
        return _sixty_forty(clips, request.seed, size)
    files = _list_files(request, "*_test_split[123].txt", "the lists CLASS_test_split1.txt")
    for number in sorted({path.stem[-1] for path in files}):
        ending = f"_test_split{number}"
        sides = {
            (path.stem.removesuffix(ending), Path(line[:-1].strip()).stem): HMDB51_SIDES.get(line[-1], "")
            for path in files
            if path.stem.endswith(number)
            for line in _lines(path)
        }
        rounds.append(_by_lists(f"split {number}", clips, sides, lambda clip: (clip.label, clip.path.stem)))
    return Plan("the official splits", rounds, size)


def olympic(request: Request) -> Plan:
    named = _named(request, r"(?P<group>.+)_\d+_\d+", "17XU-siN32A_00017_00240", by_folder=True)
    clips, size = [clip for clip, _ in named], (783, 16)
    if request.variant == "paper":
        return _sixty_forty(clips, request.seed, size)
    # The lists and the folders spell some classes differently, so a clip is found by its own name alone.
    sides = {
        ("", re.sub(r"\.(seq|avi)$", "", line)): side
        for side in ("train", "test")
        for path in _list_files(request, f"{side}/*.txt", f"the lists train_test_split/{side}/CLASS.txt")
        for line in _lines(path)
    }
    return Plan("the official split", [_by_lists("", clips, sides, lambda clip: ("", clip.path.stem))], size)


def kth(request: Request) -> Plan:
    """Each repetition is a clip of its own."""
    named = _named(request, r"(?P<take>person(?P<group>\d+)_(?P<label>[a-z]+)_d\d).*", "person01_boxing_d1_uncomp")
    [path, *_] = _list_files(request, "00sequences.txt", "00sequences.txt")
    rows, clips = list(kth_rows(path, list(enumerate(_lines(path))))), []
    for clip, match in named:
        spans = [(row.start, row.end) for row in rows if match["take"] in row.videos]
        own = [
            Excerpt(stored_at(clip.path), start, end) for start, end in spans if start is not None and end is not None
        ]
        clips += [replace(clip, video=excerpt) for excerpt in own]
        if not own:
            log.warning("%s: it has no frame ranges in %s, so it is left out.", clip.path, path)
    if request.variant == "paper":
        return Plan("one actor out, by repetition", _one_group_out(clips), (599, 6))
    rounds = [_round("", clips, lambda clip: int(str(clip.group)) in KTH_TEST_PERSONS)]
    return Plan("the official 16 training and 9 test persons, by repetition", rounds, (599, 6))


def weizmann(request: Request) -> Plan:
    named = _named(request, r"(?P<group>[a-z]+)_(?P<label>wave\d|[a-z]+)\d?", "daria_bend")
    return Plan("one actor out", _one_group_out([clip for clip, _ in named]), (90, 10))


def ixmas(request: Request) -> Plan:
    named = _named(
        request, r"(?P<group>[a-z]+)\d_\d+_(?P<label>[a-z-]+)_(?P<camera>cam\d).*", "alba1_01_check-watch_cam0"
    )
    named = [(clip, match) for clip, match in named if request.variant == "standard" or clip.label in IXMAS_TEN]
    cameras = sorted({match["camera"] for _, match in named})
    rounds = [
        each
        for camera in cameras
        for each in _one_group_out([clip for clip, match in named if match["camera"] == camera], camera)
    ]
    # Copies of this set differ. The smallest in common use has 10 actors, 3 takes, 4 cameras and 11 actions.
    actions, description = (10, "the paper's ten actions, ") if request.variant == "paper" else (11, "")
    return Plan(f"{description}one actor out, for each camera", rounds, (120 * actions, actions))


def ballet(request: Request) -> Plan:
    """Each labelled stretch is a clip of its own."""
    if not request.labelled:
        raise UsageError(
            "The ballet protocol needs --labels: a table of video, start, end, label and, for actors, group."
        )
    clips = []
    for example in request.labelled:
        group = example.group or example.path.name
        if example.is_clip:
            clips.append(replace(example, group=group))
        else:
            clips += [
                Recording.clip(Excerpt(example.video, event.start, event.end), event.label, group)
                for event in example.events
            ]
    by_actor = all(example.group for example in request.labelled)
    if request.variant == "paper" and not by_actor:
        raise DataError(f"{request.data}: the paper leaves one actor out. Name each video's actor in a group column.")
    return Plan(f"one {'actor' if by_actor else 'sequence'} out, by labelled stretch", _one_group_out(clips), (44, 7))


PROTOCOLS = {each.__name__: each for each in (ucf101, ucf50, hmdb51, olympic, kth, weizmann, ixmas, ballet)}


def plan_for(name: str, request: Request) -> Plan:
    """The rounds that the videos at hand allow. The description says if they are only a part of the data set."""
    if name not in PROTOCOLS or request.variant not in ("standard", "paper"):
        raise UsageError(f"The protocol must be one of {', '.join(PROTOCOLS)}, and its split standard or paper.")
    if request.labelled and name != "ballet":
        raise UsageError(f"The {name} protocol takes its labels from the file names. Leave --labels out.")
    plan = PROTOCOLS[name](request)
    rounds = [each for each in plan.rounds if each.testing and len({clip.label for clip in each.training}) > 1]
    if not rounds:
        raise DataError(
            f"{request.data}: too little of {name} is here to have both training and test clips. Add more of it."
        )
    clips = {clip for each in plan.rounds for clip in [*each.training, *each.testing]}
    found = len({clip.path for clip in clips}), len({clip.label for clip in clips})
    videos = len(list(videos_in(request.data))) if name == "hmdb51" else found[0]  # Its splits leave some clips unused.
    description = f"{name}, {plan.description}"
    if videos < plan.size[0] or found[1] < plan.size[1]:
        description += f"; only a part of the data set: {videos:,} of {plan.size[0]:,} videos"
        description += f", {found[1]} of {plan.size[1]} classes"
    if len(rounds) < len(plan.rounds):
        description += f"; {len(rounds)} of {len(plan.rounds)} rounds"
    return Plan(description, rounds, plan.size)
