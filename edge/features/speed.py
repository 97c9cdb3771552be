"""The speed and angle of the shaft from a tachometer, followed from capture to capture."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from edge.arrays import Float32, Float64
from edge.capture import Capture
from edge.features.mains import MAINS_HZ, TOLERANCE
from edge.features.pulse_edges import Levels, find_edges, lead_in_frames, usual_levels
from edge.features.pulse_train import Train, number_pulses, pulse_turns, repeats
from edge.features.rotation import Rotation

SLOWEST_HZ = 0.1

_FEWEST_STEADY, _FEWEST_CLEAN, _FEWEST_ANY = 4, 6, 12
"""Pulses that must keep a beat to count as a speed. A few stray pops may keep a rough one by chance."""
_STEADY = 0.03
_KEPT_EDGES, _KEPT_TURNS = 16, 4
_SURE_PULSES, _BRIDGED_PULSES, _BRIDGED_S = 3, 4.5, 0.05
"""A gap is counted with certainty up to the first, and bridged up to the longer of the others."""
_FEWEST_PRESENT = 0.7
_SPAN_S = 0.1
_WEAKEST, _WEAKEST_SOFT, _WEAKEST_AT_MAINS = 0.0005, 0.002, 0.02
"""Swings in the column's own unit: volts, or shares of full scale."""
_RECENT_S = 0.25


@dataclass(frozen=True, eq=False)
class _Trace:
    """The recent edges at one pair of levels. Frames count from the start of the current capture."""

    levels: Levels
    edges: Float64
    armed: bool = True
    sharp: bool = False
    crisp: bool = True
    train: Train | None = None


