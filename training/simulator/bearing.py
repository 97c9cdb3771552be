"""Rolling elements striking a spall on a race of the input bearing."""

import numpy as np

from edge.arrays import Float32, Float64
from training.simulator.drive import Motion
from training.simulator.gearbox import BEARINGS
from training.simulator.housing import BEARING_HORIZONTAL, BEARING_VERTICAL
from training.simulator.impacts import Contact, frames_at

SLIP = 0.004
"""The cage runs this much slower than pure rolling gives."""
_JITTER = 0.01
"""Of each interval between impacts. It adds up, so that high harmonics smear as they do in a real bearing."""
_IMPACT, _CONTACT_S = 1.1, 70e-6
_LOAD_ZONE = 0.6
"""Stribeck's load distribution factor; over a half means preload."""
_BATCH = 256


class Spall:
    def __init__(
        self, inner: bool, rate_hz: float, assembly: np.random.Generator, chance: np.random.Generator
    ) -> None:
        orders = BEARINGS[0].defect_orders()
        assert orders.inner
        assert orders.outer
        lost = SLIP * orders.outer
        self._interval_turns = 1 / (orders.inner + lost if inner else orders.outer - lost)
        self._inner = inner
        # An outer race spalls where it is loaded; one on the inner race goes round with the shaft.
        self._angle = assembly.uniform(0, 1) if inner else assembly.uniform(-0.04, 0.04)
        self._chance = chance
        self._contact = Contact(_CONTACT_S, rate_hz)
        self._coming_turns, self._scatter = np.empty(0), np.empty(0)

    def excite(self, forces: Float32, motion: Motion, load: float, severity: float) -> None:
        if not severity:
            self._coming_turns, self._scatter = np.empty(0), np.empty(0)
            return
        turns, scatter = self._impacts(motion.turns[0], motion.turns[-1])
        at_frames = frames_at(motion.turns, turns)
        angle = 2 * np.pi * (self._angle + turns * self._inner)
        # An element drops into the spall by as much as it was squeezed.
        zone = np.maximum(1 - (1 - np.cos(angle)) / (2 * _LOAD_ZONE), 0)
        strengths = _IMPACT * severity * (0.5 + 0.5 * load) * zone * scatter * motion.pace_at(at_frames)
        self._contact.strike(forces[BEARING_VERTICAL], at_frames, strengths * np.cos(angle))
        self._contact.strike(forces[BEARING_HORIZONTAL], at_frames, strengths * np.sin(angle))

    def _impacts(self, start_turns: float, end_turns: float) -> tuple[Float64, Float64]:
        """Drawn in fixed batches, so that the signal does not depend on how it is cut into reads."""
        while not len(self._coming_turns) or self._coming_turns[-1] < end_turns:
            last = self._coming_turns[-1] if len(self._coming_turns) else start_turns
            intervals = self._interval_turns * self._chance.normal(1, _JITTER, _BATCH)
            self._coming_turns = np.append(self._coming_turns, last + np.cumsum(intervals))
            self._scatter = np.append(self._scatter, self._chance.lognormal(0, 0.15, _BATCH))
        due = [int(np.searchsorted(self._coming_turns, end_turns))]
        turns, self._coming_turns = np.split(self._coming_turns, due)
        scatter, self._scatter = np.split(self._scatter, due)
        return turns, scatter
