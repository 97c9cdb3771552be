"""Finds a driver that hands over one buffer again and again, as when its DMA has stalled.

Such samples come on time and look like the gearbox on its last good day, so no other check sees them.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge.arrays import Float32

_PROBE = 64
_LEAST_VALUES = 12
"""With fewer, as from a quiet or dead input, a probe may recur by chance."""
_MOST_RANK_OF_TONES = 4
"""A digital generator's tone repeats too. Each tone has a rank of two, and vibration has many."""


def repeats(samples_g: Float32) -> bool:
    """Whether every channel with a signal ends in samples that the capture has had before, bit for bit."""
    lively = (row for row in samples_g if len(set(row[-_PROBE:].tolist())) >= _LEAST_VALUES)
    first = next(lively, None)
    return first is not None and _recurs(first) and all(map(_recurs, lively))


def _recurs(row: Float32) -> bool:
    probe = row[-_PROBE:]
    starts = np.flatnonzero(row[:-_PROBE] == probe[0])
    for step in range(1, _PROBE):
        if not len(starts := starts[row[starts + step] == probe[step]]):
            return False
    windows = sliding_window_view(probe, _PROBE // 4).astype(np.float64)
    strengths = np.linalg.svd(windows - windows.mean(axis=1, keepdims=True), compute_uv=False)
    return bool(strengths[_MOST_RANK_OF_TONES] > 1e-3 * strengths[0])
