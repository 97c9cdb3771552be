"""Rounding weights to int8 so that their errors cancel on the data, after Frantar et al. (GPTQ, 2022)."""

import numpy as np

from training.ssae.layers import Floats

_MOST_INPUTS = 256
"""In a wider layer the errors average out by themselves."""


def round_weights(weights: Floats, inputs: Floats) -> Floats:
    """`weights` is in steps, a row per input. Each row's error is handed on to the rows not yet rounded.

    Inputs that move together, as RMS and standard deviation do, get large weights of opposite sign, and
    rounding those one by one shifts the boundary between labels.
    """
    if len(weights) > _MOST_INPUTS or len(inputs) < 2:
        return np.rint(weights)
    covariance = np.atleast_2d(np.cov(inputs, rowvar=False))
    covariance += np.eye(len(weights)) * (0.01 * covariance.diagonal().mean() + 1e-12)
    spreading = np.linalg.cholesky(np.linalg.inv(covariance))
    rounded = weights.astype(np.float64)
    for row in range(len(weights)):
        error = rounded[row] - np.rint(rounded[row]).clip(-127, 127)
        rounded[row:] -= np.outer(spreading[row:, row] / spreading[row, row], error)
    return np.rint(rounded)
