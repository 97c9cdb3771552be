/* Counts matching templates, a vector of pairs at a time.
 *
 * Think of a square with a bit at row i and column j where samples i and j lie within r. Templates match
 * where m or m + 1 bits line up on a diagonal. The square is taken in blocks of columns, one vector wide.
 * With a block's columns in sorted order, a row is the XOR of two prefix sets, because a sample's neighbours
 * are one run of that order. A diagonal is followed by shifting one row and ANDing the next. Each 64-bit word
 * repeats the last m columns of the word before, so no shift has to cross words. The square is symmetric, so
 * a block takes only the rows up to its own last column. */
enum { MAX_BLOCK_M = 48, MAX_COLUMNS = 64 * WORDS, ROWS_BETWEEN_CHECKS = 1 << 23 };

typedef struct {
    Bits prefix[MAX_COLUMNS + 1]; /* The set of the block's k lowest columns. */
    uint16_t *prefix_at;          /* By rank: the byte offset of the set of columns below it. */
} Block;

/* Marks the ranks of the samples from `start` to `end`, in whole vectors. */
INLINE void mark_ranks(uint16_t *restrict marks, Order order, ptrdiff_t n, uint32_t start, uint32_t end)
{
    for (ptrdiff_t rank = 0; rank < (n + 15) / 16 * 16; rank++) {
        const uint32_t past_start = (order.ranked[rank] - 2 * start) & order.index_mask;
        marks[rank] = (uint16_t)((past_start - 2 * (end - start)) >> 31) * sizeof(Bits);
    }
}

/* Loads go first: a processor may hold a load back until every earlier store has its address. */
INLINE void put_columns(Bits *prefix, const uint16_t *prefix_with, const Place *places, Bits *cursor,
                        const int count)
{
    size_t offsets[8];
    UNROLLED for (int i = 0; i < count; i++)
        offsets[i] = prefix_with[places[i].sample.samples];
    UNROLLED for (int i = 0; i < count; i++)
        *(Bits *)((char *)prefix + offsets[i]) = next_column(cursor);
}

/* Columns are the samples from `first`, which may be negative, up to `end`. */
STEP void build_block(Block *block, const Order *order, ptrdiff_t n, ptrdiff_t first, ptrdiff_t end, int m)
{
    const ptrdiff_t start = first < 0 ? 0 : first;
    const Place *places = order->places;
    uint16_t *prefix_with = block->prefix_at + 1;
    mark_ranks(prefix_with, *order, n, (uint32_t)start, (uint32_t)end);
    running_sum(prefix_with, n);
    int64_t bit_in_word[WORDS];
    for (int word = 0; word < WORDS; word++)
        bit_in_word[word] = start - first - word * (64 - m);
    Bits cursor;
    memcpy(&cursor, bit_in_word, sizeof cursor);
    ptrdiff_t j = start;
    for (; j + 8 <= end; j += 8)
        put_columns(block->prefix, prefix_with, places + j, &cursor, 8);
    for (; j < end; j++)
        put_columns(block->prefix, prefix_with, places + j, &cursor, 1);
    Bits set = block->prefix[0] = (Bits){0};
    UNROLLED_4 for (ptrdiff_t k = 1; k <= end - start; k++)
        block->prefix[k] = set = bits_xor(set, block->prefix[k]);
}

/* Carry-save adders leave one vector in eight to be counted (Harley and Seal's method). */
typedef struct {
    Bits ones, twos, fours;
    Tally eights;
} Counter;

INLINE int64_t counter_total(Counter c, Tally rest)
{
    enum { TALLY_LANES = sizeof(Tally) / sizeof(int64_t) };
    const Tally none = {0};
    const Tally digits[] = {
        tally_add(rest, c.ones), tally_add(none, c.twos), tally_add(none, c.fours), c.eights};
    int64_t lanes[4][TALLY_LANES], total = 0;
    memcpy(lanes, digits, sizeof lanes);
    ROLLED for (int i = 0; i < TALLY_LANES; i++)
        total += lanes[0][i] + 2 * lanes[1][i] + 4 * lanes[2][i] + 8 * lanes[3][i];
    return total;
}

typedef struct {
    Bits a, b;
} Found;

/* lined_up[k] marks the columns that k + 1 matches in a row lead up to. */
INLINE Found next_row(const char *prefix, const uint16_t *prefix_at, const Place *place, Bits *lined_up,
                      const int m)
{
    Bits row = bits_xor(*(const Bits *)(prefix + prefix_at[place->sample.limits]),
                        *(const Bits *)(prefix + prefix_at[place->limit.samples]));
    Found found = {bits_and(row, lined_up[m - 1]), lined_up[m - 1]};
    for (int k = m - 1; k > 0; k--)
        lined_up[k] = bits_shift(bits_and(row, lined_up[k - 1]));
    lined_up[0] = bits_shift(row);
    return found;
}

