/* Included first by each path, after it has defined TARGET: the attribute that allows its instructions. */
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#ifdef __GNUC__
#define INLINE static inline __attribute__((always_inline)) TARGET
/* A step of its own in a profile and in tools/estimate_cycles.py. */
#define STEP static __attribute__((noinline)) TARGET
#ifdef __clang__
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 16")
#endif
#define UNROLLED_4 _Pragma("GCC unroll 4")
/* Left as a loop, which GCC vectorises more surely than its unrolled body. */
#define ROLLED _Pragma("GCC unroll 1")
#else
#define INLINE static inline
#define STEP static
#define UNROLLED
#define UNROLLED_4
#define ROLLED
#endif

enum { ALIGNMENT = 64 };

/* Takes the next aligned array out of one allocation. */
static inline void *carve(char **rest, size_t bytes)
{
    char *start = *rest + (ALIGNMENT - (uintptr_t)*rest % ALIGNMENT);
    *rest = start + bytes;
    return start;
}

static inline int ceil_log2(ptrdiff_t n)
{
    int bits = 0;
    while ((ptrdiff_t)1 << bits < n)
        bits++;
    return bits;
}
