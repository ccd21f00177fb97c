"""What a user can decide about features and training. Whatever is left open, the method and the videos decide."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, TypedDict, get_args

from kinetrace.embedding.analysis import Analysis
from kinetrace.encoding.encoder import Choices
from kinetrace.encoding.spectral import MAX_NEIGHBOURS
from kinetrace.errors import UsageError, check_choice
from kinetrace.features.extractors import EXTRACTORS, AnyExtractor
from kinetrace.features.networks import WIDTHS
from kinetrace.features.track_settings import Voting
from kinetrace.heads.svm import Kernel
from kinetrace.methods import METHODS, Method
from kinetrace.runtime.devices import checked_device
from kinetrace.video.view import DEFAULT_FRAME_RATE, DEFAULT_SIZE, FOLLOWED_SIZE, Crop, View

RANGES = {"words": (2, 8192), "neighbours": (1, MAX_NEIGHBOURS), "epochs": (1, 10_000), "width": WIDTHS}


class FeatureSettings(TypedDict, total=False):
    """The keyword arguments that shape the features. None leaves one open."""

    features: str | None
    """"trajectories" (the scalable ones), "pyramid" or "stip" (Harris3D points)."""
    size: int | None
    """The shorter side of the analysed picture. In training it follows the size of the subject."""
    crop: Crop | None
    """(left, top, width, height), in pixels or as shares of the picture."""
    compensate_camera: bool | None
    overhead: bool | None
    """The camera looks down, so an action is the same at any heading."""
    descriptors: Sequence[str] | None
    """Some of "shape", "hog", "hof", "mbhx", "mbhy" and "scene" (scalable features only)."""
    voting: Voting | None
    length: int | None
    """The frames in a track."""
    stride: int | None
    patch: int | None
    space_cells: int | None
    time_cells: int | None
    scales: int | None


class LearningSettings(TypedDict, total=False):
    """The keyword arguments that shape the encoding and the heads."""

    words: int | None
    """The words, or Gaussians, in each descriptor's vocabulary."""
    kernel: Kernel | None
    hcrf: bool | None
    """Whether an HCRF reads the sequence of windows."""
    neighbours: int | None
    """For the spectral methods, the points in each word's set."""
    backbone: str | os.PathLike[str] | None
    """For fusion, a pretrained network's name on Hugging Face, or its folder."""
    width: float | None
    """For inception, the channels as a share of GoogLeNet's."""
    epochs: int | None


class Settings(FeatureSettings, LearningSettings, total=False):
    """All the settings of a training."""


@dataclass(frozen=True)
class Options:
    """Without `live`, training leaves out the head for live streams, which changes no timeline."""

    method: str = "motion"
    seed: int = 0
    settings: Settings = field(default_factory=Settings)
    device: str = "auto"
    live: bool = True

    def __post_init__(self) -> None:
        check_choice("method", self.method, METHODS)
        for name in self.settings:
            check_choice("setting", name, Settings.__annotations__)
        check_choice(f"kind of features for {self.method}, called", self.features, self.recipe.features)
        check_choice("kernel", self.recipe.kernel, get_args(Kernel))
        checked_device(self.device)
        if not 0 <= self.seed < 2**32:
            raise UsageError(f"The seed must be from 0 to {2**32 - 1}, not {self.seed}.")
        if self.own_view and ("size" in self.given or self.given.get("compensate_camera")):
            raise UsageError(
                "The pyramid runs at the video's own size, with no camera compensation. Leave those options out."
            )
        if self.given.get("overhead") and self.recipe.network is not None:
            raise UsageError(
                f"The network of {self.method} knows which way is up. With overhead, use the method motion."
            )
        usable = {
            "features",
            "size",
            "crop",
            *self.recipe.settings,
            *(each.name for each in fields(EXTRACTORS[self.features])),
        }
        for name, value in self.given.items():
            if name not in usable and value is not False:
                raise UsageError(f"'{name}' has no meaning for {self.method} on {self.features}. Leave it out.")
            if name in RANGES and not RANGES[name][0] <= value <= RANGES[name][1]:
                raise UsageError("The {} must be from {} to {}, not {}.".format(name, *RANGES[name], value))
        self.analysis()

    def check_reuse_of(self, method: str) -> None:
        """Refuse what could not apply to the embedder of an earlier model of this `method`."""
        if self.method != method:
            raise UsageError(f"The earlier model's method is {method}, and stays. Leave the method out.")
        if self.recipe.learns_features_from_labels:
            raise UsageError(f"The features of {method} are learned from the labels, so it must be trained afresh.")
        for name in self.given.keys() - {"kernel", "hcrf"}:
            raise UsageError(f"'{name}' is fixed by the earlier model. Leave it out, or train afresh.")

    @property
    def given(self) -> dict[str, Any]:
        return {name: value for name, value in self.settings.items() if value is not None}

    @property
    def recipe(self) -> Method:
        method = METHODS[self.method]
        changes = {name: self.given[name] for name in ("kernel", "hcrf") if name in self.given}
        return replace(method, windowed=method.windowed or changes.get("hcrf", False), **changes)

    @property
    def features(self) -> str:
        return self.settings.get("features") or self.recipe.features[0]

    @property
    def choices(self) -> Choices:
        return Choices(self.seed, self.settings.get("words"), self.settings.get("neighbours"))

    @property
    def own_view(self) -> bool:
        return self.features == "pyramid"

    def extractor(self, **measured: Any) -> AnyExtractor:
        kind = EXTRACTORS[self.features]
        values: dict[str, Any] = {"descriptors": self.recipe.descriptors} | measured | self.given
        if values["descriptors"] is not None:
            names = values["descriptors"]
            values["descriptors"] = tuple(
                name.strip().lower() for name in (names.split(",") if isinstance(names, str) else names)
            )
        return kind(**{each.name: values[each.name] for each in fields(kind) if values.get(each.name) is not None})

    def analysis(
        self, size: int = DEFAULT_SIZE, rate: float = DEFAULT_FRAME_RATE, crop: Crop | None = None, **measured: Any
    ) -> Analysis:
        """The arguments are what was measured of the videos. The user's settings come first, except for the crop."""
        crop = crop or (tuple(self.given["crop"]) if "crop" in self.given else None)
        return Analysis(
            View(None if self.own_view else self.given.get("size", size), rate, crop),
            self.extractor(**measured),
            device=self.device,
        )

    def for_export(self, followed: bool = False) -> Analysis:
        """Interest points are compared with those of Laptev's program, so they are of the video's own pixels."""
        analysis = self.analysis(FOLLOWED_SIZE, compensate_camera=False) if followed else self.analysis()
        own = self.features == "stip" and "size" not in self.given
        return replace(analysis, view=replace(analysis.view, size=None)) if own else analysis
