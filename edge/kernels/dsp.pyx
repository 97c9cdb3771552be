# cython: boundscheck=False, wraparound=False, auto_pickle=False
"""Sample Entropy, the time-domain features and averaged spectra, on the processor's best vector path.

The functions in `edge.features` check and convert their arguments, and call these.
"""

from cpython.buffer cimport PyBUF_RECORDS_RO, PyBuffer_Release, PyObject_GetBuffer
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t, uintptr_t
from libc.stdlib cimport free

import sys

from edge.errors import InputError


cdef extern from "dsp_c/dsp.h" nogil:
    enum:
        MAX_PATHS, FEATURE_COUNT, MAX_SAMPLES
    ctypedef enum Outcome:
        DONE, BAD_SAMPLE, NO_MEMORY, INTERRUPTED
    ctypedef struct Rows:
        const char *first
        ptrdiff_t rows, row_bytes, length
        bint is_float32
    ctypedef struct Matches:
        int64_t a, b
    ctypedef struct SpectrumPlan
    ctypedef int (*Interrupted)() noexcept nogil
    ctypedef struct Path:
        const char *name
        Outcome (*count_matches)(Rows, ptrdiff_t, double, Interrupted, Matches *) noexcept nogil
        Outcome (*time_entropy)(Rows, Interrupted, double *) noexcept nogil
        SpectrumPlan *(*plan_spectrum)(ptrdiff_t) noexcept nogil
        Outcome (*mean_power)(const SpectrumPlan *, Rows, float *) noexcept nogil
    int gearwatch_usable_paths(const Path **)

cdef const Path *usable[MAX_PATHS]
cdef int usable_count = gearwatch_usable_paths(usable)
cdef const Path *in_use = usable[0]
cdef dict plans = {}
# NumPy spells out the native byte order in arrays that came from a file or were swapped.
cdef frozenset FLOAT_FORMATS = frozenset(
    [b"f", b"d", b"=f", b"=d"] + ([b"<f", b"<d"] if sys.byteorder == "little" else [b">f", b">d"])
)


def usable_paths():
    """The vector paths that this processor can run, fastest first."""
    return tuple([usable[number].name.decode() for number in range(usable_count)])


def path_in_use():
    return in_use.name.decode()


def use_path(name):
    """Switch the whole process to another path, for tests and benchmarks."""
    global in_use
    if name not in usable_paths():
        raise InputError(f"this processor has no {name!r} path. Use one of {', '.join(usable_paths())}.")
    in_use = usable[<int>usable_paths().index(name)]


cdef class Samples:
    """Holds an array's memory while the C code reads it."""

    cdef Py_buffer view
    cdef Rows rows

    def __cinit__(self, array):
        PyObject_GetBuffer(array, &self.view, PyBUF_RECORDS_RO)
        cdef Py_buffer *view = &self.view
        cdef int last = view.ndim - 1
        if last not in (0, 1) or <bytes>view.format not in FLOAT_FORMATS or not view.shape[last]:
            raise TypeError("expected rows of native float32 or float64")
        self.rows.first = <const char *>view.buf
        self.rows.rows = view.shape[0] if last else 1
        self.rows.row_bytes = view.strides[0] if self.rows.rows > 1 else 0
        self.rows.length = view.shape[last]
        self.rows.is_float32 = view.itemsize == 4
        if (<uintptr_t>view.buf | <uintptr_t>self.rows.row_bytes) % view.itemsize or (
            self.rows.length > 1 and view.strides[last] != view.itemsize
        ):
            raise TypeError("expected aligned, adjacent samples")

    def __dealloc__(self):
        PyBuffer_Release(&self.view)

    cdef Rows windows(self) except *:
        if self.rows.length > MAX_SAMPLES:
            raise InputError(
                f"Sample Entropy takes at most {MAX_SAMPLES:,} samples, not {self.rows.length:,}. "
                "Cut the signal into windows."
            )
        return self.rows


cdef extern from *:
    """
    /* Runs Python's signal handlers. An exception of theirs stays set until the GIL is taken back. */
    static int signal_raised(void) {
        PyGILState_STATE state = PyGILState_Ensure();
        int raised = PyErr_CheckSignals();
        PyGILState_Release(state);
        return raised;
    }
    static int pass_on_exception(void) { return -1; }
    """
    int signal_raised() noexcept nogil
    int pass_on_exception() except -1


cdef int check(Outcome outcome) except -1:
    if outcome == BAD_SAMPLE:
        raise InputError("the samples hold NaN, infinity or a value too large to square. Cut it out.")
    if outcome == NO_MEMORY:
        raise MemoryError
    return pass_on_exception() if outcome == INTERRUPTED else 0


def count_matches(x, Py_ssize_t m, r):
    """The pairs of templates that match over m + 1 samples, and over m. None for r is 0.2 deviations."""
    cdef Samples samples = Samples(x)
    cdef Rows rows = samples.windows()
    cdef double tolerance = -1 if r is None else r
    cdef const Path *path = in_use
    cdef Matches matches
    cdef Outcome outcome
    if m < 1 or rows.rows != 1 or not (r is None or tolerance >= 0):
        raise ValueError("expected one row, m >= 1 and r >= 0")
    with nogil:
        outcome = path.count_matches(rows, m, tolerance, signal_raised, &matches)
    check(outcome)
    return matches.a, matches.b


def time_entropy(windows, double[:, ::1] features):
    cdef Samples samples = Samples(windows)
    cdef Rows rows = samples.windows()
    cdef const Path *path = in_use
    cdef Outcome outcome
    if features.shape[0] != rows.rows or features.shape[1] != FEATURE_COUNT:
        raise ValueError("expected a row of features per window")
    with nogil:
        outcome = path.time_entropy(rows, signal_raised, &features[0, 0])
    check(outcome)


cdef class Plan:
    cdef const Path *path
    cdef SpectrumPlan *tables

    def __cinit__(self, Py_ssize_t segment):
        if segment < 64 or segment & (segment - 1) or segment > MAX_SAMPLES:
            raise InputError(f"a segment must be a power of two from 64 to {MAX_SAMPLES:,}, not {segment}.")
        self.path = in_use
        self.tables = in_use.plan_spectrum(segment)
        if not self.tables:
            raise MemoryError

    def __dealloc__(self):
        free(self.tables)


def mean_power(signals, Py_ssize_t segment, float[:, ::1] power):
    cdef Samples samples = Samples(signals)
    cdef Rows rows = samples.rows
    cdef Outcome outcome
    cdef Plan plan = plans.get(segment)
    if plan is None or plan.path != in_use:
        plans[segment] = plan = Plan(segment)
    if not rows.is_float32 or rows.length < segment:
        raise ValueError("expected float32 rows of at least a segment")
    if power.shape[0] != rows.rows or power.shape[1] != segment // 2 + 1:
        raise ValueError("expected a row of bins per signal")
    with nogil:
        outcome = plan.path.mean_power(plan.tables, rows, &power[0, 0])
    check(outcome)
