"""A bearing's defect lines in envelope spectra, and whether a line could be something else."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from edge.arrays import Float32, Float64
from edge.features.envelope import EnvelopeSpectrum
from edge.machine import Bearing, Machine

HARMONICS = 3
SLIP = 0.02
"""Rolling elements slip, and the load changes their contact angle."""
NOMINAL_SPEED_ERROR = 0.025

_MULTIPLES = np.arange(1, HARMONICS + 1)
_CLEAR_PROMINENCE = 3.0
"""Noise reaches this at one point in 500."""


@dataclass(frozen=True)
class Defect:
    fault: str
    order: float
    """How often it strikes in a turn of the bearing's shaft."""


@lru_cache(maxsize=256)
def defects(bearing: Bearing) -> list[Defect]:
    orders = bearing.defect_orders()
    strikes = {
        "inner-race": orders.inner,
        "outer-race": orders.outer,
        "ball": orders.ball and 2 * orders.ball,  # once on each race per spin
        "cage": orders.cage,
    }
    return [Defect(fault, order) for fault, order in strikes.items() if order]


def top_order(bearing: Bearing) -> float:
    return HARMONICS * (1 + SLIP + NOMINAL_SPEED_ERROR) * max(defect.order for defect in defects(bearing)) + 1


@dataclass(frozen=True)
class Source:
    """Something other than a bearing that makes lines, at multiples of `order`."""

    name: str
    order: float
    is_mesh: bool = False


def line_sources(machine: Machine, shaft: str) -> list[Source]:
    ratios = machine.shaft_ratios()
    shafts = [Source(f"the {name} shaft", ratio / ratios[shaft]) for name, ratio in ratios.items()]
    meshes = [
        Source(
            f"the {mesh.driver.shaft}/{mesh.driven.shaft} mesh",
            mesh.driver.teeth * ratios[mesh.driver.shaft] / ratios[shaft],
            is_mesh=True,
        )
        for mesh in machine.meshes
    ]
    return meshes + sorted(shafts, key=lambda source: -source.order)


@dataclass(frozen=True)
class Line:
    """A defect's line with its harmonics, where they are strongest in one channel and band."""

    order: float
    prominences: tuple[float, ...]
    """Of each harmonic, over the floor around it."""
    depth: float
    """Of the harmonics together, as a share of the mean envelope."""
    rival: str
    """A shaft or mesh harmonic that the line cannot be told from, if there is one."""

    @property
    def prominence(self) -> float:
        return max(float(np.prod(self.prominences) ** (1 / HARMONICS)), 1e-9)

    @property
    def has_own_fundamental(self) -> bool:
        """Without it, the upper harmonics most likely belong to some other family of lines."""
        return self.prominences[0] >= max(_CLEAR_PROMINENCE, max(self.prominences) / 4)


class LineSearch:
    """Looks for defect lines in the envelope spectra of one shaft."""

    def __init__(self, spectrum: EnvelopeSpectrum, sources: list[Source], measured: bool) -> None:
        self.spectrum = spectrum
        self._sources = sources
        self._measured = measured
        self._speed_error = 0.0 if measured else NOMINAL_SPEED_ERROR

    @cached_property
    def prominence(self) -> Float32:
        return self.spectrum.prominence()

    def strengths_db(self, defect: Defect) -> Float64:
        """By channel and band: the mean prominence of the harmonics, at the slip that suits them best."""
        orders = self._candidates(defect)
        if self._measured:
            # The shaft's own harmonics would set the baseline, and hide a weaker line beside them.
            apart = np.abs(orders - np.rint(orders)) * self.spectrum.turns > 1
            orders = orders[apart] if apart.any() else orders
        products = self._read(self.prominence, orders).prod(axis=-2).max(axis=-1)
        strengths_db: Float64 = 20 / HARMONICS * np.log10(np.maximum(products, 1.0), dtype=np.float64)
        return strengths_db

    def lines(self, defect: Defect, channel: int, band: int) -> list[Line]:
        """Each peak within the defect's allowance for slip, strongest first."""
        inner = self._candidates(defect)
        step = self.spectrum.order_step / HARMONICS
        orders = np.concatenate((inner[0] - step * np.arange(3, 0, -1), inner, inner[-1] + step * _MULTIPLES))
        prominence = self.prominence[channel, band]
        harmonics = self._read(prominence, orders)
        depths = self._read(self.spectrum.depth[channel, band], orders)
        products = harmonics.prod(axis=0)
        found = [
            Line(
                float(orders[at]),
                tuple(harmonics[:, at].tolist()),
                float(np.linalg.norm(depths[:, at])),
                self._rival(prominence, float(orders[at])),
            )
            for at in range(HARMONICS, len(orders) - HARMONICS)
            if products[at] >= products[at - HARMONICS : at + HARMONICS + 1].max()
        ]
        return sorted(found, key=lambda line: -line.prominence)

    def _candidates(self, defect: Defect) -> Float64:
        step = self.spectrum.order_step / HARMONICS
        steps = int(defect.order * (SLIP + self._speed_error) / step) + 1
        return defect.order + step * np.arange(-steps, steps + 1)

    def _read(self, values: Float32, orders: Float64) -> Float32:
        """`values` at each harmonic (next to last axis) of each order (last axis)."""
        places = np.outer(_MULTIPLES, orders / self.spectrum.order_step) + 0.5
        return values.take(places.astype(np.intp), axis=-1, mode="clip")

    def _rival(self, prominence: Float32, order: float) -> str:
        for source in self._sources:
            multiple = max(round(order / source.order), 1)
            doubt = 0.5 / self.spectrum.turns + self._speed_error * order
            if abs(order - multiple * source.order) > doubt:
                continue
            # Multiples of a slow shaft, or of a speed that is only roughly known, lie near every order.
            # They are a rival only where the multiples on both sides of the line show as well.
            rare = source.is_mesh or multiple == 1 or (self._measured and source.order >= 1)
            if rare or self._comb(prominence, order, multiple) >= _CLEAR_PROMINENCE:
                return f"harmonic {multiple} of {source.name}"
        return ""

    def _comb(self, prominence: Float32, order: float, multiple: int) -> float:
        neighbours = [n for n in range(max(multiple - 3, 1), multiple + 4) if n % multiple]
        places = np.rint(np.array(neighbours) * order / multiple / self.spectrum.order_step).astype(np.intp)
        return float(np.median(prominence.take(places, mode="clip")))
