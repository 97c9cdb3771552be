# cython: boundscheck=False, wraparound=False, cdivision=True
"""Numbers as CSV. Python's formatting would take a third as long as finding the features does."""

from libc.math cimport fabs
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

cdef enum:
    MAX_DIGITS = 15
    MAX_DECIMALS = 22  # The last power of ten that a double holds exactly.
    MAX_CELL = MAX_DECIMALS + 4

cdef double[MAX_DECIMALS + 1] POWERS = [float(10**power) for power in range(MAX_DECIMALS + 1)]


cdef inline char *put_number(char *out, double value, int digits) noexcept nogil:
    """Returns the end of the text, or NULL for a number that needs an exponent."""
    cdef double size = fabs(value)
    cdef int decimals = 0 if size == 0 else digits - 1, count = 0, place
    cdef char backwards[MAX_CELL]
    if not size < POWERS[MAX_DIGITS]:
        return NULL
    while decimals and size * POWERS[decimals] >= POWERS[digits]:
        decimals -= 1
    while size and size * POWERS[decimals] < POWERS[digits - 1]:
        if decimals == MAX_DECIMALS:
            return NULL
        decimals += 1
    cdef uint64_t whole = <uint64_t>(size * POWERS[decimals] + 0.5)
    while decimals and whole % 10 == 0:
        whole //= 10
        decimals -= 1
    while whole or count <= decimals:
        backwards[count] = c"0" + whole % 10
        whole //= 10
        count += 1
    if value < 0:
        out[0] = c"-"
        out += 1
    for place in range(count - 1, -1, -1):
        out[0] = backwards[place]
        out[1] = c"."
        out += 2 if place == decimals and place else 1
    return out


def csv_lines(list prefixes, const double[:, :] numbers, int digits):
    """A line per row: the next of `prefixes` in turn, and then the numbers, to `digits` significant digits."""
    if not 1 <= digits <= MAX_DIGITS or not numbers.shape[1]:
        raise ValueError("expected 1 to 15 digits and at least one column")
    cdef bytes prefix
    cdef Py_ssize_t row, column, line_bytes = max(map(len, prefixes)) + numbers.shape[1] * MAX_CELL
    cdef bytearray text = bytearray(numbers.shape[0] * line_bytes)
    cdef char *start = text
    cdef char *out = start
    cdef char *end
    for row in range(numbers.shape[0]):
        prefix = prefixes[row % len(prefixes)]
        out = put_bytes(out, prefix)
        for column in range(numbers.shape[1]):
            end = put_number(out, numbers[row, column], digits)
            out = end if end else put_bytes(out, f"{numbers[row, column]:.{digits}g}".encode())
            out[0] = c"," if column + 1 < numbers.shape[1] else c"\n"
            out += 1
    return start[: out - start]


cdef inline char *put_bytes(char *out, bytes text) noexcept:
    memcpy(out, <char *>text, len(text))
    return out + len(text)
