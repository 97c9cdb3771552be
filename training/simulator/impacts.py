"""Short contact forces, placed between frames."""

import numpy as np

from edge.arrays import Float32, Float64, Indices
from training.simulator.housing import PULSE_FRAMES, anti_alias

_STEPS_PER_FRAME = 32


class Contact:
    """A bell-shaped force that lasts `duration_s`, as far as the ADC can see it. Its area is `duration_s`."""

    def __init__(self, duration_s: float, rate_hz: float) -> None:
        cycles = np.linspace(0, 0.5, PULSE_FRAMES // 2 + 1)
        width = duration_s * rate_hz
        spectrum = width * np.exp(-2 * (np.pi * cycles * width / 4) ** 2) * anti_alias(cycles)
        delays = PULSE_FRAMES / 2 + np.arange(_STEPS_PER_FRAME + 1) / _STEPS_PER_FRAME
        self._pulses = np.fft.irfft(spectrum * np.exp(-2j * np.pi * cycles * delays[:, None]))

    def strike(self, force: Float32, at_frames: Float64, strengths: Float64) -> None:
        whole = at_frames.astype(np.intp)
        pulses = self._pulses[np.rint((at_frames - whole) * _STEPS_PER_FRAME).astype(np.intp)]
        pulses = (pulses * strengths[:, None]).astype(np.float32)
        np.add.at(force, (whole[:, None] + np.arange(PULSE_FRAMES)).ravel(), pulses.ravel())


def passings(turns: Float64, per_turn: float, offset: float) -> tuple[Indices, Float64]:
    """The whole numbers that `turns * per_turn - offset` passes, and the frames at which it does."""
    first, last = np.ceil(turns[[0, -1]] * per_turn - offset).astype(np.intp)
    numbers = np.arange(first, last)
    return numbers, frames_at(turns, (numbers + offset) / per_turn)


def frames_at(turns: Float64, wanted: Float64) -> Float64:
    return np.interp(wanted, turns, np.arange(len(turns), dtype=np.float64))
