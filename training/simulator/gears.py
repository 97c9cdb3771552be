"""The force in one gear mesh: transmission error, sliding friction and damaged teeth."""

import numpy as np
from numpy.typing import NDArray

from edge.arrays import Float32, Float64
from edge.machine import Gear, Mesh
from training.simulator.drive import Motion
from training.simulator.gearbox import RATED_HZ, SHAFT_RATIOS
from training.simulator.housing import PULSE_FRAMES
from training.simulator.impacts import Contact, passings

# Forces are at rated speed and load, in g per unit of the housing's accelerance.
_HARMONICS = np.array([0.5, 0.16, 0.07, 0.03, 0.015, 0.008])
_FRICTION = 0.04
_FRICTION_BAND_HZ = 12_800
_CRACK_IMPACT, _CRACK_CONTACT_S = 1.3, 200e-6
_PIT_IMPACT, _PIT_CONTACT_S = 0.7, 120e-6
_PIT_DEPTHS = np.array([0.5, 0.9, 0.7, 1.0, 0.6])
"""Pits spread over neighbouring teeth."""
_CRACKED_TOOTH, _FIRST_PITTED_TOOTH = 4, 10
_CONTACT_RATIO = 2.0

# A modulation is a table over one turn: relative amplitude as its real part, radians of mesh phase as its
# imaginary part. A cracked tooth bends further, so it lags; a pitted one has lost its profile.
_TABLE_POINTS = 8192
_CRACK_MODULATION, _PIT_MODULATION, _PIT_FRICTION = 1.0 - 0.7j, 0.35 - 0.15j, 2.0


