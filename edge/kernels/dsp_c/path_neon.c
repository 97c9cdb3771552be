/* Plain ARMv8.0, as in a Raspberry Pi 4's Cortex-A72. */
#include "dsp.h"

#ifdef HAVE_NEON_PATH
#include <arm_neon.h>

#define PATH gearwatch_neon
#define PATH_NAME "neon"
#define TARGET
#include "common.h"

typedef float32x4_t Floats;
typedef float64x2_t Doubles;
typedef int32x4_t Keys;
typedef uint64x2_t Tally;
/* Two registers, so that a row's index loads serve twice as many columns. */
typedef struct {
    uint64x2_t low, high;
} Bits;

INLINE Floats floats_mul_add(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
INLINE Floats floats_mul_sub(Floats a, Floats b, Floats c) { return vfmsq_f32(c, a, b); }

INLINE void floats_exchange(Floats *a, Floats *b, int distance)
{
    Floats x = *a, y = *b;
    *a = distance == 2 ? (Floats)vtrn1q_f64((Doubles)x, (Doubles)y) : vtrn1q_f32(x, y);
    *b = distance == 2 ? (Floats)vtrn2q_f64((Doubles)x, (Doubles)y) : vtrn2q_f32(x, y);
}

INLINE Doubles doubles_min(Doubles a, Doubles b) { return vminq_f64(a, b); }
INLINE Doubles doubles_max(Doubles a, Doubles b) { return vmaxq_f64(a, b); }
INLINE Doubles doubles_abs(Doubles a) { return vabsq_f64(a); }

/* FSQRT is not pipelined. Three Newton steps are, and take the 8-bit estimate to a double's last digits. */
INLINE Doubles doubles_sqrt(Doubles a)
{
    Doubles positive = vmaxq_f64(a, vdupq_n_f64(0x1p-1022));
    Doubles inverse = vrsqrteq_f64(positive);
    UNROLLED for (int step = 0; step < 3; step++)
        inverse *= vrsqrtsq_f64(positive * inverse, inverse);
    return a * inverse;
}

INLINE Keys keys_add(Keys a, Keys b) { return (Keys)((uint32x4_t)a + (uint32x4_t)b); }
INLINE Keys keys_reverse(Keys a) { return vrev64q_s32(vextq_s32(a, a, 2)); }
INLINE Keys keys_min(Keys a, Keys b) { return vminq_s32(a, b); }
INLINE Keys keys_max(Keys a, Keys b) { return vmaxq_s32(a, b); }

INLINE Bits bits_and(Bits a, Bits b) { return (Bits){a.low & b.low, a.high & b.high}; }
INLINE Bits bits_xor(Bits a, Bits b) { return (Bits){a.low ^ b.low, a.high ^ b.high}; }

/* Both pipes add but only one shifts, and compilers turn a + a into a shift. */
INLINE uint64x2_t doubled(uint64x2_t a)
{
    uint64x2_t sum;
    __asm__("add %0.2d, %1.2d, %1.2d" : "=w"(sum) : "w"(a));
    return sum;
}

INLINE Bits bits_shift(Bits a) { return (Bits){doubled(a.low), doubled(a.high)}; }

/* USHL reads its count as a signed byte. Counts here run from -189 to 252, so only 0 to 63 leave a bit. */
INLINE Bits next_column(Bits *cursor)
{
    const uint64x2_t one = vdupq_n_u64(1);
    Bits column = {vshlq_u64(one, (int64x2_t)cursor->low), vshlq_u64(one, (int64x2_t)cursor->high)};
    *cursor = (Bits){cursor->low + one, cursor->high + one};
    return column;
}

INLINE Bits bits_carry(Bits *sum, Bits a, Bits b)
{
    Bits odd = bits_xor(a, b);
    Bits carry = {vbslq_u64(odd.low, sum->low, a.low), vbslq_u64(odd.high, sum->high, a.high)};
    *sum = bits_xor(*sum, odd);
    return carry;
}

INLINE Tally tally_add(Tally tally, Bits a)
{
    uint8x16_t bytes = vcntq_u8((uint8x16_t)a.low) + vcntq_u8((uint8x16_t)a.high);
    return vpadalq_u32(tally, vpaddlq_u16(vpaddlq_u8(bytes)));
}

INLINE void running_sum(uint16_t *values, ptrdiff_t count)
{
    const uint16x8_t zero = vdupq_n_u16(0);
    uint16x8_t before = zero;
    UNROLLED_4 for (ptrdiff_t i = 0; i < count; i += 8) {
        uint16x8_t sums = vld1q_u16(values + i);
        sums += vextq_u16(zero, sums, 7);
        sums += vextq_u16(zero, sums, 6);
        sums += vextq_u16(zero, sums, 4);
        vst1q_u16(values + i, sums + before);
        before += vdupq_laneq_u16(sums, 7);
    }
}

#include "operators.h"

#include "algorithms.h"
#endif
