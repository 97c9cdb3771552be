"""What makes lines in an envelope spectrum, and whether one near a defect order could be something else."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from edge.arrays import Float32
from edge.features.envelope import EnvelopeSpectrum
from edge.machine import Bearing, Machine

SLIP = 0.02
"""Rolling elements slip, and the load changes their contact angle."""
NOMINAL_SPEED_ERROR = 0.025
CLEAR_PROMINENCE = 3.0
"""Noise reaches this at one point in 500."""

INNER_RACE = "inner-race"

_GRID_ERROR = 0.001
_JOIN_HARMONICS = 30
_MAINS_HZ = (50, 60)


@dataclass(frozen=True)
class Defect:
    fault: str
    order: float
    """How often it strikes in a turn of the bearing's shaft."""


@lru_cache(maxsize=256)
def defects(bearing: Bearing) -> list[Defect]:
    orders = bearing.defect_orders()
    strikes = {
        INNER_RACE: orders.inner,
        "outer-race": orders.outer,
        "ball": orders.ball and 2 * orders.ball,  # once on each race per spin
        "cage": orders.cage,
    }
    return [Defect(fault, order) for fault, order in strikes.items() if order]


@dataclass(frozen=True)
class Source:
    """Makes lines at the multiples of `order`."""

    name: str
    order: float


@dataclass(frozen=True)
class Sources:
    """In orders of one shaft."""

    meshes: list[Source]
    shafts: list[Source]
    other_bearings: list[Source]
    inner_races: list[Source]
    cages: list[Source]
    """These two are of the shaft's own bearings."""
    train_turns: int
    """After so many turns every gear is back where it was."""


def line_sources(machine: Machine, shaft: str) -> Sources:
    every = machine.shaft_ratios()
    ratios = {name: every[name] / every[shaft] for name in sorted(every, key=lambda name: -every[name])}
    lines = [
        (bearing.shaft, defect.fault, Source(f"the {defect.fault} line of {bearing.name}", order))
        for bearing in machine.bearings
        for defect in defects(bearing)
        if (order := defect.order * ratios[bearing.shaft])
    ]
    return Sources(
        [
            Source(f"the {m.driver.shaft}/{m.driven.shaft} mesh", m.driver.teeth * ratios[m.driver.shaft])
            for m in machine.meshes
        ],
        [Source(f"the {name} shaft", ratio) for name, ratio in ratios.items()],
        [source for on, fault, source in lines if on != shaft and fault.endswith("race")],
        [source for on, fault, source in lines if on == shaft and fault == INNER_RACE],
        [source for on, fault, source in lines if on == shaft and fault == "cage"],
        math.lcm(*(Fraction(ratio).limit_denominator().denominator for ratio in ratios.values())),
    )


