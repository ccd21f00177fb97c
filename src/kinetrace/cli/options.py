"""The arguments that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


class GroupSource(StrEnum):
    NAME = "name"
    PATH = "path"


def _option(metavar: str | None, help: str, *flags: str) -> Any:
    return Option(*flags, metavar=metavar, help=help, show_default=False)


# Paths are checked where they are used, so that one bad path does not stop the rest.
Data = Annotated[
    Path,
    Argument(
        metavar="DATA", readable=False, help="A folder with a sub-folder of clips per action, or videos with --labels."
    ),
]
Videos = Annotated[list[Path], Argument(metavar="VIDEO...", readable=False, help="Videos, or folders of them.")]
ModelPath = Annotated[Path, Argument(metavar="MODEL", readable=False, help="A file written by 'kinetrace train'.")]
FrameRate = Annotated[float | None, Option(metavar="FPS", help="The rate of frame folders, stacks and raw streams.")]
MinEvent = Annotated[float | None, Option(metavar="SECONDS", help="Drop shorter events.  [default: learned]")]
MinGap = Annotated[float | None, Option(metavar="SECONDS", help="Join events across shorter gaps.  [default: learned]")]
Seed = Annotated[int, Option(metavar="N", help="The same seed gives the same model.")]
Jobs = Annotated[int | None, Option("--jobs", "-j", metavar="N", help="Threads to use.  [default: all cores]")]
Device = Annotated[str, Option(metavar="NAME", help="Where a network runs: auto, cpu, cuda or mps.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Thresholds = Annotated[
    list[str] | None,
    _option(
        "[ACTION=]P",
        "The least confidence of an event. Under 0.5, weaker ones are found too. May be repeated.",
        "--threshold",
    ),
]

# Labels
LabelFiles = Annotated[
    list[Path] | None,
    _option("FILE", "A label file or a folder of them. May be repeated, or followed by more.", "--labels"),
]
Corrections = Annotated[
    list[Path] | None,
    _option("FILE", "Labels that replace the others in the spans that they cover. May be repeated.", "--corrections"),
]
AddUp = Annotated[
    bool, _option(None, "Label files add up, even where one watched a span and lacks another's events.", "--add-up")
]
Only = Annotated[list[str] | None, _option("NAME", "Use only this subject's or tier's labels.", "--subject", "--tier")]
LabelRate = Annotated[
    float | None, _option("FPS", "The frame rate of labels that count frames.  [default: the video's timestamps]")
]
LabelFormat = Annotated[
    str | None, _option("NAME", "The labels' format, such as table, frames or thumos.  [default: recognised]")
]
LabelColumns = Annotated[
    list[str] | None,
    _option(
        "ROLE=HEADING",
        "A table's column of video, label, start, end, duration, time, status, subject, tier or group; by heading, or "
        "by number from 1. May be repeated.",
        "--label-column",
    ),
]
LabelUnit = Annotated[str | None, _option("UNIT", "A table's times: seconds, ms, minutes, mm.ss or frames.")]
LabelEncoding = Annotated[str | None, _option("NAME", "The labels' text encoding, such as cp1251 or shift_jis.")]
Modifiers = Annotated[bool, _option(None, "Each behaviour and modifier is an action, as move/walk.", "--modifiers")]
AllWatched = Annotated[
    bool, _option(None, "Every labelled video was looked through from start to end.", "--all-watched")
]
Background = Annotated[
    list[str] | None,
    _option("CLASS", "A class that raises no events, like one named background. May be repeated.", "--background"),
]
Groups = Annotated[
    str | None, _option("REGEX", "Its first capture in the file name is the clip's person or source video.")
]
GroupsFrom = Annotated[GroupSource, Option(help="Match --groups against the file name or the whole path.")]
Method = Annotated[
    str | None, _option("NAME", "motion, fusion, hybrid, spectral, spectral-paper or inception.  [default: motion]")
]

# Subjects
Region = Annotated[
    list[str] | None,
    _option(
        "NAME=X,Y,W,H",
        "A part of the picture that is a subject of its own. May end in ,turn=90 or ,flip. May be repeated.",
        "--region",
    ),
]
Regions = Annotated[Path | None, _option("FILE", "A table of regions, for all videos or by video.", "--regions")]
Follow = Annotated[
    str | None,
    _option("[N]", "Follow the N moving subjects of each region; or give their names, as NAME,NAME.", "--follow"),
]
Tracks = Annotated[
    list[Path] | None,
    _option("FILE", "Tracks as MOT text, or of DeepLabCut or SLEAP; or a folder of them. May be repeated.", "--tracks"),
]
Overhead = Annotated[bool, _option(None, "The camera looks down: learn each action at any heading.", "--overhead")]

# Running
CacheFolder = Annotated[
    Path | None, _option("DIR", "Keep the cache here.  [default: the user's cache folder]", "--cache")
]
NoCache = Annotated[bool, _option(None, "Neither read nor write the cache.", "--no-cache")]
Scheduler = Annotated[str | None, _option("ADDRESS", "Work on this Dask scheduler's machines.")]

# Features
Size = Annotated[int | None, _option("PIXELS", "The shorter side of the analysed picture.")]
Crop = Annotated[
    str | None, _option("X,Y,W,H", "Look only at this box, in every video: in pixels, or in shares of the picture.")
]
CompensateCamera = Annotated[
    bool | None,
    _option(None, "Take the camera's own motion out.  [default: on]", "--camera-compensation/--no-camera-compensation"),
]
Features = Annotated[str | None, _option("KIND", "trajectories (scalable), pyramid or stip.  [default: the method's]")]
Descriptors = Annotated[str | None, _option("LIST", "Some of shape,hog,hof,mbhx,mbhy,scene.")]
Voting = Annotated[
    str | None, _option("RULE", "A pixel votes with its magnitude, or with a unit.  [default: magnitude]")
]
Length = Annotated[int | None, _option("FRAMES", "The length of a track.  [default: 15]", "--length", "-L")]
Stride = Annotated[int | None, _option("PIXELS", "The distance between new tracks.  [default: 5]", "--stride", "-W")]
Patch = Annotated[int | None, _option("PIXELS", "The side of the smallest patch.  [default: 32]", "--patch", "-N")]
SpaceCells = Annotated[int | None, _option("N", "Cells along a patch's side.  [default: 2]", "--space-cells", "-s")]
TimeCells = Annotated[int | None, _option("N", "Cells along a track.  [default: 3]", "--time-cells", "-t")]
Scales = Annotated[int | None, _option("N", "The most scales.  [default: 6; pyramid 8]", "--scales", "-A")]

# Learning
Words = Annotated[
    int | None,
    _option("N", "The size of each vocabulary.  [default: 64, or 32 with no clips; hybrid 1024; spectral 35]"),
]
Kernel = Annotated[str | None, _option("NAME", "The SVM's kernel, linear or rbf.  [default: the method's]")]
Hcrf = Annotated[bool | None, _option(None, "Read the sequence of windows with an HCRF.  [default: the method's]")]
Neighbours = Annotated[int | None, _option("N", "spectral: the points in each word's set.  [default: 160]")]
Backbone = Annotated[
    str | None, _option("NAME|DIR", "fusion: a pretrained network.  [default: microsoft/xclip-base-patch32]")
]
Width = Annotated[float | None, _option("SHARE", "inception: its channels; 1 is GoogLeNet's.  [default: 0.25]")]
Epochs = Annotated[
    int | None, _option("N", "inception: the passes over the examples.  [default: 30, or more if they are few]")
]
