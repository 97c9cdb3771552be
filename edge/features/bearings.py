"""A bearing's defect lines in envelope spectra."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edge.arrays import Float32, Float64
from edge.features.envelope import EnvelopeSpectrum
from edge.features.line_sources import (
    CLEAR_PROMINENCE,
    NOMINAL_SPEED_ERROR,
    SLIP,
    Defect,
    Rivals,
    Sources,
    defects,
)
from edge.machine import Bearing

HARMONICS = 3

_MULTIPLES = np.arange(1, HARMONICS + 1)
_FALL_OFF = 0.8


def top_order(bearing: Bearing) -> float:
    return HARMONICS * (1 + SLIP + NOMINAL_SPEED_ERROR) * max(defect.order for defect in defects(bearing)) + 1


@dataclass(frozen=True)
class Line:
    """A defect's line with its harmonics, where they are strongest in one channel and band."""

    order: float
    prominences: tuple[float, ...]
    """Of each harmonic, over the floor around it."""
    depths: tuple[float, ...]
    """Of each harmonic, as a share of the mean envelope."""
    rival: str
    """Something else that the line cannot be told from, if there is such a thing."""

    @property
    def prominence(self) -> float:
        return max(float(np.prod(self.prominences) ** (1 / HARMONICS)), 1e-9)

    @property
    def has_own_fundamental(self) -> bool:
        """The harmonics of a train of impacts fall off. If these rise, they belong to other lines."""
        return self.prominences[0] >= CLEAR_PROMINENCE and self.depths[0] >= _FALL_OFF * max(self.depths)


class LineSearch:
    """Looks for defect lines in the envelope spectra of one shaft."""

    def __init__(self, spectrum: EnvelopeSpectrum, sources: Sources, speed_hz: float, measured: bool) -> None:
        self.spectrum = spectrum
        self.speed_hz = speed_hz
        self.measured = measured
        self._rivals = Rivals(sources, spectrum, speed_hz, measured)

    @cached_property
    def prominence(self) -> Float32:
        return self.spectrum.prominence()

    def strengths_db(self, defect: Defect) -> Float64:
        """By channel and band: the mean prominence of the harmonics, at the slip that suits them best."""
        orders = self._candidates(defect)
        if self.measured:
            # The shaft's own harmonics would set the baseline, and hide a weaker line beside them.
            apart = np.abs(orders - np.rint(orders)) * self.spectrum.turns > 1
            orders = orders[apart] if apart.any() else orders
        products = self._read(self.prominence, orders).prod(axis=-2).max(axis=-1)
        strengths_db: Float64 = 20 / HARMONICS * np.log10(np.maximum(products, 1.0), dtype=np.float64)
        return strengths_db

    def lines(self, defect: Defect, channel: int, band: int, least_prominence: float = 0.0) -> list[Line]:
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
                tuple(depths[:, at].tolist()),
                self._rivals.of(defect, float(orders[at]), prominence),
            )
            for at in np.flatnonzero(products >= least_prominence**HARMONICS)
            if HARMONICS <= at < len(orders) - HARMONICS
            and products[at] >= products[at - HARMONICS : at + HARMONICS + 1].max()
        ]
        return sorted(found, key=lambda line: -line.prominence)

    def _candidates(self, defect: Defect) -> Float64:
        step = self.spectrum.order_step / HARMONICS
        steps = int(defect.order * (SLIP + self._rivals.speed_error) / step) + 1
        return defect.order + step * np.arange(-steps, steps + 1)

    def _read(self, values: Float32, orders: Float64) -> Float32:
        """`values` at each harmonic (next to last axis) of each order (last axis)."""
        places = np.outer(_MULTIPLES, orders / self.spectrum.order_step) + 0.5
        return values.take(places.astype(np.intp), axis=-1, mode="clip")
