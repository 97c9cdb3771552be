# cython: boundscheck=False, wraparound=False, cdivision=True
"""A ring of sample blocks in memory that one writer and one reader share, in one process or two.

Each side owns one counter, of the bytes it has passed, and only reads the other's. Neither ever waits:
a writer that finds no room drops its block, and the reader learns of that from the next block's index.
"""

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport uint32_t, uint64_t, uintptr_t
from libc.string cimport memcpy

cdef extern from *:
    """
    #if defined(_MSC_VER)
    #include <intrin.h>
    #define load_acquire(p) ((uint64_t)_InterlockedCompareExchange64((volatile __int64 *)(p), 0, 0))
    #define store_release(p, v) ((void)_InterlockedExchange64((volatile __int64 *)(p), (__int64)(v)))
    #else
    #define load_acquire(p) __atomic_load_n(p, __ATOMIC_ACQUIRE)
    #define store_release(p, v) __atomic_store_n(p, v, __ATOMIC_RELEASE)
    #endif
    """
    uint64_t load_acquire(uint64_t *) nogil
    void store_release(uint64_t *, uint64_t) nogil

# The two sides' counters lie a cache line apart.
cdef struct Counters:
    uint64_t written
    uint64_t overruns
    uint64_t apart[6]
    uint64_t read

cdef struct Record:
    uint64_t first_index
    double time_s
    uint32_t size
    uint32_t flags


cdef class Ring:
    cdef unsigned char[::1] memory
    cdef Counters *counters
    cdef unsigned char *data
    cdef size_t capacity

    def __cinit__(self, unsigned char[::1] memory not None):
        if <size_t>memory.shape[0] <= sizeof(Counters) + sizeof(Record) or <uintptr_t>&memory[0] % 8:
            raise ValueError("a ring needs zeroed memory of over 96 bytes, aligned to 8")
        self.memory = memory
        self.counters = <Counters *>&memory[0]
        self.data = &memory[0] + sizeof(Counters)
        self.capacity = memory.shape[0] - sizeof(Counters)

    @property
    def overruns(self):
        return load_acquire(&self.counters.overruns)

    cpdef bint has_room(self, size_t size):
        cdef uint64_t used = self.counters.written - load_acquire(&self.counters.read)
        return used + sizeof(Record) + size <= self.capacity

    def write(self, const unsigned char[::1] block not None, uint64_t first_index, double time_s, uint32_t flags):
        cdef Record record = Record(first_index, time_s, block.shape[0], flags)
        cdef uint64_t at = self.counters.written
        if not self.has_room(block.shape[0]):
            store_release(&self.counters.overruns, self.counters.overruns + 1)
            return False
        with nogil:
            self.put(at, <const unsigned char *>&record, sizeof(Record))
            self.put(at + sizeof(Record), &block[0], record.size)
            store_release(&self.counters.written, at + sizeof(Record) + record.size)
        return True

    def read(self):
        cdef Record record
        cdef uint64_t at = self.counters.read
        cdef uint64_t waiting = load_acquire(&self.counters.written) - at
        if not waiting:
            return None
        self.get(at, <unsigned char *>&record, sizeof(Record))
        if not sizeof(Record) + <uint64_t>record.size <= waiting <= self.capacity:
            raise ValueError("the ring's memory was overwritten")
        block = PyBytes_FromStringAndSize(NULL, record.size)
        cdef unsigned char *target = <unsigned char *>PyBytes_AS_STRING(block)
        with nogil:
            self.get(at + sizeof(Record), target, record.size)
            store_release(&self.counters.read, at + sizeof(Record) + record.size)
        return block, record.first_index, record.time_s, record.flags

    cdef void put(self, uint64_t at, const unsigned char *source, size_t size) noexcept nogil:
        cdef size_t start = at % self.capacity
        cdef size_t first = min(size, self.capacity - start)
        memcpy(self.data + start, source, first)
        memcpy(self.data, source + first, size - first)

    cdef void get(self, uint64_t at, unsigned char *target, size_t size) noexcept nogil:
        cdef size_t start = at % self.capacity
        cdef size_t first = min(size, self.capacity - start)
        memcpy(target, self.data + start, first)
        memcpy(target + first, self.data, size - first)
