"""Seven time-domain features and exact Sample Entropy."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edge.arrays import Float64
from edge.errors import InputError
from edge.kernels import entropy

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


def windows_of(samples: NDArray[Any], length: int = WINDOW) -> NDArray[Any]:
    """A view with a row per window. Windows do not overlap, and the remainder is dropped."""
    return samples[: len(samples) - len(samples) % length].reshape(-1, length)


def sample_entropy(x: ArrayLike, m: int = 2, r: float | None = None) -> float:
    samples = np.ascontiguousarray(x, np.float64)
    if not np.isfinite(samples).all():
        raise InputError("the samples hold NaN or infinity.")
    a, b = entropy.count_matches(samples, m, 0.2 * samples.std(ddof=1) if r is None else r)
    return math.log(b / a) if a else math.inf if b else math.nan


def time_entropy_features(windows: ArrayLike) -> Float64:
    x = np.atleast_2d(np.asarray(windows, np.float64))
    ceiling = math.log(max(1, math.comb(x.shape[1] - 2, 2)))
    entropies = np.nan_to_num([sample_entropy(row) for row in x], nan=ceiling, posinf=ceiling)
    size = np.abs(x)
    root, rms, peak = np.sqrt(size).mean(1) ** 2, np.sqrt((x * x).mean(1)), size.max(1)
    clearance = np.divide(peak, root, out=np.ones(len(x)), where=peak > 0)
    shape = np.divide(rms, size.mean(1), out=np.ones(len(x)), where=peak > 0)
    return np.column_stack((x.mean(1), root, rms, peak, x.std(1, ddof=1), clearance, shape, entropies))
