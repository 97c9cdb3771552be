# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
"""Reading periodic signals between their samples."""

import numpy as np

cdef enum:
    TAPS = 6
    BLOCK = 256


def interpolate(const float[:, ::1] rows, const double[::1] positions):
    """Each row at `positions`, by a polynomial through six samples. The rows repeat beyond their ends."""
    cdef Py_ssize_t length = rows.shape[1], count = positions.shape[0]
    if length < TAPS:
        raise ValueError("rows need six samples or more")
    if count and not np.abs(positions).max() < 1e15:
        raise ValueError("positions must be finite")
    result = np.empty((rows.shape[0], count), np.float32)
    cdef float[:, ::1] out = result
    cdef float weights[BLOCK][TAPS]
    cdef Py_ssize_t firsts[BLOCK]
    cdef Py_ssize_t start = 0, size, i, row, tap, first
    cdef float total
    cdef const float* x
    cdef const float* w
    with nogil:
        while start < count:
            size = min(<Py_ssize_t>BLOCK, count - start)
            for i in range(size):
                firsts[i] = _weigh(positions[start + i], length, weights[i])
            for row in range(rows.shape[0]):
                for i in range(size):
                    first, w = firsts[i], weights[i]
                    if first + TAPS <= length:
                        x = &rows[row, first]
                        total = (x[0] * w[0] + x[1] * w[1]) + (x[2] * w[2] + x[3] * w[3]) + (x[4] * w[4] + x[5] * w[5])
                    else:
                        total = 0
                        for tap in range(TAPS):
                            total += rows[row, (first + tap) % length] * w[tap]
                    out[row, start + i] = total
            start += size
    return result


cdef inline Py_ssize_t _weigh(double position, Py_ssize_t length, float* w) noexcept nogil:
    """Lagrange's weights, and the index of the sample that the first one belongs to."""
    cdef Py_ssize_t whole = <Py_ssize_t>position
    whole -= position < whole
    cdef float c = <float>(position - whole)
    cdef float a = c + <float>2, b = c + <float>1, d = c - <float>1, e = c - <float>2, f = c - <float>3
    cdef float ab = a * b, cd = c * d, ef = e * f
    w[0] = b * cd * ef * <float>(-1.0 / 120)
    w[1] = a * cd * ef * <float>(1.0 / 24)
    w[2] = ab * d * ef * <float>(-1.0 / 12)
    w[3] = ab * c * ef * <float>(1.0 / 12)
    w[4] = ab * cd * f * <float>(-1.0 / 24)
    w[5] = ab * cd * e * <float>(1.0 / 120)
    whole -= 2
    if whole < 0 or whole >= length:
        whole = (whole % length + length) % length
    return whole
