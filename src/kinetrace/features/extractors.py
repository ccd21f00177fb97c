"""The kinds of features that there are."""

from kinetrace.features.pyramid import Pyramid
from kinetrace.features.stacks import Stacks
from kinetrace.features.stip import InterestPoints
from kinetrace.features.trajectories import Trajectories

AnyExtractor = Trajectories | Pyramid | InterestPoints | Stacks
EXTRACTORS: dict[str, type[AnyExtractor]] = {
    kind.name: kind for kind in (Trajectories, Pyramid, InterestPoints, Stacks)
}
