"""The recipes: which features, which network, which encoding, which classifier."""

from collections.abc import Callable
from dataclasses import dataclass

from kinetrace.classifiers.blend import Blend
from kinetrace.classifiers.svm import Kernel
from kinetrace.encoding.bag import BagEncoder
from kinetrace.encoding.embeddings import FusedEncoder, MeanEncoder
from kinetrace.encoding.encoder import Encoder
from kinetrace.encoding.fisher import FisherEncoder
from kinetrace.encoding.spectral import LaplacianEncoder, OffsetEncoder
from kinetrace.features.networks import Backbone, Inception
from kinetrace.features.pyramid import Pyramid
from kinetrace.features.stacks import Stacks
from kinetrace.features.stip import InterestPoints
from kinetrace.features.track_settings import TRACK_DESCRIPTORS
from kinetrace.features.trajectories import Trajectories
from kinetrace.recognizer.widths import cross_validated

Features = Trajectories | Pyramid | InterestPoints | Stacks
FEATURES: dict[str, type[Features]] = {kind.name: kind for kind in (Trajectories, Pyramid, InterestPoints, Stacks)}
LOCAL_FEATURES = ("trajectories", "pyramid", "stip")


@dataclass(frozen=True)
class Method:
    """A `windowed` method labels a clip from its windows: with an `hcrf`, or else by their mean.

    It works on any of its `features`, the first by default; `descriptors` of None are all that they have.
    `settings` are those that it takes beside the view's and the features' own. `most_clips` limits its training set.
    `tuning` refines a learned encoder on the labelled clips. A method whose features were fitted to the labels has
    seen every window, so none shows how low an unseen one scores, and it never `rejects_unfamiliar` ones.
    """

    encoder: type[Encoder]
    kernel: Kernel
    features: tuple[str, ...] = LOCAL_FEATURES
    settings: tuple[str, ...] = ("words", "kernel", "hcrf")
    network: type[Backbone | Inception] | None = None
    windowed: bool = False
    hcrf: bool = False
    descriptors: tuple[str, ...] | None = None
    detects: bool = True
    most_clips: int | None = None
    tuning: Callable[..., Encoder] | None = None
    rejects_unfamiliar: bool = True

    def kernel_for(self, encoder: Encoder) -> Kernel | Blend:
        return Blend(encoder.motion.length) if isinstance(encoder, FusedEncoder) else self.kernel


METHODS = {
    "motion": Method(FisherEncoder, "linear"),
    "hybrid": Method(BagEncoder, "rbf", windowed=True, hcrf=True, descriptors=TRACK_DESCRIPTORS),
    "spectral": Method(OffsetEncoder, "linear", ("stip",), ("words", "neighbours", "kernel", "hcrf")),
    "spectral-paper": Method(
        LaplacianEncoder,
        "rbf",
        ("stip",),
        ("words", "neighbours"),
        detects=False,
        most_clips=2500,
        tuning=cross_validated,
    ),
    "inception": Method(
        MeanEncoder, "linear", ("stacks",), ("width", "epochs", "kernel", "hcrf"), Inception, rejects_unfamiliar=False
    ),
    "fusion": Method(FusedEncoder, "linear", settings=("words", "backbone", "hcrf"), network=Backbone),
}
