"""Everything that is measured for the baseline and for `analyze`, capture by capture."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.arrays import Float32
from edge.capture import Capture, Wiring
from edge.features.envelope import Envelopes, envelopes
from edge.features.levels import OverallLevels, overall_levels
from edge.features.rotation import Rotation
from edge.features.shafts import LEAST_TURNS, ShaftReading, Shafts
from edge.features.spectra import mean_power_spectrum
from edge.features.transform import transform

SHORTEST_CAPTURE_S = 0.25
_FEWEST_FRAMES = 256


@dataclass(frozen=True, eq=False)
class Broadband:
    """What needs neither geometry nor speed."""

    levels: OverallLevels
    power_g2: Float32
    """A coarse spectrum per channel, from 0 to half the rate."""
    envelopes: Envelopes


@dataclass(frozen=True, eq=False)
class Readings:
    wiring: Wiring
    usable: tuple[bool, ...]
    broadband: Broadband | None
    """None for a capture too short to measure, or with no usable channel."""
    shafts: tuple[ShaftReading, ...] = ()
    """The shafts that completed their turns with this capture."""


class Indicators:
    def __init__(self, wiring: Wiring, wanted_turns: float = LEAST_TURNS) -> None:
        # Once it has freed a block this large, glibc keeps twice as much at hand. Otherwise it gives the
        # transforms' memory back after each capture, and faulting it in again costs a sixth of the time.
        np.empty(2**23, np.uint8)
        self._shafts = Shafts(wiring.machine, wanted_turns)
        # Bands of about 128 Hz hold the estimate's own scatter near 0.3 dB at any rate.
        self._segment = 2 ** min(max(round(math.log2(wiring.rate_hz / 128)), 6), 9)

    def update(self, capture: Capture, rotation: Rotation | None, usable: Sequence[bool]) -> Readings:
        good = tuple(map(bool, np.logical_and(usable, transform(capture).finite)))
        if not any(good) or capture.duration_s < SHORTEST_CAPTURE_S or capture.frames < _FEWEST_FRAMES:
            return Readings(capture.wiring, good, None)
        envelope = envelopes(transform(capture), capture.rate_hz)
        power_g2 = np.zeros((len(good), self._segment // 2 + 1), np.float32)
        for row in np.flatnonzero(good):
            power_g2[row] = mean_power_spectrum(capture.samples_g[row], self._segment)
        broadband = Broadband(overall_levels(capture), power_g2, envelope)
        shafts = self._shafts.update(capture, rotation, envelope, good)
        return Readings(capture.wiring, good, broadband, tuple(shafts))

    def finish(self) -> list[ShaftReading]:
        """At the end of a recording: the shafts that made enough turns, though fewer than were wanted."""
        return self._shafts.finish()
