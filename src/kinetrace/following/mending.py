"""A person's word on who is who, after two followed subjects have touched."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kinetrace.following.sightings import DOUBT
from kinetrace.runtime.arrays import Doubles


@dataclass(frozen=True)
class Mend:
    """Settles the contact of the subjects `first` and `second` that is under way at `time` seconds of `video`.

    It is then no longer in doubt. With `swap`, the two exchange their names from `time` on.
    """

    video: str | None
    time: float
    first: str
    second: str
    swap: bool = False


def mended(times: Doubles, rows: Doubles, names: Sequence[str | None], mends: Sequence[Mend]) -> Doubles:
    """The sightings (times, subjects, 5) of one region, whose subjects have these `names`. Earlier mends come first."""
    rows = rows.copy()
    for mend in sorted(mends, key=lambda mend: mend.time):
        if mend.first in names and mend.second in names:
            pair = [names.index(mend.first), names.index(mend.second)]
            row = min(int(np.searchsorted(times, mend.time)), len(times) - 1)
            for number in pair:
                doubtful = rows[:, number, DOUBT] > 0
                runs = np.cumsum(~doubtful)
                rows[doubtful & (runs == runs[row]) & doubtful[row], number, DOUBT] = 0
            if mend.swap:
                rows[row:, pair] = rows[row:, pair[::-1]]
    return rows