/* The matches of the block's templates with those whose sample m + 1 is one of these rows. */
INLINE Matches count_rows_for(const Block *block, const Place *place, const Place *end, const int m)
{
    const char *prefix = (const char *)block->prefix;
    const uint16_t *prefix_at = block->prefix_at;
    Bits lined_up[MAX_BLOCK_M];
    for (int k = 0; k < m; k++)
        lined_up[k] = (Bits){0};
#define ROW(i) next_row(prefix, prefix_at, place + (i), lined_up, m)
    for (int i = -m; i < 0; i++)
        ROW(i);
    Counter a = {0}, b = {0};
#define CARRY(digit, name, first, second)                                                                    \
    Found name = {bits_carry(&a.digit, first.a, second.a), bits_carry(&b.digit, first.b, second.b)}
#define TWO_ROWS(name, i)                                                                                    \
    Found name##_0 = ROW(i), name##_1 = ROW(i + 1);                                                          \
    CARRY(ones, name, name##_0, name##_1)
#define FOUR_ROWS(name, i)                                                                                   \
    TWO_ROWS(name##_0, i);                                                                                   \
    TWO_ROWS(name##_1, i + 2);                                                                               \
    CARRY(twos, name, name##_0, name##_1)
    for (; end - place >= 8; place += 8) {
        FOUR_ROWS(early, 0);
        FOUR_ROWS(late, 4);
        CARRY(fours, eights, early, late);
        a.eights = tally_add(a.eights, eights.a);
        b.eights = tally_add(b.eights, eights.b);
    }
    Tally rest_a = {0}, rest_b = {0};
    for (; place < end; place++) {
        Found found = ROW(0);
        rest_a = tally_add(rest_a, found.a);
        rest_b = tally_add(rest_b, found.b);
    }
    return (Matches){counter_total(a, rest_a), counter_total(b, rest_b)};
}

/* With m known, the diagonals stay in registers. */
STEP Matches count_rows_m2(const Block *block, const Place *place, const Place *end)
{
    return count_rows_for(block, place, end, 2);
}

STEP Matches count_rows(const Block *block, const Place *place, const Place *end, int m)
{
    switch (m) {
    case 1: return count_rows_for(block, place, end, 1);
    case 2: return count_rows_m2(block, place, end);
    case 3: return count_rows_for(block, place, end, 3);
    default: return count_rows_for(block, place, end, m);
    }
}

typedef struct {
    Interrupted interrupted;
    ptrdiff_t rows;
} Patience;

INLINE int gives_up(Patience *patience, ptrdiff_t rows)
{
    if ((patience->rows += rows) < ROWS_BETWEEN_CHECKS)
        return 0;
    patience->rows = 0;
    return patience->interrupted();
}

/* Blocks are laid from the end, so that the one short block has the fewest rows. */
INLINE Outcome count_by_blocks(Block *block, const Order *order, ptrdiff_t n, int m,
                               Patience *patience, Matches *matches)
{
    const ptrdiff_t width = WORDS * (64 - m);
    const Place *places = order->places;
    Matches both_ways = {0, 0};
    for (ptrdiff_t end = n; end > m; end -= width) {
        const ptrdiff_t start = end - width > m ? end - width : m;
        build_block(block, order, n, end - width - m, end, m);
        Matches earlier = count_rows(block, places + m, places + start, m);
        Matches own = count_rows(block, places + start, places + end, m);
        both_ways.a += 2 * earlier.a + own.a;
        both_ways.b += 2 * earlier.b + own.b;
        if (gives_up(patience, end))
            return INTERRUPTED;
    }
    /* Each template also matched itself. */
    *matches = (Matches){(both_ways.a - (n - m)) / 2, (both_ways.b - (n - m)) / 2};
    return DONE;
}

/* For templates too long for a word: the streaks along each diagonal, in a time that m does not change. */
STEP Outcome count_by_streaks(const double *x, ptrdiff_t n, ptrdiff_t m, double r, Patience *patience,
                              Matches *matches)
{
    int64_t a = 0, b = 0;
    for (ptrdiff_t lag = 1; lag < n - m; lag++) {
        for (ptrdiff_t i = lag, streak = 0; i < n; i++) {
            b += streak >= m;
            streak = (streak + 1) & -(ptrdiff_t)(fabs(x[i] - x[i - lag]) <= r);
            a += streak > m;
        }
        if (gives_up(patience, n - lag))
            return INTERRUPTED;
    }
    *matches = (Matches){a, b};
    return DONE;
}
