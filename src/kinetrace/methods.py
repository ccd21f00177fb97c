"""The recipes: which features, which network, which encoding, which classifier."""

from dataclasses import dataclass

from kinetrace.embedding.embedder import AnyEncoder
from kinetrace.encoding.bag import BagEncoder
from kinetrace.encoding.embeddings import FusedEncoder, MeanEncoder
from kinetrace.encoding.encoder import Encoder
from kinetrace.encoding.fisher import FisherEncoder
from kinetrace.encoding.spectral import LaplacianEncoder, OffsetEncoder
from kinetrace.features.networks import Backbone, Inception
from kinetrace.features.track_settings import TRACK_DESCRIPTORS
from kinetrace.heads.blend import Blend
from kinetrace.heads.svm import Kernel

LOCAL_FEATURES = ("trajectories", "pyramid", "stip")
FISHER_ROWS, FISHER_STEP_WORDS = 128, 32


@dataclass(frozen=True)
class Method:
    """A `windowed` method labels a clip from its windows: with an `hcrf`, or else by their mean.

    It works on any of its `features`, the first by default; `descriptors` of None are all that they have.
    `settings` are those that it takes beside the view's and the features' own. `max_clips` limits its training set.
    One that `tunes_widths` cross-validates those of its graphs.

    On timelines, `margin` steps to each side are encoded with a step, where one alone has too few descriptors, and
    `max_rows` of a step's descriptors are enough where it has more. With no whole clips to encode, `step_words` make
    a large enough vocabulary. An RBF `kernel` or an `hcrf` selects the first paper's SVM of windows in place of the
    temporal head.
    """

    encoder: type[AnyEncoder]
    kernel: Kernel
    features: tuple[str, ...] = LOCAL_FEATURES
    settings: tuple[str, ...] = ("words", "kernel", "hcrf")
    network: type[Backbone | Inception] | None = None
    windowed: bool = False
    hcrf: bool = False
    descriptors: tuple[str, ...] | None = None
    detects: bool = True
    max_clips: int | None = None
    tunes_widths: bool = False
    margin: int = 0
    max_rows: int | None = None
    step_words: int | None = None

    @property
    def learns_features_from_labels(self) -> bool:
        return self.network is Inception

    def kernel_for(self, encoder: Encoder) -> Kernel | Blend:
        return Blend(encoder.motion.length) if isinstance(encoder, FusedEncoder) else self.kernel


METHODS = {
    "motion": Method(FisherEncoder, "linear", max_rows=FISHER_ROWS, step_words=FISHER_STEP_WORDS),
    "hybrid": Method(BagEncoder, "rbf", windowed=True, hcrf=True, descriptors=TRACK_DESCRIPTORS, margin=1),
    "spectral": Method(OffsetEncoder, "linear", ("stip",), ("words", "neighbours", "kernel", "hcrf"), margin=1),
    "spectral-paper": Method(
        LaplacianEncoder,
        "rbf",
        ("stip",),
        ("words", "neighbours"),
        detects=False,
        max_clips=2500,
        tunes_widths=True,
    ),
    "inception": Method(MeanEncoder, "linear", ("stacks",), ("width", "epochs", "kernel", "hcrf"), Inception),
    "fusion": Method(
        FusedEncoder,
        "linear",
        settings=("words", "backbone", "hcrf"),
        network=Backbone,
        max_rows=FISHER_ROWS,
        step_words=FISHER_STEP_WORDS,
    ),
}