class SpeedTracker:
    """Give it every capture in order. It starts afresh by itself where one does not follow on."""

    def __init__(self, pulses_per_rev: int, slowest_hz: float = SLOWEST_HZ) -> None:
        self._pulses_per_rev = pulses_per_rev
        self._longest_period_s = 1 / (slowest_hz * pulses_per_rev)
        self.reset()

    def reset(self) -> None:
        self.waiting = True
        """After an update without a speed: a shaft at `slowest_hz` or more could still explain that."""
        self._expected: tuple[int, float] | None = None
        self._lead_in: Float32 = np.empty(0, np.float32)
        self._trace: _Trace | None = None
        self._listened_s = 0.0
        self._proven_swing = 0.0
        self._sure = False

    def update(self, capture: Capture) -> Rotation | None:
        signal, rate_hz = capture.tachometer, capture.rate_hz
        if self._expected != (capture.first_index, rate_hz):
            self.reset()
        extremes = Levels(0, math.nan) if signal is None else Levels(float(signal.min()), float(signal.max()))
        if signal is None or not math.isfinite(extremes.swing):
            self.reset()
            self.waiting = False
            return None
        self._expected = (capture.first_index + capture.frames, rate_hz)
        self._listened_s += capture.duration_s

        before = self._trace
        trace = self._follow(signal, extremes, rate_hz)
        rotation = None
        if trace.train is not None:
            train, joined = _join(trace.train, before.train if before else None)
            trace = replace(trace, train=train)
            rotation = self._rotation(train, capture, joined)
            self._proven_swing = trace.levels.swing
        self._sure &= rotation is not None
        alive = self._is_alive(trace, capture)
        self.waiting = rotation is None and self._may_be_slow(trace, alive, capture)
        self._trace = self._carried(trace, capture.frames) if alive else None
        self._lead_in = signal[-lead_in_frames(rate_hz) :].copy()
        return rotation

    def _follow(self, signal: Float32, extremes: Levels, rate_hz: float) -> _Trace:
        """The first choice of levels that gives a credible train; else the first choice."""
        joined, start = np.concatenate((self._lead_in, signal)), max(len(self._lead_in) - 1, 0)
        attempts = []
        for before in self._starts(signal, extremes):
            found = find_edges(joined, start, before.levels, before.armed, rate_hz)
            edges = np.concatenate((before.edges, found.frames - len(self._lead_in)))
            sharp = found.sharp if len(found.frames) else before.sharp
            trace = _Trace(before.levels, edges, found.armed, sharp, before.crisp and found.crisp)
            trace = replace(trace, train=self._credible_train(trace, before.train is not None, rate_hz))
            if trace.train is not None and self._reaches(trace.train, len(signal), rate_hz):
                return trace
            attempts.append(trace)
        return attempts[0]

    def _starts(self, signal: Float32, extremes: Levels) -> Iterator[_Trace]:
        held = self._trace
        # Between the pulses of a slow shaft there is only noise, which must not set the levels.
        if held and (held.train is not None or held.levels.covers(extremes)):
            yield held
        yield _Trace(extremes, np.empty(0))
        if not extremes.resembles(usual := usual_levels(signal)):
            yield _Trace(usual, np.empty(0))

    def _credible_train(self, trace: _Trace, locked: bool, rate_hz: float) -> Train | None:
        if len(trace.edges) < _FEWEST_STEADY:
            return None
        if (train := number_pulses(trace.edges, self._pulses_per_rev)) is None:
            return None
        if train.numbers[-1] >= len(train):
            gaps = np.diff(train.numbers) > _BRIDGED_PULSES
            gaps &= np.diff(train.frames) > _BRIDGED_S * rate_hz
            train = train.since(int(np.flatnonzero(gaps).max(initial=-1)) + 1)
            if len(train) < _FEWEST_PRESENT * (train.numbers[-1] - train.numbers[0]):
                return None
        if len(train) < _FEWEST_ANY and not _is_enough(trace, train, locked):
            return None
        return None if self._is_pickup(trace, train, rate_hz) else train

    def _is_pickup(self, trace: _Trace, train: Train, rate_hz: float) -> bool:
        """What an open input hears: a faint tone, or mains frequency without sharp and tall pulses."""
        if trace.sharp and trace.levels.swing >= max(_WEAKEST_AT_MAINS, self._proven_swing / 4):
            return False
        if trace.levels.swing < max(_WEAKEST if trace.sharp else _WEAKEST_SOFT, self._proven_swing / 20):
            return True
        recent = int(train.frames.searchsorted(train.frames[-1] - _RECENT_S * rate_hz))
        train = train.since(min(recent, len(train) - 2))
        span = train.frames[-1] - train.frames[0]
        pulse_hz = rate_hz * (train.numbers[-1] - train.numbers[0]) / span
        tolerance = 2 * TOLERANCE + np.ptp(train.periods) / span
        for mains_hz in MAINS_HZ:
            harmonic = round(pulse_hz / mains_hz)
            if 1 <= harmonic <= 12 and abs(pulse_hz / (harmonic * mains_hz) - 1) < tolerance:
                # A high harmonic of hum rides on the lower ones, which makes its edges uneven.
                return harmonic <= 3 or bool(train.periods.std() > 0.01 * train.periods.mean())
        return False

    def _period(self, train: Train) -> float:
        """The longest interval of the last revolution."""
        return float(train.since(-self._pulses_per_rev - 1).periods.max())

    def _reaches(self, train: Train, frames: int, rate_hz: float) -> bool:
        silence = frames - train.frames[-1]
        return bool(silence <= _BRIDGED_S * rate_hz or silence <= _BRIDGED_PULSES * self._period(train))

    def _is_alive(self, trace: _Trace, capture: Capture) -> bool:
        """Whether the edges so far are worth carrying into the next capture."""
        if trace.train is not None:
            return self._reaches(trace.train, capture.frames, capture.rate_hz)
        if not len(trace.edges) or np.count_nonzero(trace.edges >= 0) > 2 * _KEPT_EDGES:
            return False
        return bool(capture.frames - trace.edges[-1] <= self._longest_period_s * capture.rate_hz)

    def _may_be_slow(self, trace: _Trace, alive: bool, capture: Capture) -> bool:
        if trace.train is not None:
            return alive
        if alive and len(trace.edges) < max(_FEWEST_ANY, min(2 * self._pulses_per_rev + 1, _KEPT_EDGES)):
            return True
        return not self._proven_swing and self._listened_s < self._longest_period_s

    def _carried(self, trace: _Trace, frames: int) -> _Trace:
        kept = max(_KEPT_EDGES, _KEPT_TURNS * self._pulses_per_rev + 1)
        train = trace.train and Train(trace.train.frames[-kept:] - frames, trace.train.numbers[-kept:])
        return replace(trace, edges=trace.edges[-kept:] - frames, train=train)

    def _rotation(self, train: Train, capture: Capture, joined: bool) -> Rotation | None:
        per_rev, frames = self._pulses_per_rev, capture.frames
        # An overdue pulse may mean that the shaft has stopped, so not much of a capture may rest on one.
        unseen = max(train.frames[0], frames - train.frames[-1])
        excess = unseen - 0.1 * frames
        if (excess > 0 and excess > 1.25 * self._period(train)) or not self._reaches(
            train, frames, capture.rate_hz
        ):
            return None
        if train.numbers[-1] - train.numbers[0] < 2 * per_rev and not repeats(train.periods, 1):
            return None
        turns = pulse_turns(train, per_rev)
        first = max(int(train.frames.searchsorted(0, "right")) - 1, 0)
        knot_frames, knot_turns = _spanning(train.frames, turns, first, frames, min(per_rev, 3))
        start, end = np.interp((0, frames), knot_frames, knot_turns)
        speed_hz = float(end - start) / capture.duration_s
        span = (
            per_rev * math.ceil(_SPAN_S * speed_hz) if speed_hz > 4 else round(_SPAN_S * speed_hz * per_rev)
        )
        change = _speed_range(train.frames, turns, first, span, frames) * capture.rate_hz / speed_hz
        sure = bool(np.diff(train.numbers[first:]).max(initial=1) <= _SURE_PULSES)
        continuous, self._sure = joined and sure and self._sure, sure
        return Rotation(speed_hz, change, knot_frames, knot_turns, measured=True, continuous=continuous)


