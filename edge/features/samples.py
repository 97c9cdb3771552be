"""Whatever a caller passes as samples, made fit for the kernels."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edge.errors import InputError


def real_array(samples: ArrayLike) -> NDArray[Any]:
    try:
        array = np.asarray(samples)
    except ValueError as error:
        raise InputError("the rows of samples differ in length. Cut them to one length.") from error
    if array.dtype.kind not in "fiub":
        raise InputError(f"samples must be real numbers, not {array.dtype}. Convert them first.")
    if array is not samples and np.ma.is_masked(samples):
        raise InputError("some samples are masked. Cut that stretch out.")
    return array


def kernel_rows(array: NDArray[Any]) -> NDArray[Any]:
    """The same values as native floats, adjacent along the last axis. Copied only if they are not so."""
    if array.dtype.char in "fd" and array.dtype.isnative:
        if array.strides[-1] == array.itemsize and array.flags.aligned:
            return array
        return array.copy()
    return array.astype(np.float64, order="C")
