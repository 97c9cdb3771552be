"""A tachometer that was stored as the times of its pulses, made into a signal like any other."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.column import Column, measure
from edge.errors import InputError
from edge.machine import FILE_NAME
from edge.recordings.raw import RawFile, Signal

_RISE_FRAMES = 4
"""A straight rise over a few frames keeps each pulse's time to a small part of a frame."""


class WithPulses:
    """`raw` and one more column, which rises at each pulse and falls halfway to the next."""

    def __init__(self, raw: RawFile, times: Signal, rate_hz: float) -> None:
        self._raw = raw
        times_s = np.concatenate(list(times.pieces())).astype(np.float64) * measure(times.column.unit)[1]
        self._pulses = times_s * rate_hz
        inside = np.count_nonzero((self._pulses >= 0) & (self._pulses < raw.header.frames))
        subject = f"the tachometer {times.column.name!r} has not the length and rate of the channels, and"
        if not (np.diff(times_s) > 0).all() or inside < 2 or (times_s % 1 == 0).all():
            raise InputError(
                f"{subject} holds no pulse times, which rise and are in seconds from the first sample. "
                f"Correct [tachometer] in {FILE_NAME}."
            )
        if np.median(np.diff(self._pulses)) < 1.5 * _RISE_FRAMES:
            raise InputError(f"{subject} its pulses are too close for {rate_hz:g} Hz. Keep fewer of them.")
        self._falls = (self._pulses[1:] + self._pulses[:-1]) / 2
        self.header = replace(raw.header, columns=(*raw.header.columns, Column(times.column.name)))

    def blocks(self, frames: int) -> Iterator[NDArray[Any]]:
        start = 0
        for block in self._raw.blocks(frames):
            now = np.arange(start, start := start + len(block), dtype=np.float64)
            since = now - self._pulses[self._falls.searchsorted(now)]
            yield np.column_stack((block, np.clip(0.5 + since / _RISE_FRAMES, 0, 1)))