class Stage:
    def __init__(
        self, mesh: Mesh, rate_hz: float, assembly: np.random.Generator, chance: np.random.Generator
    ) -> None:
        self._gears = (mesh.driver, mesh.driven)
        self._rate_hz = rate_hz
        self._friction_chance, self._crack_chance, self._pit_chance = chance.spawn(3)
        # Tooth errors are cut into the gear. Runout and the contact pattern change with each assembly.
        cutting = np.random.default_rng(mesh.driver.teeth)
        self._errors = [_tooth_errors(gear, cutting) + _runout(assembly) for gear in self._gears]
        self._harmonics = _HARMONICS * assembly.lognormal(0, 0.12, len(_HARMONICS))
        self._phases = cutting.uniform(0, 2 * np.pi, len(_HARMONICS))
        self._cracks = [_engagement(gear, _CRACKED_TOOTH) for gear in self._gears]
        self._pit_depths = np.zeros(mesh.driver.teeth)
        self._pit_depths[_FIRST_PITTED_TOOTH : _FIRST_PITTED_TOOTH + len(_PIT_DEPTHS)] = _PIT_DEPTHS
        self._pits = _over_teeth(mesh.driver, self._pit_depths).astype(np.float32)
        self._crack_contact = Contact(_CRACK_CONTACT_S, rate_hz)
        self._pit_contact = Contact(_PIT_CONTACT_S, rate_hz)

    def excite(
        self, force: Float32, motion: Motion, load: float, cracks: tuple[float, float], pitting: float
    ) -> None:
        """Add to `force`. `cracks` are severities on the driver and the driven; pits are on the driver."""
        frames = len(motion.pace)
        places = [(motion.angles[gear.shaft] * _TABLE_POINTS).astype(np.intp) for gear in self._gears]
        modulation = np.ones(frames, np.complex64)
        for place, errors, crack, severity in zip(places, self._errors, self._cracks, cracks, strict=True):
            modulation += errors.take(place, mode="wrap")
            if severity:
                modulation += crack.take(place, mode="wrap") * (severity * _CRACK_MODULATION)
        friction = self._friction_chance.standard_normal(frames, np.float32)
        friction *= _FRICTION * (self._rate_hz / 2 / _FRICTION_BAND_HZ) ** 0.5
        if pitting:
            pits = self._pits.take(places[0], mode="wrap") * pitting
            modulation += pits * _PIT_MODULATION
            friction *= 1 + _PIT_FRICTION * pits
        # Unloaded teeth still carry the drag of seals and oil.
        pressure = 0.35 + 0.65 * load
        steady = (self._whine(motion, modulation) + friction) * motion.pace * pressure
        force[PULSE_FRAMES // 2 :][:frames] += steady
        for gear, severity in zip(self._gears, cracks, strict=True):
            if severity:
                self._strike_crack(force, motion, gear, severity * pressure)
        if pitting:
            self._strike_pits(force, motion, pitting * pressure)

    def _whine(self, motion: Motion, modulation: NDArray[np.complex64]) -> Float32:
        driver = self._gears[0]
        phase = motion.angles[driver.shaft] * (2 * np.pi * driver.teeth) + modulation.imag
        mesh_hz = float(motion.pace.max()) * RATED_HZ * SHAFT_RATIOS[driver.shaft] * driver.teeth
        whine = np.zeros_like(phase)
        for harmonic, (amplitude, offset) in enumerate(zip(self._harmonics, self._phases, strict=True), 1):
            if harmonic * mesh_hz < self._rate_hz / 2:
                whine += float(amplitude) * np.cos(harmonic * phase + float(offset))
        whine *= modulation.real
        return whine

    def _strike_crack(self, force: Float32, motion: Motion, gear: Gear, strength: float) -> None:
        _, at_frames = passings(motion.turns, SHAFT_RATIOS[gear.shaft], _CRACKED_TOOTH / gear.teeth)
        scatter = self._crack_chance.lognormal(0, 0.1, len(at_frames))
        strengths = _CRACK_IMPACT * strength * scatter * motion.pace_at(at_frames)
        self._crack_contact.strike(force, at_frames, strengths)

    def _strike_pits(self, force: Float32, motion: Motion, strength: float) -> None:
        driver = self._gears[0]
        teeth, at_frames = passings(motion.turns, SHAFT_RATIOS[driver.shaft] * driver.teeth, 0.0)
        depths = self._pit_depths[teeth % driver.teeth]
        at_frames, depths = at_frames[depths > 0], depths[depths > 0]
        scatter = self._pit_chance.lognormal(0, 0.25, len(depths))
        strengths = _PIT_IMPACT * strength * depths * scatter * motion.pace_at(at_frames)
        self._pit_contact.strike(force, at_frames, strengths)


def _engagement(gear: Gear, tooth: int) -> Float32:
    """How much of the load one tooth carries, over a turn."""
    pitches = ((np.arange(_TABLE_POINTS) / _TABLE_POINTS - tooth / gear.teeth + 0.5) % 1 - 0.5) * gear.teeth
    share: Float64 = np.cos(np.pi * np.clip(pitches / _CONTACT_RATIO, -0.5, 0.5)) ** 2
    return share.astype(np.float32)


def _over_teeth(gear: Gear, values: Float64) -> Float64:
    """A value per tooth as a table over a turn, each tooth handing over smoothly to the next."""
    pitches = np.arange(_TABLE_POINTS) * gear.teeth / _TABLE_POINTS
    tooth = pitches.astype(np.intp)
    handed_over = np.sin(np.pi / 2 * (pitches - tooth)) ** 2
    table: Float64 = values[tooth] * (1 - handed_over) + np.roll(values, -1)[tooth] * handed_over
    return table


def _tooth_errors(gear: Gear, cutting: np.random.Generator) -> NDArray[np.complex64]:
    amplitude, phase = (_over_teeth(gear, cutting.normal(0, 0.025, gear.teeth)) for _ in range(2))
    return (amplitude + 1j * phase).astype(np.complex64)


def _runout(assembly: np.random.Generator) -> NDArray[np.complex64]:
    angle = 2 * np.pi * (np.arange(_TABLE_POINTS) / _TABLE_POINTS + assembly.uniform())
    return np.asarray(assembly.uniform(0.05, 0.1) * np.exp(1j * angle), np.complex64)
