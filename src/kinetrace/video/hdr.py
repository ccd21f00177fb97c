"""Brings high dynamic range to the grey scale of ordinary video."""

from functools import cache

import numpy as np

from kinetrace.runtime.arrays import Bytes

# FFmpeg's numbers for the transfer curves of ITU-R BT.2100.
PQ, HLG = 16, 18
WHITE_NITS, HLG_PEAK_NITS, DISPLAY_GAMMA = 203, 1000, 2.4
KNEE = 0.6  # of white; brighter light is compressed and never clipped, so that highlights keep their texture


@cache
def ordinary_levels(transfer: int) -> Bytes | None:
    """A table from full-range levels under a transfer curve, or None if they are ordinary already."""
    signal = np.linspace(0, 1, 256)
    if transfer == PQ:
        root = signal ** (1 / 78.84375)
        nits = 10_000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
    elif transfer == HLG:
        scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
        nits = HLG_PEAK_NITS * scene**1.2
    else:
        return None
    light = nits / WHITE_NITS
    excess = np.maximum(light - KNEE, 0)
    light = np.minimum(light, KNEE) + excess / (1 + excess / (1 - KNEE))
    return np.asarray(np.rint(255 * light ** (1 / DISPLAY_GAMMA)), np.uint8)
