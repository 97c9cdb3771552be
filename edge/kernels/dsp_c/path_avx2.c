#include "dsp.h"

#ifdef HAVE_X86_PATHS
#include <immintrin.h>

#define PATH gearwatch_avx2
#define PATH_NAME "avx2"
#define TARGET __attribute__((target("avx2,fma")))
#include "common.h"

typedef __m256 Floats;
typedef __m256d Doubles;
typedef __m256i Keys, Bits, Tally;

INLINE Floats floats_mul_add(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
INLINE Floats floats_mul_sub(Floats a, Floats b, Floats c) { return _mm256_fnmadd_ps(a, b, c); }

INLINE void floats_exchange(Floats *a, Floats *b, int distance)
{
    Floats x = *a, y = *b;
    if (distance == 4) {
        *a = _mm256_insertf128_ps(x, _mm256_castps256_ps128(y), 1);
        *b = _mm256_permute2f128_ps(x, y, 0x31);
    } else if (distance == 2) {
        *a = _mm256_shuffle_ps(x, y, 0x44);
        *b = _mm256_shuffle_ps(x, y, 0xEE);
    } else {
        *a = _mm256_blend_ps(x, _mm256_moveldup_ps(y), 0xAA);
        *b = _mm256_blend_ps(_mm256_movehdup_ps(x), y, 0xAA);
    }
}

INLINE Doubles doubles_min(Doubles a, Doubles b) { return _mm256_min_pd(a, b); }
INLINE Doubles doubles_max(Doubles a, Doubles b) { return _mm256_max_pd(a, b); }
INLINE Doubles doubles_abs(Doubles a) { return _mm256_andnot_pd(_mm256_set1_pd(-0.0), a); }
INLINE Doubles doubles_sqrt(Doubles a) { return _mm256_sqrt_pd(a); }

INLINE Keys keys_add(Keys a, Keys b) { return _mm256_add_epi32(a, b); }

INLINE Keys keys_reverse(Keys a)
{
    return _mm256_permutevar8x32_epi32(a, _mm256_set_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

INLINE Keys keys_min(Keys a, Keys b) { return _mm256_min_epi32(a, b); }
INLINE Keys keys_max(Keys a, Keys b) { return _mm256_max_epi32(a, b); }

INLINE Bits bits_shift(Bits a) { return _mm256_add_epi64(a, a); }

INLINE Bits next_column(Bits *cursor)
{
    Bits one = _mm256_set1_epi64x(1), column = _mm256_sllv_epi64(one, *cursor);
    *cursor += one;
    return column;
}

INLINE Bits bits_carry(Bits *sum, Bits a, Bits b)
{
    Bits odd = a ^ b, carry = (a & b) | (odd & *sum);
    *sum ^= odd;
    return carry;
}

INLINE Tally tally_add(Tally tally, Bits a)
{
    const Bits ones_in = _mm256_broadcastsi128_si256(_mm_set_epi64x(0x0403030203020201, 0x0302020102010100));
    const Bits nibble = _mm256_set1_epi8(15);
    Bits low = _mm256_shuffle_epi8(ones_in, a & nibble);
    Bits high = _mm256_shuffle_epi8(ones_in, _mm256_srli_epi16(a, 4) & nibble);
    return tally + _mm256_sad_epu8(_mm256_add_epi8(low, high), _mm256_setzero_si256());
}

#include "operators.h"
#include "x86.h"

#include "algorithms.h"
#endif
