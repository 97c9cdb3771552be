"""What a recording holds, in its own units, and what the other commands would make of it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge.arrays import Float64
from edge.capture import Wiring, value_per_count
from edge.column import columns_called
from edge.errors import InputError, naming
from edge.machine import Machine
from edge.recordings.formats import open_raw
from edge.recordings.raw import RawFile, Signal
from edge.recordings.recording import checked_blocks, settled_rate_hz, source_names, wired_recording

_BLOCK_VALUES = 2**17


@dataclass(frozen=True)
class SignalSummary:
    name: str
    unit: str
    rms: float
    """With DC."""
    mean: float
    peak: float
    source: int
    used_as: str


@dataclass(frozen=True)
class OtherSummary:
    name: str
    frames: int
    kind: str


@dataclass(frozen=True)
class Summary:
    file: str
    rate_hz: float | None
    frames: int
    channels: list[SignalSummary]
    others: list[OtherSummary]
    simulated: bool
    problem: str
    """What keeps the other commands from using it."""


def summarise(path: Path, machine: Machine | None, given_hz: float | None = None) -> Summary:
    raw = _open_any(path, machine)
    header = raw.header
    with naming(path):
        levels = _levels(raw)
    rate_hz, wiring, problem = None, None, ""
    try:
        rate_hz = settled_rate_hz(header, machine, given_hz)
        wiring = wired_recording(path, raw, machine, rate_hz).wiring
    except InputError as error:
        problem = str(error)
    channels = []
    for n, column in enumerate(header.columns):
        # A calibration with no unit is that of a digital accelerometer, whose own unit is g.
        unit, scale = column.unit, column.unit_per_value
        if column.g_per_unit and not unit:
            unit, scale = "g", column.g_per_unit
        rms, mean, peak = (float(each[n] * scale) for each in levels)
        source = n if column.number is None else column.number
        channels.append(SignalSummary(column.name, unit, rms, mean, peak, source, _use(n, wiring)))
    others = [OtherSummary(each.column.name, each.frames, _kind(each)) for each in header.others]
    simulated = header.simulated or bool(machine and machine.simulated)
    return Summary(str(path), rate_hz, header.frames, channels, others, simulated, problem)


def _open_any(path: Path, machine: Machine | None) -> RawFile:
    """This is how users find the right names, so a wrong one in the machine must not stop it."""
    raw = open_raw(path)
    others = [signal.column for signal in raw.header.others]
    names = [name for name in source_names(machine) if len(columns_called(name, others)) == 1]
    return open_raw(path, names[:1]) if names else raw


def _levels(raw: RawFile) -> tuple[Float64, Float64, Float64]:
    count, frames = len(raw.header.columns), raw.header.frames
    squares, sums, peaks = np.zeros((3, count))
    scale = 1.0
    for block in checked_blocks(raw, _BLOCK_VALUES // count + 1, range(count)):
        scale = value_per_count(block.dtype)
        rows = np.ascontiguousarray(block.T, np.float64)
        squares += np.einsum("ij,ij->i", rows, rows)
        sums += rows.sum(axis=1)
        peaks = np.max((peaks, rows.max(axis=1), -rows.min(axis=1)), axis=0)
    return scale * np.sqrt(squares / frames), scale * sums / frames, scale * peaks


def _use(number: int, wiring: Wiring | None) -> str:
    if wiring and number in wiring.columns:
        row = wiring.columns.index(number)
        return f"channel {wiring.channels[row]}, {wiring.g_per_unit[row]:.5g} g per value"
    return "tachometer" if wiring and number == wiring.tachometer_column else ""


def _kind(signal: Signal) -> str:
    from edge.recordings.signals import rises

    if rises(signal):
        return "rising like a tachometer's pulse times"
    return f"at {signal.rate_hz:,.8g} Hz" if signal.rate_hz else "of another length"
