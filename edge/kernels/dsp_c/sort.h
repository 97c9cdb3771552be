/* An exact sort of doubles whose time hardly depends on their values.
 *
 * A 32-bit key holds a sample's level (its place in the range, coarsely) above its index, and a bitonic
 * network sorts the keys with no branch. Samples that share a level and come out in the wrong order are then
 * sorted again within their own, far narrower range.
 *
 * The network counts positions down each lane, and then across lanes, so that most of its comparisons are
 * between whole vectors. */
enum { MIN_KEYS = 8 * LANES, FEW_TO_INSERT = 24 };

INLINE void order_pair(Keys *a, Keys *b)
{
    Keys low = keys_min(*a, *b);
    *b = keys_max(*a, *b);
    *a = low;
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
INLINE void merge_lane_groups(Keys *keys, ptrdiff_t vectors, const int bits)
{
    const Keys turn = keys_xor(lanes_with(1 << (bits - 1)), lanes_with(1 << bits));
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
        merge_lane_groups(keys, vectors, bits);
        merge_runs(keys, vectors, vectors);
    }
}

INLINE ptrdiff_t keys_for(ptrdiff_t n) { return n < MIN_KEYS ? MIN_KEYS : (ptrdiff_t)1 << ceil_log2(n); }

/* Two factors, because one would overflow for the narrowest ranges. */
typedef struct {
    double low, boost, scale;
} Grading;

INLINE int32_t level_of(double value, Grading grading)
{
    return (int32_t)((value - grading.low) * grading.boost * grading.scale);
}

typedef struct {
    const double *x;
    int index_bits;
    Keys *keys;
} Sorter;

/* Keys pass through memcpy, which may alias the vector type. */
INLINE void put_key(Keys *keys, ptrdiff_t position, uint32_t key) { memcpy((char *)keys + 4 * position, &key, 4); }

STEP void make_keys(Keys *restrict keys, const double *values, const uint32_t *order, ptrdiff_t n, Grading grading,
                    int index_bits)
{
    for (ptrdiff_t i = 0; i < n; i++)
        put_key(keys, i, ((uint32_t)level_of(values[i], grading) << index_bits | order[i]) ^ 0x80000000u);
    for (ptrdiff_t i = n, end = keys_for(n); i < end; i++)
        put_key(keys, i, INT32_MAX);
}

STEP void read_keys(Sorter sorter, double *restrict sorted, uint32_t *restrict order, ptrdiff_t n)
{
    const ptrdiff_t vectors = keys_for(n) / LANES;
    const uint32_t index_mask = (1u << sorter.index_bits) - 1;
    for (ptrdiff_t lane = 0, i = 0; i < n; lane++) {
        const char *at = (const char *)sorter.keys + 4 * lane;
        for (ptrdiff_t end = i + vectors < n ? i + vectors : n; i < end; i++, at += sizeof(Keys)) {
            uint32_t key;
            memcpy(&key, at, 4);
            order[i] = key &= index_mask;
            sorted[i] = sorter.x[key];
        }
    }
}

/* The first position from i on that is lower than the one before it, or n. */
STEP ptrdiff_t next_descent(const double *sorted, ptrdiff_t i, ptrdiff_t n)
{
    while (i < n && sorted[i] >= sorted[i - 1])
        i++;
    return i;
}

INLINE void insertion_sort(double *sorted, uint32_t *order, ptrdiff_t n)
{
    for (ptrdiff_t i = 1, to; i < n; i++) {
        double value = sorted[i];
        uint32_t index = order[i];
        for (to = i; to && sorted[to - 1] > value; to--) {
            sorted[to] = sorted[to - 1];
            order[to] = order[to - 1];
        }
        sorted[to] = value;
        order[to] = index;
    }
}

/* Sorts `order`, the indices of `values` in x, and writes the values to `sorted`, which may be `values`. */
STEP void sort_samples(Sorter sorter, const double *values, Range range, double *sorted, uint32_t *order, ptrdiff_t n)
{
    const double width = range.high - range.low, boost = width < 1e-150 ? 1e150 : 1;
    const double top_level = (UINT32_MAX >> sorter.index_bits) - 1;
    const Grading grading = {range.low, boost, width ? top_level / (width * boost) : 0};
    make_keys(sorter.keys, values, order, n, grading, sorter.index_bits);
    sort_keys(sorter.keys, keys_for(n) / LANES);
    read_keys(sorter, sorted, order, n);

    for (ptrdiff_t end = 1; (end = next_descent(sorted, end, n)) < n;) {
        const int32_t level = level_of(sorted[end], grading);
        ptrdiff_t start = end;
        while (start && level_of(sorted[start - 1], grading) == level)
            start--;
        while (end < n && level_of(sorted[end], grading) == level)
            end++;
        if (end - start <= FEW_TO_INSERT) {
            insertion_sort(sorted + start, order + start, end - start);
            continue;
        }
        double overwritten[PARTS];
        memcpy(overwritten, sorted + end, sizeof overwritten);
        Range narrower = range_of(sorted + start, end - start);
        memcpy(sorted + end, overwritten, sizeof overwritten);
        sort_samples(sorter, sorted + start, narrower, sorted + start, order + start, end - start);
    }
}
