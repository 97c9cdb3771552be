#include "dsp.h"

#ifdef HAVE_X86_PATHS
#include <cpuid.h>

enum { YMM_STATE = 0x06, ZMM_STATE = 0xE6 };

/* The processor must have the instructions, and the operating system must save their registers.
 * __builtin_cpu_supports would do, but needs a run-time library that not every toolchain links. */
static int x86_offers(unsigned leaf_7_bits, unsigned state)
{
    const unsigned leaf_1_bits = bit_OSXSAVE | bit_AVX | bit_FMA;
    unsigned a, b, c, d;
    if (!__get_cpuid(1, &a, &b, &c, &d) || (c & leaf_1_bits) != leaf_1_bits)
        return 0;
    if (!__get_cpuid_count(7, 0, &a, &b, &c, &d) || (b & leaf_7_bits) != leaf_7_bits)
        return 0;
    __asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    return (a & state) == state;
}
#endif

int gearwatch_usable_paths(const Path *paths[MAX_PATHS])
{
    int count = 0;
#if defined(EMULATE_AVX512)
    paths[count++] = &gearwatch_avx512;
#elif defined(HAVE_X86_PATHS)
    if (x86_offers(bit_AVX2 | bit_AVX512F | bit_AVX512BW, ZMM_STATE))
        paths[count++] = &gearwatch_avx512;
    if (x86_offers(bit_AVX2, YMM_STATE))
        paths[count++] = &gearwatch_avx2;
#endif
#ifdef HAVE_NEON_PATH
    paths[count++] = &gearwatch_neon;
#endif
    paths[count++] = &gearwatch_portable;
    return count;
}
