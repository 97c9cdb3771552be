"""The housing: forces at the meshes and the input bearing in, acceleration at the sensors out."""

import numpy as np
from numpy.typing import NDArray

from edge.arrays import Float32, Float64
from training.simulator.gearbox import CHANNELS

FIRST_MESH, SECOND_MESH, BEARING_VERTICAL, BEARING_HORIZONTAL = POINTS = range(4)
PULSE_FRAMES = 128
"""How far a force may reach past the end of its piece. Forces come half of that late, to be band-limited."""
_FILTER_FRAMES = 32
DELAY_FRAMES = PULSE_FRAMES // 2 + _FILTER_FRAMES

_MODES_HZ = np.array([780, 1350, 2100, 3050, 4200, 5600, 7300, 9400, 12500, 16800, 22000, 29000])
_DAMPING = 0.04
_RING_S = 0.05
# A row per sensor and a column per point: what is left of a force after the joints on its way.
_TRANSMISSION = np.array([[1, 0.5, 1, 1], [0.5, 1, 0.4, 0.4], [0.8, 0.8, 0.6, 0.6], [0.9, 0.6, 0.5, 0.5]])
_CASTING_SEED = 0


def anti_alias(cycles_per_frame: Float64) -> Float64:
    """The ADC's filter: flat to 0.42 of the rate, and shut from half of it."""
    return np.cos(np.pi / 2 * np.clip((cycles_per_frame - 0.42) / 0.08, 0, 1)) ** 2


class Housing:
    """A sum of damped modes, applied by overlap-add so that ringing carries over between pieces."""

    def __init__(self, rate_hz: float, accelerometers: int, assembly: np.random.Generator) -> None:
        self._responses = _impulse_responses(rate_hz, assembly)[:accelerometers].astype(np.float32)
        self._ringing = np.zeros((accelerometers, self._responses.shape[2] + PULSE_FRAMES), np.float32)
        self._transfers: dict[int, NDArray[np.complex64]] = {}
        spill = self._ringing.shape[1]
        self.longest_piece = (1 << (6 * spill).bit_length()) - spill

    def no_forces(self, frames: int) -> Float32:
        """A row per point, with room after `frames` for the ringing."""
        size = 1 << (frames + self._ringing.shape[1] - 1).bit_length()
        return np.zeros((len(POINTS), size), np.float32)

    def respond(self, forces: Float32, frames: int) -> Float32:
        size, spill = forces.shape[1], self._ringing.shape[1]
        if size not in self._transfers:
            self._transfers[size] = np.fft.rfft(self._responses, size).astype(np.complex64)
        # NumPy keeps to single precision only where it scales the result.
        spectra = np.fft.rfft(forces, norm="ortho")
        mixed = (self._transfers[size] * spectra).sum(axis=1)
        samples_g: Float32 = np.fft.irfft(mixed, norm="ortho").astype(np.float32, copy=False)
        samples_g[:, :spill] += self._ringing
        self._ringing = samples_g[:, frames : frames + spill].copy()
        return samples_g[:, :frames]


def _impulse_responses(rate_hz: float, assembly: np.random.Generator) -> Float64:
    """By sensor, point and frame. The casting fixes the mode shapes; each assembly shifts them a little."""
    casting = np.random.default_rng(_CASTING_SEED)

    def shapes(places: int) -> Float64:
        size = (places, len(_MODES_HZ))
        shape: Float64 = casting.choice((-1, 1), size) * casting.uniform(0.4, 1.0, size)
        return shape * assembly.lognormal(0, 0.07, size)

    at_sensors, at_points = shapes(len(CHANNELS)), shapes(len(POINTS))
    modes_hz = _MODES_HZ * assembly.lognormal(0, 0.012, len(_MODES_HZ))
    damping = _DAMPING * assembly.lognormal(0, 0.12, len(_MODES_HZ))
    coupling = assembly.lognormal(0, 0.06, (len(CHANNELS), 1))

    frames = round(_RING_S * rate_hz) + 2 * _FILTER_FRAMES
    cycles = np.linspace(0, 0.5, 2 * frames + 1)
    ratio = cycles * rate_hz / modes_hz[:, None]
    accelerance = -(ratio**2) / (1 - ratio**2 + 2j * damping[:, None] * ratio)
    accelerance *= anti_alias(cycles) * np.exp(-2j * np.pi * cycles * _FILTER_FRAMES)
    modes = np.fft.irfft(accelerance)[:, :frames]
    responses: Float64 = np.einsum("sp,sm,pm,mt->spt", _TRANSMISSION * coupling, at_sensors, at_points, modes)
    return responses
