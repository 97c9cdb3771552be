/* The operations that AVX2 and AVX-512 share. */
INLINE Bits bits_and(Bits a, Bits b) { return a & b; }
INLINE Bits bits_xor(Bits a, Bits b) { return a ^ b; }

INLINE void running_sum(uint16_t *values, ptrdiff_t count)
{
    const __m256i fourth = _mm256_set_epi64x(0x0706070607060706, -1, 0x0706070607060706, -1);
    __m256i before = _mm256_setzero_si256();
    for (ptrdiff_t i = 0; i < count; i += 16) {
        __m256i sums = _mm256_loadu_si256((__m256i *)(values + i));
        sums = _mm256_add_epi16(sums, _mm256_slli_epi64(sums, 16));
        sums = _mm256_add_epi16(sums, _mm256_slli_epi64(sums, 32));
        sums = _mm256_add_epi16(sums, _mm256_shuffle_epi8(sums, fourth));
        __m256i halves = _mm256_shuffle_epi8(sums, _mm256_set1_epi16(0x0F0E));
        __m256i swapped = _mm256_permute2x128_si256(halves, halves, 1);
        sums = _mm256_add_epi16(sums, _mm256_blend_epi32(swapped, _mm256_setzero_si256(), 0x0F));
        _mm256_storeu_si256((__m256i *)(values + i), _mm256_add_epi16(sums, before));
        before = _mm256_add_epi16(before, _mm256_add_epi16(halves, swapped));
    }
}
