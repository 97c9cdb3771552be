"""A recording of any format as a stream of captures in g."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from edge.assembler import Assembler
from edge.capture import CAPTURE_S, Capture, Wiring, find_named, listed, wire
from edge.column import Column, columns_called, measure
from edge.errors import InputError, naming
from edge.machine import FILE_NAME, MOST_CHANNELS, Channel, Machine
from edge.recordings.formats import open_raw as open_raw
from edge.recordings.pulse_times import WithPulses
from edge.recordings.raw import Header, RawFile
from edge.recordings.titles import may_be_vibration

LEAST_RATE_HZ, MOST_RATE_HZ = 1.0, 1e7
_LARGEST_VALUE = 1e12
"""Instruments write 9.9e37 for an overload, and the square of that is past what float32 holds."""
_CHOOSE = f"Name the accelerometers in {FILE_NAME} (--machine), or with --channels where the command has it."


@dataclass(frozen=True)
class Recording:
    path: Path
    raw: RawFile
    wiring: Wiring

    @property
    def frames(self) -> int:
        return self.raw.header.frames

    @property
    def duration_s(self) -> float:
        return self.frames / self.wiring.rate_hz

    def stretches(self, frames: int) -> Iterator[Capture]:
        """Every sample once, `frames` at a time; the last stretch may be shorter."""
        for first_index, block in self._blocks(frames):
            yield self.wiring.capture(block, first_index)

    def captures(self, capture_s: float = CAPTURE_S) -> Iterator[Capture]:
        """Captures of equal length. A recording shorter than one capture is one short capture."""
        frames = min(round(capture_s * self.wiring.rate_hz), self.frames)
        assembler = Assembler(self.wiring, frames)
        for first_index, block in self._blocks(frames):
            yield from assembler.push(block, first_index)
        yield from assembler.cut()

    def blocks(self, frames: int) -> Iterator[NDArray[Any]]:
        """The file's own values, a column per signal. Those that the wiring takes are finite."""
        wired = [n for n in (*self.wiring.columns, self.wiring.tachometer_column) if n is not None]
        with naming(self.path):
            yield from checked_blocks(self.raw, frames, wired)

    def _blocks(self, frames: int) -> Iterator[tuple[int, NDArray[Any]]]:
        first_index = 0
        for block in self.blocks(frames):
            yield first_index, block
            first_index += len(block)


def checked_blocks(raw: RawFile, frames: int, columns: Iterable[int]) -> Iterator[NDArray[Any]]:
    done = 0
    for block in raw.blocks(frames):
        if block.dtype.kind == "f" and not -_LARGEST_VALUE < block.min() <= block.max() < _LARGEST_VALUE:
            sound = np.abs(block) < _LARGEST_VALUE
            for column in columns:
                if len(bad := np.flatnonzero(~sound[:, column])):
                    value = block[bad[0], column]
                    what = "NaN or no value" if np.isnan(value) else f"the impossible value {value:g}"
                    raise InputError(
                        f"{raw.header.columns[column].name} has {what} at frame {done + bad[0]}. "
                        "Cut that stretch out, or record again."
                    )
            block = np.where(sound, block, 0)
        done += len(block)
        yield block


def open_recording(
    path: Path, machine: Machine | None, rate_hz: float | None = None, channels: Sequence[str] | None = None
) -> Recording:
    """Without a machine, the accelerometers are `channels`, or else all that the file does not rule out."""
    raw = open_raw(path, source_names(machine) if machine else channels or ())
    with naming(path):
        return wired_recording(path, raw, machine, settled_rate_hz(raw.header, machine, rate_hz), channels)


def lent_machine(machine: Machine, path: Path) -> Machine | None:
    """A model's machine for a file that has none, if the file has the signals that it expects.

    The rate is not lent, because it would be a guess. Nor are the simulated mark, and scales where the
    file has its own.
    """
    header = open_raw(path).header
    columns = header.columns
    if numbers := [source for source in machine.sources if isinstance(source, int)]:
        # Beside a time column, numbers that do not start at 0 could count with it or without.
        shifted = 0 not in numbers and any(c.number not in (None, n) for n, c in enumerate(columns))
        if shifted or max(numbers) + 1 != len(columns):
            return None
    else:
        columns += tuple(signal.column for signal in header.others)
        if not all(columns_called(name, columns) for name in source_names(machine)):
            return None
    channels = machine.channels
    if any(column.g_per_unit or measure(column.unit)[0] == "acceleration" for column in columns):
        channels = tuple(replace(channel, g_per_unit=None) for channel in channels)
    return replace(machine, channels=channels, rate_hz=None, simulated=False)


