/* Standard C, which also defines what each vector operation means. Compilers vectorise most of it. */
#include "dsp.h"

#define PATH gearwatch_portable
#define PATH_NAME "portable"
#define TARGET
#include "common.h"

typedef struct { float lane[4]; } Floats;
typedef struct { double lane[2]; } Doubles;
typedef struct { int32_t lane[4]; } Keys;
typedef struct { uint64_t lane[4]; } Bits;
typedef Bits Tally;

#define LANEWISE(Type, value)                                                                                \
    {                                                                                                        \
        Type result;                                                                                         \
        for (int i = 0; i < (int)(sizeof result / sizeof result.lane[0]); i++)                               \
            result.lane[i] = (value);                                                                        \
        return result;                                                                                       \
    }
#define A a.lane[i]
#define B b.lane[i]

INLINE Floats floats_add(Floats a, Floats b) LANEWISE(Floats, A + B)
INLINE Floats floats_sub(Floats a, Floats b) LANEWISE(Floats, A - B)
INLINE Floats floats_mul(Floats a, Floats b) LANEWISE(Floats, A * B)
INLINE Floats floats_mul_add(Floats a, Floats b, Floats c) LANEWISE(Floats, c.lane[i] + A * B)
INLINE Floats floats_mul_sub(Floats a, Floats b, Floats c) LANEWISE(Floats, c.lane[i] - A * B)

INLINE Doubles doubles_add(Doubles a, Doubles b) LANEWISE(Doubles, A + B)
INLINE Doubles doubles_sub(Doubles a, Doubles b) LANEWISE(Doubles, A - B)
INLINE Doubles doubles_mul(Doubles a, Doubles b) LANEWISE(Doubles, A * B)
INLINE Doubles doubles_min(Doubles a, Doubles b) LANEWISE(Doubles, A < B ? A : B)
INLINE Doubles doubles_max(Doubles a, Doubles b) LANEWISE(Doubles, A > B ? A : B)
INLINE Doubles doubles_abs(Doubles a) LANEWISE(Doubles, fabs(A))
INLINE Doubles doubles_sqrt(Doubles a) LANEWISE(Doubles, sqrt(A))

INLINE Keys keys_add(Keys a, Keys b) LANEWISE(Keys, (int32_t)((uint32_t)A + (uint32_t)B))
INLINE Keys keys_reverse(Keys a) LANEWISE(Keys, a.lane[3 - i])
INLINE Keys keys_min(Keys a, Keys b) LANEWISE(Keys, A < B ? A : B)
INLINE Keys keys_max(Keys a, Keys b) LANEWISE(Keys, A < B ? B : A)
INLINE Keys keys_xor(Keys a, Keys b) LANEWISE(Keys, A ^ B)

/* Lanes `distance` apart, in a and in b, become the same lane of a and b. Doing it twice undoes it. */
#define EXCHANGE(Type)                                                                                       \
    {                                                                                                        \
        Type x = *a, y = *b;                                                                                 \
        for (int i = 0; i < 4; i++) {                                                                        \
            a->lane[i] = i & distance ? y.lane[i ^ distance] : x.lane[i];                                    \
            b->lane[i] = i & distance ? y.lane[i] : x.lane[i ^ distance];                                    \
        }                                                                                                    \
    }

INLINE void floats_exchange(Floats *a, Floats *b, int distance) EXCHANGE(Floats)
INLINE void keys_exchange(Keys *a, Keys *b, int distance) EXCHANGE(Keys)

INLINE Bits bits_and(Bits a, Bits b) LANEWISE(Bits, A & B)
INLINE Bits bits_xor(Bits a, Bits b) LANEWISE(Bits, A ^ B)
INLINE Bits bits_shift(Bits a) LANEWISE(Bits, A << 1)

INLINE Bits one_at(Bits a) LANEWISE(Bits, (uint64_t)(A < 64) << A % 64)
INLINE Bits plus_one(Bits a) LANEWISE(Bits, A + 1)

/* In each word the bit that the cursor's lane names, if it is 0 to 63. Moves the cursor on. */
INLINE Bits next_column(Bits *cursor)
{
    Bits column = one_at(*cursor);
    *cursor = plus_one(*cursor);
    return column;
}

/* A full adder in each bit: adds a and b to the sum, and returns the carry. */
INLINE Bits bits_carry(Bits *sum, Bits a, Bits b)
{
    Bits odd = bits_xor(a, b), carry = bits_xor(bits_and(a, b), bits_and(odd, *sum));
    *sum = bits_xor(*sum, odd);
    return carry;
}

INLINE uint64_t ones_in(uint64_t word)
{
    word -= word >> 1 & 0x5555555555555555;
    word = (word & 0x3333333333333333) + (word >> 2 & 0x3333333333333333);
    return ((word + (word >> 4)) & 0x0F0F0F0F0F0F0F0F) * 0x0101010101010101 >> 56;
}

/* The 64-bit lanes of a tally sum to the number of bits that it was given. */
INLINE Tally tally_add(Tally tally, Bits a) LANEWISE(Tally, tally.lane[i] + ones_in(A))

/* In place. A path may run on to the next multiple of 16. */
INLINE void running_sum(uint16_t *values, ptrdiff_t count)
{
    uint16_t sum = 0;
    for (ptrdiff_t i = 0; i < count; i++)
        values[i] = sum += values[i];
}

#undef A
#undef B
#include "algorithms.h"
