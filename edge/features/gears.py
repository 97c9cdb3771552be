"""The synchronous average of a shaft, and what it says about the shaft's gears."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from edge.arrays import Float32, Float64
from edge.features.orders import Turning, points_per_turn, track
from edge.features.transform import FADE_S, Transform
from edge.machine import Machine

MESH_HARMONICS = 5
SIDEBANDS = 6

_EDGE_WEIGHT = np.float32(1e-3)
_IMPACT_PARTS = 6
_REPEAT_DOUBT = 0.6
_TINY = 1e-30


@dataclass(frozen=True)
class GearedShaft:
    name: str
    ratio: float
    teeth: tuple[int, ...]
    foreign_orders: tuple[float, ...]
    """Other meshes and faster shafts, as orders of this shaft. Where whole, no average removes them."""

    @property
    def part(self) -> str:
        return f"{self.name} shaft gear{'s' if len(self.teeth) > 1 else ''}"


def geared_shafts(machine: Machine) -> list[GearedShaft]:
    ratios = machine.shaft_ratios()
    gears = [gear for mesh in machine.meshes for gear in (mesh.driver, mesh.driven)]
    shafts = []
    for name in dict.fromkeys(gear.shaft for gear in gears):
        own = ratios[name]
        teeth = sorted({gear.teeth for gear in gears if gear.shaft == name})
        foreign = {round(gear.teeth * ratios[gear.shaft] / own, 9) for gear in gears} - set(teeth)
        multiples = {round(ratio / own, 9) for ratio in ratios.values()}
        foreign.update(multiple for multiple in multiples if multiple > 1 and multiple.is_integer())
        shafts.append(GearedShaft(name, own, tuple(teeth), tuple(sorted(foreign))))
    return shafts


class SynchronousAverage:
    """One turn of a shaft, averaged over as many captures as are added."""

    def __init__(self, shaft: GearedShaft, channels: int, highest_order: int) -> None:
        self.shaft = shaft
        self.top_order = min(MESH_HARMONICS * shaft.teeth[-1] + SIDEBANDS, highest_order)
        # Even and odd turns are kept apart, to tell what comes every turn from a single knock.
        self._points = points_per_turn(self.top_order)
        self._sums_g = np.zeros((channels, 2 * self._points))
        self._weights = np.zeros((1, 2 * self._points))

    def add(self, whole: Transform, turning: Turning) -> None:
        start, samples_g = track(whole, turning, self.top_order)
        points, count = self._points, samples_g.shape[1]
        # The fade and the filter spoil a capture's ends, so they count only where no other turn has been.
        edge_s = FADE_S + 8 / (self.top_order * turning.speed_hz)
        edge = min(round(edge_s * turning.speed_hz * points), count // 8)
        weights = np.ones((1, count), np.float32)
        for rows, total in ((samples_g, self._sums_g), (weights, self._weights)):
            rows[:, :edge] *= _EDGE_WEIGHT
            rows[:, count - edge :] *= _EDGE_WEIGHT
            _fold(rows, start % (2 * points), total)

    def turn_g(self) -> Float64:
        """A row per channel."""
        half = self._points
        sums_g, weights = (total[:, :half] + total[:, half:] for total in (self._sums_g, self._weights))
        return np.asarray(sums_g / np.maximum(weights, _TINY))

    def doubt_g(self, row: int) -> Float64:
        """Half the difference between the averages of the even and the odd turns."""
        even_g, odd_g = np.split(self._sums_g[row] / np.maximum(self._weights[0], _TINY), 2)
        return np.asarray((even_g - odd_g) / 2)


def _fold(rows: Float32, start: int, total: Float64) -> None:
    points = total.shape[1]
    head = min(points - start, rows.shape[1])
    turns, tail = divmod(rows.shape[1] - head, points)
    total[:, start : start + head] += rows[:, :head]
    total += rows[:, head : head + turns * points].reshape(len(rows), turns, points).sum(axis=1)
    total[:, :tail] += rows[:, head + turns * points :]


@dataclass(frozen=True)
class Impact:
    """The tooth's width of a turn in which the difference signal is strongest."""

    rms_g: float
    contrast: float
    """Over the median of all such stretches."""
    repeats: bool
    """It is in the even and the odd turns alike."""


