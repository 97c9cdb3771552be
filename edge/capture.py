"""A capture, and the wiring that makes one from a file's or a device's columns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from edge.arrays import Float32
from edge.column import Column
from edge.errors import InputError
from edge.machine import FILE_NAME, Channel, Machine

CAPTURE_S = 1.0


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
    numbers = tuple(_find_column(channel.source, columns) for channel in machine.channels)
    scales, ranges = [], []
    for channel, number in zip(machine.channels, numbers, strict=True):
        scales.append(_g_per_value(channel, columns[number]))
        ranges.append(min(channel.range_g or math.inf, (columns[number].full_scale or math.inf) * scales[-1]))
    tachometer = _find_column(machine.tachometer.source, columns) if machine.tachometer else None
    return Wiring(
        machine, rate_hz, numbers, tuple(scales), tuple(ranges), tachometer, simulated or machine.simulated
    )


def _g_per_value(channel: Channel, column: Column) -> float:
    if channel.g_per_unit and column.g_per_unit and not 0.8 < channel.g_per_unit / column.g_per_unit < 1.25:
        raise InputError(
            f"channel {channel.name!r} has `g_per_unit = {channel.g_per_unit:g}`, but its own calibration "
            f"says {column.g_per_unit:.4g}. Remove that key from {FILE_NAME}."
        )
    g_per_unit = channel.g_per_unit or column.g_per_unit
    if g_per_unit is None and column.unit == "V":
        raise InputError(
            f"channel {channel.name!r} is in volts. Set its `g_per_unit` in {FILE_NAME}: "
            "10 for a sensor of 100 mV/g."
        )
    return (g_per_unit or 1.0) * column.unit_per_value


def _find_column(source: int | str, columns: Sequence[Column]) -> int:
    if isinstance(source, int):
        if source < len(columns):
            return source
        raise InputError(
            f"the machine's `source = {source}` is past the last column, {len(columns) - 1}. "
            f"Correct {FILE_NAME}, or give the right one with --machine."
        )
    matches = [number for number, column in enumerate(columns) if fnmatchcase(column.name, source)]
    if len(matches) != 1:
        raise InputError(
            f"the machine's `source = {source!r}` matches {len(matches)} of the signals "
            f"{', '.join(column.name for column in columns)}. Name exactly one in {FILE_NAME}."
        )
    return matches[0]
