"""Seven time-domain features and exact Sample Entropy."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edge.arrays import Float64
from edge.errors import InputError
from edge.features.samples import kernel_rows, real_array
from edge.kernels import dsp

WINDOW = 1024
FEATURE_NAMES = (
    "mean",
    "root_square_amplitude",
    "rms",
    "peak",
    "standard_deviation",
    "clearance_factor",
    "shape_factor",
    "sample_entropy",
)
# Samples converted at a time, so that a copy stays in the cache whatever the input's size.
_BATCH_SAMPLES = 1 << 17


def windows_of(samples: NDArray[Any], length: int = WINDOW) -> NDArray[Any]:
    """A view with a row per window. Windows do not overlap, and the remainder is dropped."""
    return samples[: len(samples) - len(samples) % length].reshape(-1, length)


def match_counts(x: ArrayLike, m: int = 2, r: float | None = None) -> tuple[int, int]:
    """Sample Entropy's A and B.

    B is the number of pairs among the first `len(x) - m` templates whose `m` samples all differ by at most
    `r`. A is the number of those that still match at `m + 1`.
    """
    samples = real_array(x)
    if samples.ndim != 1 or not samples.size:
        raise InputError(f"x must be one row of samples, not of shape {samples.shape}.")
    if not isinstance(m, int | Integral) or m < 1:
        raise InputError(f"m must be a whole number from 1, not {m!r}.")
    if r is not None and not (isinstance(r, float | Real) and r >= 0):
        raise InputError(f"r must be a tolerance of 0 or more, not {r!r}.")
    return dsp.count_matches(kernel_rows(samples), min(m, samples.size), r)


def sample_entropy(x: ArrayLike, m: int = 2, r: float | None = None) -> float:
    """Exact Sample Entropy, `-ln(A / B)`: infinite where only A is 0, and NaN where B is too.

    `r` is an absolute tolerance, by default 0.2 of the standard deviation (with N - 1).
    """
    a, b = match_counts(x, m, r)
    return math.log(b / a) if a else math.inf if b else math.nan


def time_entropy_features(windows: ArrayLike) -> Float64:
    """The features of `FEATURE_NAMES`, a row per window. One window alone gives one row.

    They are always finite. Where no templates match, the entropy is the largest that the window's length
    allows. A flat window has an entropy of 0 and factors of 1.
    """
    rows = real_array(windows)
    if rows.ndim not in (1, 2) or not rows.shape[-1]:
        raise InputError(f"windows must be a row of samples each, not of shape {rows.shape}.")
    rows = rows.reshape(-1, rows.shape[-1])
    features = np.empty((len(rows), len(FEATURE_NAMES)))
    batch = max(1, _BATCH_SAMPLES // rows.shape[1])
    for start in range(0, len(rows), batch):
        dsp.time_entropy(kernel_rows(rows[start : start + batch]), features[start : start + batch])
    return features
