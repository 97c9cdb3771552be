"""A capture, and the wiring that makes one from a file's or a device's columns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.arrays import Float32
from edge.errors import InputError
from edge.machine import FILE_NAME, Machine

CAPTURE_S = 1.0


@dataclass(frozen=True)
class Column:
    """One signal as a file or a device delivers it. Integer audio counts as -1 to 1."""

    name: str
    unit: str = ""
    g_per_unit: float | None = None
    full_scale: float = math.inf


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

    def capture(self, frames: NDArray[Any], first_index: int) -> "Capture":
        """Copy `frames`, a row per frame and a column per signal, into a capture in g."""
        per_count = -1 / np.iinfo(frames.dtype).min if frames.dtype.kind == "i" else 1.0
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

    def slid_over(self, following: "Capture") -> "Capture":
        """A capture of this length that ends where the shorter one after it ends."""
        shift = following.frames
        tachometer = None
        if self.tachometer is not None and following.tachometer is not None:
            tachometer = np.concatenate((self.tachometer[shift:], following.tachometer))
        samples_g = np.concatenate((self.samples_g[:, shift:], following.samples_g), axis=1)
        return Capture(self.wiring, self.first_index + shift, samples_g, tachometer)


def wire(machine: Machine, columns: Sequence[Column], rate_hz: float, *, simulated: bool = False) -> Wiring:
    numbers = tuple(_find_column(channel.source, columns) for channel in machine.channels)
    scales, ranges = [], []
    for channel, number in zip(machine.channels, numbers, strict=True):
        scales.append(channel.g_per_unit or columns[number].g_per_unit or 1.0)
        ranges.append(min(channel.range_g or math.inf, columns[number].full_scale * scales[-1]))
    tachometer = _find_column(machine.tachometer.source, columns) if machine.tachometer else None
    return Wiring(
        machine, rate_hz, numbers, tuple(scales), tuple(ranges), tachometer, simulated or machine.simulated
    )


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
