# cython: boundscheck=False, wraparound=False
"""Match counts for Sample Entropy."""

from libc.math cimport fabs


def count_matches(const double[::1] x, Py_ssize_t m, double r):
    cdef Py_ssize_t lag, i, run, n = x.shape[0]
    cdef long long a = 0, b = 0
    with nogil:
        for lag in range(1, n - m):
            run = 0
            for i in range(n - lag):
                b += run >= m
                run = (run + 1) * (fabs(x[i] - x[i + lag]) <= r)
                a += run > m
    return a, b
