"""Which subjects of a video a model looks at, and through boxes of what size."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kinetrace.video.subjects import DEFAULT_BOX_LENGTHS, Subject

USUAL_SUBJECT_SHARE = 0.5
# In body lengths. A box must be tight where it could take in another subject.
MAX_BOX_LENGTHS, MAX_SHARED_BOX_LENGTHS = 6.0, 2.2
# A box of this share of its region shows little that the region does not.
WHOLE_REGION_SHARE = 0.75


@dataclass(frozen=True)
class Boxes:
    """A model has actions of `individuals`, of `groups`, or of both.

    One that was not trained on `followed` subjects gets boxes in which they have the `subject_share` that they had in
    its pictures. If that box is about as large as the region, it gets the region.
    """

    individuals: bool
    groups: bool
    followed: bool
    subject_share: float | None

    def chosen(self, subjects: Sequence[Subject]) -> list[Subject]:
        """A lone subject stands for its group too."""
        sized = self.sized(subjects)
        return [each for each in sized if (self.groups if each.is_group else self.individuals)] or sized

    def sized(self, subjects: Sequence[Subject]) -> list[Subject]:
        if self.followed:
            return list(subjects)
        members = Counter(each.region for each in subjects if not each.is_group)
        return [self._as_trained(each, shared=members[each.region] > 1) for each in subjects]

    def _as_trained(self, subject: Subject, shared: bool) -> Subject:
        if subject.is_group:
            regions = dict.fromkeys(Subject(None, each.video_size, each.region) for each in subject.members)
            return replace(subject, members=tuple(regions), fixed=True)
        if (track := subject.track) is None or subject.fixed:
            return replace(subject, fixed=True)
        most = MAX_SHARED_BOX_LENGTHS if shared else MAX_BOX_LENGTHS
        lengths = float(np.clip(1 / (self.subject_share or USUAL_SUBJECT_SHARE), DEFAULT_BOX_LENGTHS, most))
        side = lengths * np.median(track.lengths[track.present]) if track.present.any() else 0
        whole = not shared and side >= WHOLE_REGION_SHARE * min(subject.region.shown_size)
        return replace(subject, box_lengths=lengths, fixed=bool(whole))
