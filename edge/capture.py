"""A capture, and the wiring that makes one from a file's or a device's columns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from edge.arrays import Float32
from edge.column import Column, columns_called, measure
from edge.errors import InputError
from edge.machine import FILE_NAME, Channel, Machine

CAPTURE_S = 1.0

_LEAST_MV_PER_G = 0.5
_LISTED_NAMES = 12


@dataclass(frozen=True)
class Wiring:
    """Which column carries which of the machine's channels, and at what scale and rate."""

    machine: Machine
    rate_hz: float
    columns: tuple[int, ...]
    g_per_unit: tuple[float, ...]
    range_g: tuple[float, ...]
    """Where each channel clips; infinite where that is not known."""
    tachometer_column: int | None = None
    simulated: bool = False

    @property
    def channels(self) -> tuple[str, ...]:
        return self.machine.channel_names

    def explicit_machine(self) -> Machine:
        """The machine that gives this wiring for a file that brings no names, calibration or range."""
        channels = tuple(
            replace(channel, source=column, g_per_unit=scale, range_g=range_g if range_g < math.inf else None)
            for channel, column, scale, range_g in zip(
                self.machine.channels, self.columns, self.g_per_unit, self.range_g, strict=True
            )
        )
        tachometer = self.machine.tachometer and replace(
            self.machine.tachometer, source=self.tachometer_column
        )
        return replace(self.machine, channels=channels, tachometer=tachometer, simulated=self.simulated)

    def capture(self, frames: NDArray[Any], first_index: int) -> "Capture":
        """Copy `frames`, a row per frame and a column per signal, into a capture in g."""
        per_count = value_per_count(frames.dtype)
        samples_g = np.empty((len(self.columns), len(frames)), np.float32)
        for row, column, scale in zip(samples_g, self.columns, self.g_per_unit, strict=True):
            row[:] = frames[:, column]
            row *= np.float32(scale * per_count)
        tachometer = None
        if self.tachometer_column is not None:
            tachometer = frames[:, self.tachometer_column].astype(np.float32)
            tachometer *= np.float32(per_count)
        return Capture(self, first_index, samples_g, tachometer)


@dataclass(frozen=True, eq=False)
class Capture:
    """A gapless stretch of all channels."""

    wiring: Wiring
    first_index: int
    samples_g: Float32
    """A row per channel."""
    tachometer: Float32 | None = None
    """The tachometer's signal in its column's own unit."""

    @property
    def rate_hz(self) -> float:
        return self.wiring.rate_hz

    @property
    def frames(self) -> int:
        return int(self.samples_g.shape[1])

    @property
    def duration_s(self) -> float:
        return self.frames / self.rate_hz


def value_per_count(dtype: np.dtype[Any]) -> float:
    return -1 / np.iinfo(dtype).min if dtype.kind == "i" else 1.0


def wire(machine: Machine, columns: Sequence[Column], rate_hz: float, *, simulated: bool = False) -> Wiring:
    numbers = _find_columns(machine.sources, columns)
    scales, ranges = [], []
    for channel, number in zip(machine.channels, numbers, strict=False):
        scales.append(_g_per_value(channel, columns[number]))
        ranges.append(min(channel.range_g or math.inf, (columns[number].full_scale or math.inf) * scales[-1]))
    tachometer = numbers.pop() if machine.tachometer else None
    simulated = simulated or machine.simulated
    return Wiring(machine, rate_hz, tuple(numbers), tuple(scales), tuple(ranges), tachometer, simulated)


def find_named(source: str, columns: Sequence[Column]) -> int:
    matches = columns_called(source, columns)
    if len(matches) != 1:
        raise InputError(
            f"the name {source!r} matches {len(matches)} of the signals {listed(columns)}. "
            f"Name exactly one, as a `source` in {FILE_NAME}."
        )
    return matches[0]


def listed(columns: Sequence[Column]) -> str:
    more = f" and {len(columns) - _LISTED_NAMES} more" if len(columns) > _LISTED_NAMES else ""
    return ", ".join(column.name for column in columns[:_LISTED_NAMES]) + more


def _g_per_value(channel: Channel, column: Column) -> float:
    quantity, size = measure(column.unit)
    own = column.g_per_unit or (size if quantity == "acceleration" else None)
    subject = f"channel {channel.name!r}"
    if quantity in ("time", "frequency", "other"):
        raise InputError(
            f"{subject} is in {column.unit}, which is no acceleration. "
            f"Give an accelerometer as its `source` in {FILE_NAME}."
        )
    if channel.g_per_unit and own and not 0.8 < channel.g_per_unit / own < 1.25:
        raise InputError(
            f"{subject} has `g_per_unit = {channel.g_per_unit:g}`, but its own calibration "
            f"{f'in {column.unit} ' if column.unit else ''}says {own:.4g}. Remove that key from {FILE_NAME}."
        )
    g_per_unit = channel.g_per_unit or own
    # A scale that was meant for volts would make a file in millivolts a thousand times too strong.
    if quantity == "voltage" and (
        not g_per_unit or (size < 1 and 1000 * size / g_per_unit < _LEAST_MV_PER_G)
    ):
        raise InputError(
            f"{subject} is in {'volts' if size == 1 else column.unit}. Set its `g_per_unit` in {FILE_NAME}: "
            f"{10 * size:g} for a sensor of 100 mV/g."
        )
    if column.unit and not g_per_unit:
        raise InputError(
            f"{subject} has the unit {column.unit!r}, whose size in g is not known. Set its `g_per_unit` in "
            f"{FILE_NAME}: 1 for g, 0.102 for m/s2."
        )
    return (g_per_unit or 1.0) * column.unit_per_value


def _find_columns(sources: Sequence[int | str], columns: Sequence[Column]) -> list[int]:
    places = [n if column.number is None else column.number for n, column in enumerate(columns)]
    if 0 in sources and 0 not in places:
        # Column 0 is the time. These numbers were written for the same signals without it.
        places = list(range(len(columns)))
    found: list[int] = []
    for source in sources:
        if isinstance(source, int) and source not in places:
            where = (
                f"past the last column, {places[-1]}" if source > places[-1] else "a column of time or text"
            )
            raise InputError(
                f"the machine's `source = {source}` is {where}. "
                f"Correct {FILE_NAME}, or give the right one with --machine."
            )
        number = places.index(source) if isinstance(source, int) else find_named(source, columns)
        if number in found:
            raise InputError(
                f"two `source` keys mean the signal {columns[number].name}. Correct {FILE_NAME}."
            )
        found.append(number)
    return found
