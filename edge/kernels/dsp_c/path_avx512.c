#include "dsp.h"

#if defined(EMULATE_AVX512) /* The tests run this path on any processor. */
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
#define TARGET
#elif defined(HAVE_X86_PATHS)
#include <immintrin.h>
#define TARGET __attribute__((target("avx2,fma,avx512f,avx512bw")))
#endif

#ifdef TARGET
#define PATH gearwatch_avx512
#define PATH_NAME "avx512"
#include "common.h"

typedef __m512 Floats;
typedef __m512d Doubles;
typedef __m512i Keys, Bits, Tally;

INLINE Floats floats_mul_add(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
INLINE Floats floats_mul_sub(Floats a, Floats b, Floats c) { return _mm512_fnmadd_ps(a, b, c); }

INLINE void floats_exchange(Floats *a, Floats *b, int distance)
{
    int32_t low[16], high[16];
    UNROLLED for (int lane = 0; lane < 16; lane++) {
        low[lane] = lane & distance ? 16 + lane - distance : lane;
        high[lane] = low[lane] + distance;
    }
    Floats x = *a, y = *b;
    *a = _mm512_permutex2var_ps(x, _mm512_loadu_si512(low), y);
    *b = _mm512_permutex2var_ps(x, _mm512_loadu_si512(high), y);
}

INLINE Doubles doubles_min(Doubles a, Doubles b) { return _mm512_min_pd(a, b); }
INLINE Doubles doubles_max(Doubles a, Doubles b) { return _mm512_max_pd(a, b); }
INLINE Doubles doubles_abs(Doubles a) { return _mm512_abs_pd(a); }
INLINE Doubles doubles_sqrt(Doubles a) { return _mm512_sqrt_pd(a); }

INLINE Keys keys_reverse(Keys a)
{
    const Keys backwards = _mm512_set_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    return _mm512_permutexvar_epi32(backwards, a);
}

INLINE Keys keys_add(Keys a, Keys b) { return _mm512_add_epi32(a, b); }
INLINE Keys keys_min(Keys a, Keys b) { return _mm512_min_epi32(a, b); }
INLINE Keys keys_max(Keys a, Keys b) { return _mm512_max_epi32(a, b); }

INLINE Bits bits_shift(Bits a) { return _mm512_add_epi64(a, a); }

INLINE Bits next_column(Bits *cursor)
{
    Bits one = _mm512_set1_epi64(1), column = _mm512_sllv_epi64(one, *cursor);
    *cursor += one;
    return column;
}

INLINE Bits bits_carry(Bits *sum, Bits a, Bits b)
{
    enum { MAJORITY = 0xE8, PARITY = 0x96 };
    Bits carry = _mm512_ternarylogic_epi64(a, b, *sum, MAJORITY);
    *sum = _mm512_ternarylogic_epi64(*sum, a, b, PARITY);
    return carry;
}

/* Only one row in eight comes here, so VPOPCNTQ would gain little and shut out Skylake. */
INLINE Tally tally_add(Tally tally, Bits a)
{
    const Bits ones_in = _mm512_set4_epi32(0x04030302, 0x03020201, 0x03020201, 0x02010100);
    const Bits nibble = _mm512_set1_epi8(15);
    Bits low = _mm512_shuffle_epi8(ones_in, a & nibble);
    Bits high = _mm512_shuffle_epi8(ones_in, _mm512_srli_epi16(a, 4) & nibble);
    return tally + _mm512_sad_epu8(_mm512_add_epi8(low, high), _mm512_setzero_si512());
}

#include "operators.h"
#include "x86.h"

#include "algorithms.h"
#endif
