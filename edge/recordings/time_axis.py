"""The sample rate that a column of times gives, and whether its steps are even."""

import math
from dataclasses import dataclass

import numpy as np

from edge.column import measure
from edge.recordings.raw import Signal
from edge.recordings.titles import LEAST_BARE_RATE_HZ

_MARKS_PER_PIECE = 64
_COARSEST = 0.002
"""Times that are rounded to more than this share of their span do not tell the rate."""


@dataclass(frozen=True)
class _Steps:
    span: float
    least: float
    most: float
    worst_frame: int
    drift: float
    """How far the times stray from a straight line."""
    precision: float
    """Of the number type that holds them."""


def rate_from_times(times: Signal) -> tuple[float | None, str]:
    """The mean rate, and what is doubtful about it. No rate where the unit of the times is not known."""
    steps, (quantity, size_s) = _survey(times), measure(times.column.unit)
    name = f"its time column {times.column.name!r}"
    if not 0 < steps.span < math.inf or math.isnan(steps.drift):
        return None, f"{name} does not rise, or has empty cells or NaN"
    mean, spread = steps.span / (times.frames - 1), steps.most - steps.least
    doubt = ""
    if not _is_even(steps, mean):
        doubt = (
            f"{name} has uneven steps, from {steps.least:.6g} to {steps.most:.6g} and worst before frame "
            f"{steps.worst_frame}, so samples may be missing"
        )
    rate_hz = 1 / (mean * size_s)
    if quantity != "time" and (times.column.unit or rate_hz < 0.999 * LEAST_BARE_RATE_HZ):
        return None, doubt
    return _roundest(rate_hz, 1e-12 if doubt else max(spread / steps.span, 1e-12)), doubt


def _survey(times: Signal) -> _Steps:
    least, most, least_at, most_at, done = math.inf, -math.inf, 0, 0, 0
    last = np.empty(0)
    marks: list[tuple[int, float]] = []
    precision = 0.0
    for piece in times.pieces():
        values = np.concatenate((last, piece))
        first = done - len(last)
        done, last = done + len(piece), values[-1:]
        if not np.isfinite(values).all():
            return _Steps(math.nan, 0, 0, 0, 0, 0)
        if len(steps := np.diff(values)):
            least, least_at = min((least, least_at), (float(steps.min()), first + 1 + int(steps.argmin())))
            most, most_at = max((most, most_at), (float(steps.max()), first + 1 + int(steps.argmax())))
            precision = max(precision, float(np.spacing(np.abs(piece).max())))
        places = np.linspace(0, len(values) - 1, min(_MARKS_PER_PIECE, len(values))).astype(int)
        marks += zip((first + places).tolist(), values[places].tolist(), strict=True)
    frames, marked = np.array(marks).T
    span = float(marked[-1] - marked[0])
    mean = span / max(done - 1, 1)
    drift = float(np.abs(marked - marked[0] - frames * mean).max())
    return _Steps(span, least, most, most_at if most - mean >= mean - least else least_at, drift, precision)


def _is_even(steps: _Steps, mean: float) -> bool:
    spread = steps.most - steps.least
    if max(spread, steps.drift) <= 0.5 * mean or max(spread, steps.drift) <= 2 * steps.precision:
        return True
    # Times that were printed with few decimals step by two neighbouring values. So do exact times with a
    # few samples missing or repeated, but nearly all of their steps are of one value.
    rounded = spread > 0 and abs(math.log10(spread) - round(math.log10(spread))) < 0.01
    mixed = steps.least >= 0 and 1.02 * steps.least < mean < 0.98 * steps.most
    neighbours = steps.least == 0 or spread <= 1.01 * steps.least
    return rounded and mixed and neighbours and steps.drift <= 1.01 * spread <= _COARSEST * steps.span


def _roundest(value: float, tolerance: float) -> float:
    """Rounded times leave 48,000 Hz as 48,000.02, which would cost a needless change of rate."""
    candidates = (float(f"{value:.{digits}g}") for digits in range(3, 18))
    return next(each for each in candidates if abs(each - value) <= tolerance * value)