def source_names(machine: Machine | None) -> list[str]:
    return [each.source for each in machine.channels if isinstance(each.source, str)] if machine else []


def wired_recording(
    path: Path, raw: RawFile, machine: Machine | None, rate_hz: float, channels: Sequence[str] | None = None
) -> Recording:
    if machine is None:
        machine = _assumed_machine(raw.header, channels or ())
    elif len(source_names(machine)) < len(machine.channels):
        _refuse_rivals(raw.header)
    raw = _with_tachometer(raw, machine, rate_hz)
    wiring = wire(machine, raw.header.columns, rate_hz, simulated=raw.header.simulated)
    for channel, number in zip(machine.channels, wiring.columns, strict=True):
        if isinstance(channel.source, int) and not may_be_vibration(column := raw.header.columns[number]):
            raise InputError(
                f"channel {channel.name!r} has `source = {channel.source}`, which this file calls "
                f"{column.name!r}. Give the accelerometer's name as `source` in {FILE_NAME}."
            )
    return Recording(path, raw, wiring)


def settled_rate_hz(header: Header, machine: Machine | None, given_hz: float | None) -> float:
    """The file's own rate, else the user's. `given_hz` may also refine a rounded rate, or settle a doubt."""
    if given_hz and header.rate_hz and not math.isclose(given_hz, header.rate_hz, rel_tol=0.01):
        cause = header.rate_doubt or f"it stores a rate of {header.rate_hz:g} Hz"
        raise InputError(f"{cause}, which does not fit --rate {given_hz:g}. Leave out or correct --rate.")
    if header.rate_doubt and not given_hz:
        raise InputError(f"{header.rate_doubt}. If it was sampled evenly and is whole, give --rate HZ.")
    rate_hz = given_hz or header.rate_hz or (machine.rate_hz if machine else None)
    if not rate_hz:
        raise InputError(f"it does not state its sample rate. Give --rate HZ, or `rate_hz` in {FILE_NAME}.")
    if not LEAST_RATE_HZ <= rate_hz <= MOST_RATE_HZ:
        raise InputError(f"its rate, {rate_hz:g} Hz, is outside 1 Hz to 10 MHz. Check the rate and its unit.")
    return rate_hz


def _refuse_rivals(header: Header) -> None:
    if header.rivals:
        raise InputError(f"several variables could be the waveform: {listed(header.rivals)}. {_CHOOSE}")


def _assumed_machine(header: Header, names: Sequence[str]) -> Machine:
    columns = header.columns
    if names:
        numbers = list(dict.fromkeys(_chosen(name, columns) for name in names))
    else:
        _refuse_rivals(header)
        numbers = [number for number, column in enumerate(columns) if may_be_vibration(column)]
    if not numbers:
        held = [Column(f"{each.name} ({each.unit})" if each.unit else each.name) for each in columns]
        raise InputError(
            f"it holds no acceleration, only {listed(held)}. Give a recording of an accelerometer."
        )
    if len(numbers) > MOST_CHANNELS:
        raise InputError(f"it has {len(numbers)} signals, and the limit is {MOST_CHANNELS}. {_CHOOSE}")
    # A model keeps this machine. A name finds its signal again in a file whose columns are in another order.
    by_number = [column.name for column in columns] == [
        f"ch{n}" for n in range(len(columns))
    ] and 0 in numbers
    return Machine(tuple(Channel(columns[n].name, n if by_number else columns[n].name) for n in numbers))


def _chosen(name: str, columns: Sequence[Column]) -> int:
    if name not in (column.name for column in columns):
        raise InputError(f"there is no channel {name!r}, only {listed(columns)}. Use one of those.")
    return find_named(name, columns)


def _with_tachometer(raw: RawFile, machine: Machine, rate_hz: float) -> RawFile:
    source, others = machine.tachometer and machine.tachometer.source, raw.header.others
    if not isinstance(source, str) or not others or columns_called(source, raw.header.columns):
        return raw
    number = find_named(source, [*(signal.column for signal in others), *raw.header.columns])
    return WithPulses(raw, others[number], rate_hz)
