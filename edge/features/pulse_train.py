"""Edges made into a numbered train of pulses: doubles dropped, missing ones counted, spacing learned."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge.arrays import Float64, Indices

_EVEN = 0.15
"""Intervals that differ by less than this share need no repair."""
_BOUNCE, _ON_BEAT, _OFF_BEAT = 0.3, 0.08, 0.35
"""In periods: how soon an edge is a double, and the least and most that a pulse may miss its beat by."""
_MOST_REPAIRS = 0.3
_MOST_SCATTER = 0.08
_NEIGHBOURS = 15
_FEWEST_TO_REPAIR = 7


@dataclass(frozen=True, eq=False)
class Train:
    frames: Float64
    numbers: Indices
    """They skip where pulses are missing."""

    def __len__(self) -> int:
        return len(self.frames)

    @property
    def periods(self) -> Float64:
        return (self.frames[1:] - self.frames[:-1]) / (self.numbers[1:] - self.numbers[:-1])

    def since(self, first: int) -> "Train":
        return Train(self.frames[first:], self.numbers[first:])


def number_pulses(edges: Float64, pulses_per_rev: int) -> Train | None:
    """None where the edges keep no beat, as those of noise do not."""
    intervals = edges[1:] - edges[:-1]
    if repeats(intervals, 1) or (repeats(intervals, pulses_per_rev) and _has_no_bounce(intervals)):
        return Train(edges, np.arange(len(edges)))
    if len(edges) < _FEWEST_TO_REPAIR:
        return None
    apart = edges[np.append(True, intervals > _BOUNCE * _neighbours(intervals)[:, _NEIGHBOURS * 2 // 3])]
    intervals = np.diff(apart)
    # Noise is ragged enough to be refused before the slow walk.
    if len(apart) < _FEWEST_TO_REPAIR or _scatter(intervals, pulses_per_rev) > 4 * _MOST_SCATTER:
        return None
    periods = _neighbours(intervals)[:, _NEIGHBOURS // 3 : -(_NEIGHBOURS // 3)].mean(axis=1)
    misses = np.abs(intervals / periods - 1)
    tolerance = min(max(3 * float(np.median(misses)), _ON_BEAT), _OFF_BEAT)
    edges = edges[edges >= apart[np.argmax(misses < tolerance)]]
    train = _walk(edges, np.interp(edges, apart[1:], periods), tolerance)
    if len(train) < _FEWEST_TO_REPAIR - 1:
        return None
    train = _without_strays(train)
    repairs = max(len(apart) - len(train), 0) + np.count_nonzero(np.diff(train.numbers) > 1)
    if repairs > _MOST_REPAIRS * len(apart):
        return None
    return train if _scatter(train.periods, pulses_per_rev) <= _MOST_SCATTER else None


def repeats(intervals: Float64, lag: int) -> bool:
    """Whether each interval is like the one `lag` before it."""
    if len(intervals) < 2 * lag:
        return False
    return bool(np.abs(intervals[lag:] / intervals[:-lag] - 1).max() < _EVEN)


def _has_no_bounce(intervals: Float64) -> bool:
    ratios = intervals[1:] / intervals[:-1]
    return bool(ratios.min() > _BOUNCE and ratios.max() < 1 / _BOUNCE)


def _scatter(intervals: Float64, pulses_per_rev: int) -> float:
    lags = {1, pulses_per_rev} if len(intervals) >= 2 * pulses_per_rev + 2 else {1}
    return min(float(np.median(np.abs(np.log(intervals[lag:] / intervals[:-lag])))) for lag in lags)


def _neighbours(intervals: Float64) -> Float64:
    """For each interval, those around it in order of length."""
    padded = np.pad(intervals, _NEIGHBOURS // 2, mode="reflect")
    return np.sort(sliding_window_view(padded, _NEIGHBOURS), axis=1)


def _walk(edges: Float64, periods: Float64, tolerance: float) -> Train:
    """From pulse to pulse, take the edge that is nearest to the beat."""
    times = [*edges.tolist(), np.inf]
    frames, numbers = [times[0]], [0]
    for time, following, period in zip(times[1:], times[2:], periods[1:].tolist(), strict=False):
        beats, onward = (time - frames[-1]) / period, (following - time) / period
        count = round(beats)
        miss = abs(beats - count)
        # An edge off the beat is a pulse all the same where the next one keeps time with it.
        fits = miss < tolerance or (miss < _OFF_BEAT and abs(onward - 1) < tolerance)
        if count and fits and miss <= abs(beats + onward - count):
            frames.append(time)
            numbers.append(numbers[-1] + count)
    return Train(np.array(frames), np.array(numbers))


def _without_strays(train: Train) -> Train:
    """Drop a false pulse that stood in for a missing one: it is out of line with both its neighbours."""
    periods = train.periods
    kinks = np.abs(np.diff(periods)) / periods[1:]
    around = np.pad(kinks, 1)
    stray = (kinks > max(_ON_BEAT, 5 * float(np.median(kinks)))) & (
        kinks >= np.maximum(around[:-2], around[2:])
    )
    kept = ~np.pad(stray, 1)
    return Train(train.frames[kept], train.numbers[kept])


def pulse_turns(train: Train, pulses_per_rev: int) -> Float64:
    """The shaft's angle at each pulse, allowing for marks that are unevenly spaced."""
    numbers = train.numbers - train.numbers[0]
    if pulses_per_rev == 1 or numbers[-1] < 2 * pulses_per_rev:
        return train.numbers / pulses_per_rev
    # The mean time of one revolution's pulses does not depend on their spacing.
    sums = np.interp(np.arange(-1, numbers[-1] + 1), numbers, train.frames - train.frames[0]).cumsum()
    centres = (sums[pulses_per_rev:] - sums[:-pulses_per_rev]) / pulses_per_rev + train.frames[0]
    inside = slice(*train.frames.searchsorted(centres[[0, -1]]))
    even = np.interp(train.frames[inside], centres, np.arange(len(centres)) + (pulses_per_rev - 1) / 2)
    marks = train.numbers % pulses_per_rev
    seen = np.bincount(marks[inside], minlength=pulses_per_rev)
    offsets = np.bincount(marks[inside], even - numbers[inside], pulses_per_rev) / np.maximum(seen, 1)
    turns: Float64 = (train.numbers + offsets[marks]) / pulses_per_rev
    return turns
