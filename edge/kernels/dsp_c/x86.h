/* The operations that AVX2 and AVX-512 share. */
INLINE Bits bits_and(Bits a, Bits b) { return a & b; }
INLINE Bits bits_xor(Bits a, Bits b) { return a ^ b; }

INLINE void running_sum(uint16_t *values, ptrdiff_t count)
{
    __m128i before = _mm_setzero_si128();
    for (ptrdiff_t i = 0; i < count; i += 8) {
        __m128i sums = _mm_loadu_si128((__m128i *)(values + i));
        sums = _mm_add_epi16(sums, _mm_slli_epi64(sums, 16));
        sums = _mm_add_epi16(sums, _mm_slli_epi64(sums, 32));
        sums = _mm_add_epi16(sums, _mm_shuffle_epi8(sums, _mm_set_epi64x(0x0706070607060706, -1)));
        _mm_storeu_si128((__m128i *)(values + i), _mm_add_epi16(sums, before));
        before = _mm_add_epi16(before, _mm_shuffle_epi8(sums, _mm_set1_epi16(0x0F0E)));
    }
}
