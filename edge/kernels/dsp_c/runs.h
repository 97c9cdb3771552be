/* For each sample, its rank, and the run of ranks whose samples lie within r of it.
 *
 * Give each sample p a limit, x[p] + r, and put samples and limits in one order. Then p's run ends at the
 * number of samples below its limit, and starts at the number of limits below p itself.
 *
 * The network finds that order on grades alone: it sorts the samples' keys, adds r to get the limits' keys,
 * and merges the two. Grades can be wrong only where a sample and a limit lie within one grade of each other,
 * which happens a few times in a window. Each such cluster is put in order again, by the definition's own
 * test on the doubles, so the result is exact. */
enum { IS_LIMIT = 1 }; /* A key's lowest bit, below the sample's index. */

typedef union {
    struct {
        uint32_t samples, limits;
    };
    uint64_t both;
} Below;

/* The rank is sample.samples, and the run goes from sample.limits up to limit.samples. */
typedef struct {
    Below sample, limit;
} Place;

typedef struct {
    Place *places;    /* By time. */
    uint32_t *ranked; /* By rank: twice the sample's index, in the bits of index_mask. */
    uint32_t index_mask;
} Order;

/* Samples and limits in order: two halves, each as the network leaves it. A leg is one lane of one half. */
typedef struct {
    const int32_t *keys;
    int leg_bits, index_bits;
    ptrdiff_t count;
} Merged;

INLINE const int32_t *key_at(Merged merged, ptrdiff_t position)
{
    const size_t leg = position >> merged.leg_bits, v = position - (leg << merged.leg_bits);
    return merged.keys + ((leg / LANES << merged.leg_bits) + v) * LANES + leg % LANES;
}

INLINE ptrdiff_t leg_end(Merged merged, ptrdiff_t start)
{
    const ptrdiff_t end = start + ((ptrdiff_t)1 << merged.leg_bits);
    return end < merged.count ? end : merged.count;
}

STEP void make_keys(int32_t *keys, const double *x, int32_t n, Grading grading)
{
    for (int32_t i = 0; i < n; i++)
        keys[i] = key_of(x[i], 2 * i, grading);
}

INLINE Keys reversed_limits(Keys samples, int32_t largest, uint32_t offset)
{
    return keys_reverse(keys_add(keys_min(samples, keys_of(largest)), keys_of((int32_t)offset)));
}

/* The limits, reversed, meet the samples in the first stage of a merge. Fillers stay at the largest key. */
STEP void merge_limits(Keys *keys, ptrdiff_t vectors, uint32_t offset)
{
    const int32_t largest = (int32_t)(INT32_MAX - offset);
    for (ptrdiff_t v = 0, mirror = vectors - 1; v < mirror; v++, mirror--) {
        Keys low = keys[v], high = keys[mirror];
        Keys low_limits = reversed_limits(high, largest, offset);
        Keys high_limits = reversed_limits(low, largest, offset);
        order_pair(&low, &low_limits);
        order_pair(&high, &high_limits);
        keys[v] = low;
        keys[mirror] = high;
        keys[vectors + v] = low_limits;
        keys[vectors + mirror] = high_limits;
    }
    merge_keys(keys, vectors);
    merge_keys(keys + vectors, vectors);
}

STEP void note_places(Merged merged, Below *below, uint32_t index_mask)
{
    static const Below one[] = {{.samples = 1}, {.limits = 1}};
    uint64_t passed = 0;
    for (ptrdiff_t start = 0, end; start < merged.count; start = end) {
        const int32_t *key = key_at(merged, start);
        end = leg_end(merged, start);
        UNROLLED_4 for (ptrdiff_t left = end - start; left; left--, key += LANES) {
            const size_t index = *key & index_mask;
            below[index].both = passed;
            passed += one[index & IS_LIMIT].both;
        }
    }
}

INLINE uint32_t gap(int32_t key, int32_t next) { return (uint32_t)next - (uint32_t)key; }
INLINE int are_close(Merged merged, uint32_t gap) { return gap < 2u << merged.index_bits; }

/* The gap between a sample and a limit. Between two of a kind it is huge. */
INLINE uint32_t mixed_gap(int32_t key, int32_t next) { return gap(key, next) | ~gap(key, next) << 31; }