class Rivals:
    def __init__(self, sources: Sources, spectrum: EnvelopeSpectrum, speed_hz: float, measured: bool) -> None:
        self.speed_error = 0.0 if measured else NOMINAL_SPEED_ERROR
        self._sources = sources
        self._order_step = spectrum.order_step
        self._resolution = 1 / spectrum.turns
        self._speed_hz = speed_hz
        self._captures = spectrum.captures

    def of(self, defect: Defect, order: float, prominence: Float32) -> str:
        """What else the line at `order` may be, or nothing. `prominence` is the spectrum that holds it."""
        return (
            self._mesh_or_shaft(order, prominence)
            or self._gear_train(order)
            or self._mains(order)
            or self._joins(order, prominence)
            or self._other_bearing(order, prominence)
            or self._cage(order, prominence)
            or (self._sideband(order, prominence) if defect.fault != INNER_RACE else "")
        )

    def _mesh_or_shaft(self, order: float, prominence: Float32) -> str:
        for source in (*self._sources.meshes, *self._sources.shafts):
            if multiple := _multiple(order, source.order, self._resolution + self.speed_error * order):
                # Multiples of a slow shaft, or of a speed that is only roughly known, lie near every order.
                # They are a rival only where the multiples on both sides of the line show as well.
                rare = multiple == 1 or source in self._sources.meshes
                rare |= source.order >= 1 and not self.speed_error
                if rare or self._is_in_comb(order, multiple, prominence):
                    return f"harmonic {multiple} of {source.name}"
        return ""

    def _gear_train(self, order: float) -> str:
        """Where tooth counts share factors, the same teeth soon meet again, and that makes lines too."""
        turns = self._sources.train_turns
        resolved = not self.speed_error and turns * self._resolution <= 1 / 6
        if turns > 1 and resolved and _multiple(order, 1 / turns, self._resolution / 3):
            return f"a harmonic of the gear train, which repeats every {turns} turns"
        return ""

    def _mains(self, order: float) -> str:
        """Motors, generators and their converters pulse at the grid's frequency and its even multiples."""
        doubt = self._resolution / 2 + _GRID_ERROR * order
        for mains_hz in _MAINS_HZ:
            multiple = _multiple(order, mains_hz / self._speed_hz, doubt)
            if multiple == 1 or (multiple and multiple % 2 == 0):
                return f"harmonic {multiple} of {mains_hz} Hz mains"
        return ""

    def _joins(self, order: float, prominence: Float32) -> str:
        """Captures are filtered one by one, and a strong tone leaves a trace where they meet."""
        multiple = _multiple(order, self._captures * self._resolution, self._resolution)
        if (
            self._captures > 2
            and 0 < multiple <= _JOIN_HARMONICS
            and self._is_in_comb(order, multiple, prominence)
        ):
            return f"harmonic {multiple} of the rate of captures"
        return ""

    def _other_bearing(self, order: float, prominence: Float32) -> str:
        for source in self._sources.other_bearings:
            multiple = _multiple(order, source.order, (SLIP + self.speed_error) * order)
            if multiple > 1 and self._is_in_comb(order, multiple, prominence):
                return f"harmonic {multiple} of {source.name}"
        return ""

    def _cage(self, order: float, prominence: Float32) -> str:
        """A true defect line stands out of the cage's harmonics, even where the cage modulates it."""
        for source in self._sources.cages:
            multiple = _multiple(order, source.order, (SLIP + self.speed_error) * order)
            if multiple > 1:
                numbers = np.array([1, 2, multiple - 1, multiple + 1, multiple])
                *others, own = self._at(prominence, numbers * order / multiple)
                if min(others) >= max(own / 2, CLEAR_PROMINENCE):
                    return f"harmonic {multiple} of {source.name}"
        return ""

    def _sideband(self, order: float, prominence: Float32) -> str:
        """An inner race turns through the load, which puts lines a whole order or two from its own."""
        for source in self._sources.inner_races:
            shift = round(source.order - order)
            if 0 < abs(shift) <= 2 and abs(order + shift - source.order) <= SLIP * source.order:
                own, inner = self._at(prominence, np.outer((order, order + shift), (1, 2))).prod(axis=1)
                if inner >= max(own / 3, CLEAR_PROMINENCE**2):
                    return f"a sideband of {source.name}"
        return ""

    def _is_in_comb(self, order: float, multiple: int, prominence: Float32) -> bool:
        neighbours = np.array([n for n in range(max(multiple - 3, 1), multiple + 4) if n % multiple])
        if not len(neighbours):
            return True
        return bool(np.median(self._at(prominence, neighbours * order / multiple)) >= CLEAR_PROMINENCE)

    def _at(self, prominence: Float32, orders: ArrayLike) -> Float32:
        return prominence.take(np.rint(np.divide(orders, self._order_step)).astype(np.intp), mode="clip")


def _multiple(order: float, fundamental: float, doubt: float) -> int:
    """Which multiple of `fundamental` the order is, or 0."""
    multiple = round(order / fundamental)
    return multiple if abs(order - multiple * fundamental) <= doubt else 0