@dataclass(frozen=True, eq=False)
class GearIndicators:
    """Of one shaft, with a value or a row per channel."""

    average: SynchronousAverage
    turns: float
    average_g: Float64
    difference_g: Float64
    fm0: Float64
    fm4: Float64
    m6a: Float64
    sideband_ratio: Float64
    """Of the shaft's gear that has the higher one."""
    residual_m2: Float64
    residual_m4: Float64

    @property
    def shaft(self) -> GearedShaft:
        return self.average.shaft

    def impact(self, row: int) -> Impact:
        rms_g = _rms_over_a_tooth(self._without_echoes_g(row), self.shaft.teeth[0])
        doubts_g = _rms_over_a_tooth(self.average.doubt_g(row), self.shaft.teeth[0])
        at = int(rms_g.argmax())
        doubt_g = doubts_g[at * len(doubts_g) // len(rms_g)]
        contrast = rms_g[at] / max(float(np.median(rms_g)), _TINY)
        return Impact(float(rms_g[at]), float(contrast), bool(doubt_g < _REPEAT_DOUBT * rms_g[at]))

    def _without_echoes_g(self, row: int) -> Float64:
        """The difference signal, with the orders that were taken out of its strongest impact put back.

        Without them an impact echoes at every tooth, and never stands far above the rest however large it is.
        """
        difference_g: Float64 = self.difference_g[row]
        restored_g = difference_g
        points, width = len(difference_g), len(difference_g) // _IMPACT_PARTS
        start = _rms_over_a_tooth(difference_g, _IMPACT_PARTS).argmax()
        inside = (np.arange(points) - start) % points < width
        removed = ~_masks(self.shaft, self.average.top_order)[1][-1, 0]
        for _ in range(6):
            orders = np.fft.rfft(restored_g * inside)[: len(removed)]
            restored_g = difference_g + np.fft.irfft(orders * removed, points)
        return restored_g

    def is_in_step(self, row: int) -> bool:
        """Whether the residual is this shaft's own, and not what the average has left of something else."""
        return bool(np.mean(self.average.doubt_g(row) ** 2) < _REPEAT_DOUBT**2 * self.residual_m2[row])

    def na4_star(self, healthy_residual_m2: Float64) -> Float64:
        return self.residual_m4 / np.maximum(healthy_residual_m2**2, _TINY**2)


def gear_indicators(average: SynchronousAverage, turns: float) -> GearIndicators:
    shaft, top = average.shaft, average.top_order
    orders = np.fft.rfft(average.turn_g(), norm="forward")[:, : top + 1]
    orders[:, 0] = 0
    amplitudes_g = 2 * np.abs(orders)
    mesh, kept = _masks(shaft, top)
    # Four points to the highest order's period make the fourth moment exact and the peaks nearly so.
    average_g, residual_g, difference_g = np.fft.irfft(
        orders * kept, 2 * points_per_turn(top), norm="forward"
    )
    residual_g2, difference_g2 = residual_g**2, difference_g**2
    difference_m2 = np.maximum(_mean_product(difference_g, difference_g), _TINY)
    return GearIndicators(
        average,
        turns,
        average_g,
        difference_g,
        fm0=np.ptp(average_g, axis=1) / np.maximum(amplitudes_g[:, mesh].sum(axis=1), _TINY),
        fm4=_mean_product(difference_g2, difference_g2) / difference_m2**2,
        m6a=_mean_product(difference_g2**2, difference_g2) / difference_m2**3,
        sideband_ratio=np.max([_sideband_ratio(amplitudes_g, teeth) for teeth in shaft.teeth], axis=0),
        residual_m2=_mean_product(residual_g, residual_g),
        residual_m4=_mean_product(residual_g2, residual_g2),
    )


def _mean_product(a: Float64, b: Float64) -> Float64:
    return np.asarray(np.einsum("ij,ij->i", a, b) / a.shape[1])


def _rms_over_a_tooth(turn_g: Float64, teeth: int) -> Float64:
    width = max(len(turn_g) // teeth, 1)
    sums = np.cumsum(np.concatenate((turn_g, turn_g[:width])) ** 2)
    return np.sqrt((sums[width:] - sums[:-width]) / width)


@lru_cache(maxsize=64)
def _masks(shaft: GearedShaft, top: int) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """The mesh harmonics, and the orders that the average, the residual and the difference signal keep."""
    mesh = _harmonics(shaft.teeth, top)
    residual = ~(mesh | _harmonics(shaft.foreign_orders, top))
    difference = residual.copy()
    difference[1:] &= ~mesh[:-1]
    difference[:-1] &= ~mesh[1:]
    return mesh, np.stack((np.ones_like(mesh), residual, difference))[:, None]


def _harmonics(fundamentals: tuple[float, ...], top: int) -> NDArray[np.bool_]:
    """The whole orders that a multiple of a fundamental falls on, or too near for an average to remove."""
    marked = np.zeros(top + 1, bool)
    for fundamental in fundamentals:
        multiples = np.arange(fundamental, top + 0.25, fundamental)
        nearest = np.rint(multiples)
        marked[nearest[np.abs(multiples - nearest) < 0.05].astype(int)] = True
    return marked


def _sideband_ratio(amplitudes_g: Float64, teeth: int) -> Float64:
    if teeth >= amplitudes_g.shape[1]:
        return np.zeros(len(amplitudes_g))
    around_g = amplitudes_g[:, max(teeth - SIDEBANDS, 1) : teeth + SIDEBANDS + 1].sum(axis=1)
    ratio: Float64 = (around_g - amplitudes_g[:, teeth]) / np.maximum(amplitudes_g[:, teeth], _TINY)
    return ratio
