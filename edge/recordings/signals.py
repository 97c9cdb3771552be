"""A file's loose vectors made into one table of frames. Serves every format but audio."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.arrays import Float64
from edge.capture import find_named, listed
from edge.column import Column, measure
from edge.errors import InputError
from edge.machine import FILE_NAME
from edge.recordings import titles
from edge.recordings.raw import SPECTRUM, Header, Signal, reading, refuse_width
from edge.recordings.time_axis import rate_from_times

_PIECE_VALUES = 2**18
_LEAST_RIVAL_FRAMES = 1024
_LEAST_RISING, _RISING_LOOKED_AT = 8, 2**16


@dataclass(frozen=True)
class Contents:
    signals: Sequence[Signal]
    notes: Sequence[str] = ()
    """The file's other words, as lines such as `Fs: 48000`."""


def vector(column: Column, values: NDArray[Any], rate_hz: float | None = None) -> Signal:
    return replace(table([column], len(values), lambda rows: values[rows, None])[0], rate_hz=rate_hz)


def table(
    columns: Sequence[Column], frames: int, read: Callable[[slice], NDArray[Any]], variable: str = ""
) -> list[Signal]:
    """The columns of a table whose rows `read` fetches. Read in step, they fetch each row once."""
    step = max(_PIECE_VALUES // len(columns), 1)
    rows = lru_cache(1)(lambda start: read(slice(start, min(start + step, frames))))

    def pieces(number: int) -> Callable[[], Iterator[NDArray[Any]]]:
        return lambda: (rows(start)[:, number] for start in range(0, frames, step))

    return [Signal(column, frames, pieces(n), variable=variable) for n, column in enumerate(columns)]


def rises(signal: Signal) -> bool:
    """Times and counters do, and vibration never does for long."""
    values = _Cursor(signal).take(min(signal.frames, _RISING_LOOKED_AT))
    return len(values) > 1 and bool(values[-1] > values[0] and (values[1:] >= values[:-1]).all())


class SignalFile:
    """The signals of one length and rate: those that `names` mean, or else the longest."""

    def __init__(self, contents: Contents, kind: str, names: Sequence[str] = ()) -> None:
        self._kind = kind
        refuse_width(len(contents.signals))
        signals = _named_apart([signal for signal in contents.signals if signal.frames])
        if not signals:
            raise InputError("it holds no samples. Save the waveform in it, as a vector of real numbers.")
        lead = _lead(signals, names)
        group = [each for each in signals if (each.frames, each.rate_hz) == (lead.frames, lead.rate_hz)]
        axes = [signal for signal in group if _is_axis(signal, group)]
        self._signals = [signal for signal in group if signal not in axes]
        if any(titles.is_frequency(each.column) for each in axes) or (
            self._signals and all(titles.is_spectrum(each.column) for each in self._signals)
        ):
            raise InputError(SPECTRUM)
        if not self._signals:
            raise InputError("it holds only times. Save the waveform in it too.")
        others = tuple(signal for signal in signals if signal not in group)
        rate_hz, doubt = _rate(lead, axes, contents.notes)
        # An axis that neither has a name nor gives a rate may as well be one of frequencies.
        unnamed = any(not (titles.is_time(each.column) or titles.is_counter(each.column)) for each in axes)
        if unnamed and not rate_hz and all(map(_is_magnitude, self._signals)):
            raise InputError(SPECTRUM)
        columns = _columns(self._signals, contents.notes)
        rivals = _rivals(self._signals, columns, others)
        self.header = Header(columns, lead.frames, rate_hz, False, doubt, others, rivals)

    def blocks(self, frames: int) -> Iterator[NDArray[Any]]:
        cursors = [_Cursor(signal) for signal in self._signals]
        with reading(self._kind):
            for start in range(0, self.header.frames, frames):
                # A column at a time is how it is filled, and how captures take it.
                block = np.empty((min(frames, self.header.frames - start), len(cursors)), order="F")
                done = 0
                while done < len(block):
                    count = min(len(block) - done, cursors[0].ready())
                    for number, cursor in enumerate(cursors):
                        block[done : done + count, number] = cursor.take(count)
                    done += count
                yield block


class _Cursor:
    def __init__(self, signal: Signal) -> None:
        self._name, self._pieces = signal.column.name, signal.pieces()
        self._rest: NDArray[Any] = np.empty(0)

    def ready(self) -> int:
        while not len(self._rest):
            if (piece := next(self._pieces, None)) is None:
                raise InputError(f"truncated: the signal {self._name} ends early. Copy it again.")
            self._rest = piece
        return len(self._rest)

    def take(self, count: int) -> Float64:
        values, done = np.empty(count), 0
        while done < count:
            step = min(count - done, self.ready())
            values[done : done + step], self._rest = self._rest[:step], self._rest[step:]
            done += step
        return values


def _named_apart(signals: Sequence[Signal]) -> list[Signal]:
    seen: Counter[str] = Counter()
    named = []
    for signal in signals:
        name = signal.column.name
        seen[name] += 1
        column = replace(signal.column, name=f"{name} #{seen[name]}")
        named.append(replace(signal, column=column) if name and seen[name] > 1 else signal)
    return named


def _lead(signals: Sequence[Signal], names: Sequence[str]) -> Signal:
    if len({(signal.frames, signal.rate_hz) for signal in signals}) == 1:
        return signals[0]
    named = [signals[find_named(name, [signal.column for signal in signals])] for name in names]
    if len({(signal.frames, signal.rate_hz) for signal in named}) > 1:
        raise InputError(
            f"the signals {listed([signal.column for signal in named])} differ in length or rate. "
            f"Name only signals that were sampled together in {FILE_NAME}."
        )
    return max(named or signals, key=lambda signal: (titles.may_be_vibration(signal.column), signal.frames))


def _is_axis(signal: Signal, group: Sequence[Signal]) -> bool:
    column = signal.column
    if measure(column.unit)[0] in ("acceleration", "voltage"):
        return False
    if titles.is_time(column):
        # `time_data` may well be a waveform, but a time column with a jump in it is still one.
        values = _Cursor(signal).take(min(signal.frames, _RISING_LOOKED_AT))
        return bool(np.count_nonzero(values[1:] < values[:-1]) <= 0.1 * len(values))
    if titles.is_counter(column) or (titles.is_frequency(column) and (signal.variable or signal is group[0])):
        return rises(signal)
    may_be_unnamed = signal.variable or (signal is group[0] and not signal.rate_hz)
    return bool(may_be_unnamed) and len(group) > 1 and signal.frames >= _LEAST_RISING and rises(signal)


def _is_magnitude(signal: Signal) -> bool:
    """Never negative, and mostly low. A waveform on an offset lies about the middle of its range."""
    values = _Cursor(signal).take(min(signal.frames, _RISING_LOOKED_AT))
    return bool(values.min() >= 0 and np.median(values) < values.max() / 3)


def _columns(signals: Sequence[Signal], notes: Sequence[str]) -> tuple[Column, ...]:
    columns = [replace(each.column, name=each.column.name or f"ch{n}") for n, each in enumerate(signals)]
    if len({signal.variable for signal in signals}) == 1:
        return tuple(titles.with_stated_units(columns, _own_notes(signals[0], notes) or notes))
    return tuple(
        titles.with_stated_units([replace(column, number=None)], _own_notes(signal, notes) or notes)[0]
        for signal, column in zip(signals, columns, strict=True)
    )


def _own_notes(signal: Signal, notes: Sequence[str]) -> list[str]:
    """Those in the signal's own struct."""
    struct, dot, _ = signal.variable.rpartition(".")
    return [note for note in notes if dot and note.startswith(struct + dot)]


def _rate(lead: Signal, axes: Sequence[Signal], notes: Sequence[str]) -> tuple[float | None, str]:
    rates = {lead.rate_hz} if lead.rate_hz else titles.stated_rates_hz(_own_notes(lead, notes))
    stated = sorted(rates or titles.stated_rates_hz(notes))
    doubt = ""
    if times := [axis for axis in axes if not titles.is_counter(axis.column)] or axes:
        axis = max(times, key=lambda each: titles.is_time(each.column))
        measured, doubt = rate_from_times(axis)
        stated += [measured] if measured else []
    if stated and not math.isclose(min(stated), max(stated), rel_tol=0.01):
        return None, doubt or f"it gives two sample rates, {min(stated):g} and {max(stated):g} Hz"
    # Of a rate and a rounded step that agree, the rate is the exact one.
    return min(stated, key=lambda rate_hz: len(repr(rate_hz)), default=None), doubt


def _rivals(
    group: Sequence[Signal], columns: Sequence[Column], others: Sequence[Signal]
) -> tuple[Column, ...]:
    inside = [(signal, c) for signal, c in zip(group, columns, strict=True) if titles.may_be_vibration(c)]
    least_frames = min(_LEAST_RIVAL_FRAMES, group[0].frames // 2)
    outside = [
        signal.column
        for signal in others
        if signal.frames >= least_frames and titles.may_be_vibration(signal.column) and not rises(signal)
    ]
    unexplained = len({signal.variable for signal, _ in inside}) > 1 and not all(c.unit for _, c in inside)
    return (*(column for _, column in inside), *outside) if outside or unexplained else ()
