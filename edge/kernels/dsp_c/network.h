/* A bitonic sorting network for 32-bit keys. It has no branch on their values, so no input is slow.
 *
 * Positions count down each lane, and then across lanes, so that most comparisons are between whole vectors.
 * The number of vectors is a power of two, from 8 and from the number of lanes. */
enum { MIN_KEYS = (LANES > 8 ? LANES : 8) * LANES };

INLINE void order_pair(Keys *a, Keys *b)
{
    Keys low = keys_min(*a, *b);
    *b = keys_max(*a, *b);
    *a = low;
}

INLINE Keys keys_of(int32_t key)
{
    int32_t lanes[LANES];
    Keys keys;
    UNROLLED for (int lane = 0; lane < LANES; lane++)
        lanes[lane] = key;
    memcpy(&keys, lanes, sizeof keys);
    return keys;
}

/* All bits set in the lanes whose number has this bit. Complemented keys sort in falling order. */
INLINE Keys lanes_with(int bit)
{
    int32_t lanes[LANES];
    Keys mask;
    UNROLLED for (int lane = 0; lane < LANES; lane++)
        lanes[lane] = lane & bit ? -1 : 0;
    memcpy(&mask, lanes, sizeof mask);
    return mask;
}

/* Batcher's odd-even network on each eight vectors, rising and falling in turn. */
STEP void sort_eights(Keys *keys, ptrdiff_t vectors)
{
    for (ptrdiff_t start = 0; start < vectors; start += 8) {
        Keys k[8];
        UNROLLED for (int i = 0; i < 8; i++)
            k[i] = keys_xor(keys[start + i], lanes_with(1));
#define PAIR(a, b) order_pair(k + a, k + b)
        PAIR(0, 1), PAIR(2, 3), PAIR(4, 5), PAIR(6, 7), PAIR(0, 2), PAIR(1, 3), PAIR(4, 6), PAIR(5, 7);
        PAIR(1, 2), PAIR(5, 6), PAIR(0, 4), PAIR(1, 5), PAIR(2, 6), PAIR(3, 7), PAIR(2, 4), PAIR(3, 5);
        PAIR(1, 2), PAIR(3, 4), PAIR(5, 6);
#undef PAIR
        Keys *out = keys + start + (start & 8 ? 7 : 0);
        ptrdiff_t step = start & 8 ? -1 : 1;
        UNROLLED for (int i = 0; i < 8; i++)
            out[i * step] = k[i];
    }
}

/* The merge stages among `ways` vectors that lie `stride` apart, in registers. Every other run falls. */
INLINE void merge_ways(Keys *keys, ptrdiff_t vectors, ptrdiff_t run, ptrdiff_t stride, const int ways)
{
    for (ptrdiff_t start = 0; start < vectors; start += ways * stride) {
        Keys *first = keys + start + (start & run ? (ways - 1) * stride : 0);
        ptrdiff_t step = start & run ? -stride : stride;
        for (Keys *at = first; at < first + stride; at++) {
            Keys k[8];
            UNROLLED for (int i = 0; i < ways; i++)
                k[i] = at[i * step];
            UNROLLED for (int stage = 1; stage <= 3; stage++)
                UNROLLED for (int i = 0; i < ways; i++)
                    if (i & ways >> stage)
                        order_pair(k + i - (ways >> stage), k + i);
            UNROLLED for (int i = 0; i < ways; i++)
                at[i * step] = k[i];
        }
    }
}

STEP void merge_runs(Keys *keys, ptrdiff_t vectors, ptrdiff_t run)
{
    for (ptrdiff_t left = run; left > 1;) {
        if (left == 4 || left == 16)
            merge_ways(keys, vectors, run, left /= 4, 4);
        else
            merge_ways(keys, vectors, run, left /= 8, 8);
    }
}

/* The merge stages within each group of 2 ** bits lanes. */
INLINE void merge_lane_groups(Keys *keys, ptrdiff_t vectors, const int bits, Keys turn)
{
    for (Keys *at = keys; at < keys + vectors; at += 2) {
        Keys a = keys_xor(at[0], turn), b = keys_xor(at[1], turn);
        UNROLLED for (int bit = bits - 1; bit >= 0; bit--) {
            keys_exchange(&a, &b, 1 << bit);
            order_pair(&a, &b);
        }
        UNROLLED for (int bit = 0; bit < bits; bit++)
            keys_exchange(&a, &b, 1 << bit);
        at[0] = a;
        at[1] = b;
    }
}

STEP void sort_keys(Keys *keys, ptrdiff_t vectors)
{
    sort_eights(keys, vectors);
    for (ptrdiff_t run = 16; run <= vectors; run *= 2)
        merge_runs(keys, vectors, run);
    UNROLLED for (int bits = 1; bits <= LANE_BITS; bits++) {
        merge_lane_groups(keys, vectors, bits, keys_xor(lanes_with(1 << (bits - 1)), lanes_with(1 << bits)));
        merge_runs(keys, vectors, vectors);
    }
}

/* Sorts keys that rise and then fall, or the other way round. */
STEP void merge_keys(Keys *keys, ptrdiff_t vectors)
{
    merge_lane_groups(keys, vectors, LANE_BITS, keys_of(0));
    merge_runs(keys, vectors, vectors);
}

/* Copies the keys out by position, transposing a square at a time. */
STEP void list_keys(const Keys *keys, ptrdiff_t vectors, Keys *restrict list)
{
    for (ptrdiff_t square = 0, squares = vectors / LANES; square < squares; square++) {
        Keys k[LANES];
        UNROLLED for (int i = 0; i < LANES; i++)
            k[i] = keys[square * LANES + i];
        UNROLLED for (int bit = 0; bit < LANE_BITS; bit++)
            UNROLLED for (int i = 0; i < LANES; i++)
                if (i >> bit & 1)
                    keys_exchange(k + (i ^ 1 << bit), k + i, 1 << bit);
        UNROLLED for (int i = 0; i < LANES; i++)
            list[i * squares + square] = k[i];
    }
}

INLINE ptrdiff_t keys_for(ptrdiff_t n) { return n < MIN_KEYS ? MIN_KEYS : (ptrdiff_t)1 << ceil_log2(n); }