def _is_enough(trace: _Trace, train: Train, locked: bool) -> bool:
    """Whether a short train may be believed."""
    if len(train) < _FEWEST_STEADY or not trace.crisp:
        return False
    if locked:
        return True
    if not len(trace.edges) == len(train) == train.numbers[-1] + 1:
        return False
    return len(train) >= _FEWEST_CLEAN or bool(np.ptp(train.periods) < _STEADY * train.periods[0])


def _join(train: Train, before: Train | None) -> tuple[Train, bool]:
    """Number the pulses on from the train before, and say whether the two agree on those they share."""
    if before is None:
        return train, False
    at = np.minimum(train.frames.searchsorted(before.frames), len(train) - 1)
    shared = train.frames[at] == before.frames
    shifts = before.numbers[shared] - train.numbers[at[shared]]
    if not len(shifts):
        return train, False
    return Train(train.frames, train.numbers + shifts[-1]), bool((shifts[-4:] == shifts[-1]).all())


def _spanning(frames: Float64, turns: Float64, first: int, end: int, reach: int) -> tuple[Float64, Float64]:
    """The knots from `first` on, carried out to both ends of the capture at the speed of `reach` pulses."""

    def beyond(near: int, far: int, frame: float) -> float:
        slope = (turns[near] - turns[far]) / (frames[near] - frames[far])
        return float(turns[near] + slope * (frame - frames[near]))

    head = ([0.0], [beyond(0, reach, 0)]) if frames[first] > 0 else ([], [])
    return (
        np.concatenate((head[0], frames[first:], [end])),
        np.concatenate((head[1], turns[first:], [beyond(-1, -1 - reach, end)])),
    )


def _speed_range(frames: Float64, turns: Float64, first: int, span: int, length: int) -> float:
    """Highest less lowest speed in turns a frame, each taken over `span` pulses to average out jitter."""
    span = max(1, min(span, (len(frames) - 1) // 2))
    first = max(0, min(first, len(frames) - 1 - 2 * span))
    frames, turns = frames[first:], turns[first:]
    speeds = (turns[span:] - turns[:-span]) / (frames[span:] - frames[:-span])
    # The spans' centres cover less than a capture on a fast shaft and more on a slow one.
    covered = (frames[-1] + frames[-1 - span] - frames[span] - frames[0]) / 2
    return float((speeds.max() - speeds.min()) * min(length / covered, 2.0))