/* For each lane, half the narrowest mixed gap among these vectors. */
INLINE void narrowest_gaps(const int32_t *keys, ptrdiff_t vectors, uint32_t *of_lane)
{
    Keys narrowest = keys_of(INT32_MAX);
    for (ptrdiff_t v = 1; v < vectors; v++, keys += LANES) {
        int32_t gaps[LANES];
        Keys these;
        ROLLED for (int lane = 0; lane < LANES; lane++)
            gaps[lane] = (int32_t)(mixed_gap(keys[lane], keys[LANES + lane]) >> 1);
        memcpy(&these, gaps, sizeof gaps);
        narrowest = keys_min(narrowest, these);
    }
    memcpy(of_lane, &narrowest, sizeof narrowest);
}

/* What puts a cluster in order: room for the values and indices of its samples [0] and limits [1]. */
typedef struct {
    Sorter sorter;
    double r, *values[2];
    uint32_t *indices[2];
} Referee;

/* Places the whole cluster around this position exactly, and returns the position after it. */
STEP ptrdiff_t settle_cluster(Merged merged, ptrdiff_t at, const Referee *referee, const Order *order)
{
    const uint32_t index_mask = order->index_mask;
    while (at && are_close(merged, gap(*key_at(merged, at - 1), *key_at(merged, at))))
        at--;
    int32_t key = *key_at(merged, at), before;
    const Below first = ((Below *)order->places)[key & index_mask];
    uint32_t count[2] = {0, 0};
    do {
        const uint32_t kind = key & IS_LIMIT, index = (key & index_mask) >> 1;
        referee->indices[kind][count[kind]] = index;
        referee->values[kind][count[kind]++] = referee->sorter.x[index];
        before = key;
    } while (++at < merged.count && are_close(merged, gap(before, key = *key_at(merged, at))));
    for (int kind = 0; kind < 2; kind++)
        sort_samples(&referee->sorter, referee->values[kind], referee->indices[kind], count[kind]);

    /* Rounding keeps a difference monotonic in both its terms, so one walk settles every pair. */
    const double *samples = referee->values[0], *limited = referee->values[1], r = referee->r;
    for (uint32_t q = 0, p = 0; q < count[0] || p < count[1];) {
        const Below below = {.samples = first.samples + q, .limits = first.limits + p};
        const int is_sample = p == count[1] || (q < count[0] && samples[q] - limited[p] <= r);
        const uint32_t index = is_sample ? referee->indices[0][q++] : referee->indices[1][p++];
        const uint32_t rank = is_sample ? below.samples : below.limits;
        Place *place = order->places + index;
        *(is_sample ? &place->sample : &place->limit) = below;
        place->sample.samples = rank;
        order->ranked[rank] = 2 * index;
    }
    return at;
}

STEP void settle_clusters(Merged merged, const Referee *referee, const Order *order)
{
    const ptrdiff_t vectors = (ptrdiff_t)1 << merged.leg_bits;
    uint32_t half_gaps[2 * LANES];
    narrowest_gaps(merged.keys, vectors, half_gaps);
    narrowest_gaps(merged.keys + vectors * LANES, vectors, half_gaps + LANES);
    for (ptrdiff_t at = 1; at < merged.count;) {
        const ptrdiff_t leg = at >> merged.leg_bits, end = leg_end(merged, leg * vectors);
        const int32_t *key = key_at(merged, at);
        if (are_close(merged, mixed_gap(*key_at(merged, at - 1), *key))) {
            at = settle_cluster(merged, at, referee, order);
        } else if (are_close(merged, 2 * half_gaps[leg])) {
            while (++at < end && !are_close(merged, mixed_gap(key[0], key[LANES])))
                key += LANES;
        } else {
            at = end;
        }
    }
}

/* `keys` has room for twice keys_for(n). */
INLINE void find_order(const Referee *referee, ptrdiff_t n, Range range, Keys *keys, Order *order)
{
    const ptrdiff_t vectors = keys_for(n) / LANES;
    const double width = range.high - range.low, reach = referee->r < 2 * width ? referee->r : 2 * width;
    const Grading grading = grading_of(range.low, width + reach, referee->sorter.index_bits + 1);
    /* In a flat window any reach will do, and this one leaves nothing to settle. */
    const uint32_t reach_grades = width ? (uint32_t)(in_grades(reach, grading) + 0.5) : 4;
    make_keys((int32_t *)keys, referee->sorter.x, (int32_t)n, grading);
    fill_and_sort(keys, n);
    list_keys(keys, vectors, (Keys *)order->ranked);
    order->index_mask = (1u << grading.index_bits) - 1;
    merge_limits(keys, vectors, reach_grades << grading.index_bits | IS_LIMIT);
    const Merged merged = {(int32_t *)keys, ceil_log2(vectors), grading.index_bits, 2 * n};
    note_places(merged, (Below *)order->places, order->index_mask);
    settle_clusters(merged, referee, order);
}
