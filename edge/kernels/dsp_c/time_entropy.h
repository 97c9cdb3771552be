/* From rows of samples to match counts and the eight features. */
#define TOLERANCE_PER_DEVIATION 0.2

/* One call's memory: 66 to 82 bytes a sample. */
typedef struct {
    void *allocation;
    ptrdiff_t n;
    double *x;
    Keys *keys;
    Order order;
    Block *block;
    Referee referee;
    Patience patience;
} Work;

INLINE Outcome open_work(Work *work, ptrdiff_t n, Interrupted interrupted)
{
    const size_t padded = n + 16, key_bytes = 4 * keys_for(n);
    char *rest = work->allocation = malloc(50 * padded + 4 * key_bytes + sizeof(Block) + 12 * ALIGNMENT);
    if (!rest)
        return NO_MEMORY;
    work->n = n;
    work->patience = (Patience){interrupted, 0};
    work->x = carve(&rest, 8 * padded);
    work->keys = carve(&rest, 2 * key_bytes);
    work->order.places = carve(&rest, 16 * padded);
    work->order.ranked = carve(&rest, key_bytes);
    work->block = carve(&rest, sizeof(Block));
    /* The entries after the first are written in whole vectors. */
    work->block->prefix_at = (uint16_t *)carve(&rest, ALIGNMENT + 2 * padded) + ALIGNMENT / 2 - 1;
    work->block->prefix_at[0] = 0;
    work->referee.sorter = (Sorter){work->x, ceil_log2(n), carve(&rest, key_bytes)};
    for (int kind = 0; kind < 2; kind++) {
        work->referee.values[kind] = carve(&rest, 8 * padded);
        work->referee.indices[kind] = carve(&rest, 4 * padded);
    }
    return DONE;
}

/* The copy also means that another thread's write to the input cannot unsettle the sort. */
STEP Outcome load_row(Work *work, Rows rows, ptrdiff_t row, Levels *levels)
{
    const void *samples = rows.first + row * rows.row_bytes;
    double *x = work->x;
    if (rows.is_float32)
        for (ptrdiff_t i = 0; i < rows.length; i++)
            x[i] = ((const float *)samples)[i];
    else
        memcpy(x, samples, rows.length * sizeof *x);
    return measure_levels(x, rows.length, levels);
}

STEP Outcome count_loaded(Work *work, const Levels *levels, ptrdiff_t m, double r, Matches *matches)
{
    const ptrdiff_t n = work->n;
    if (r < 0)
        r = TOLERANCE_PER_DEVIATION * levels->deviation;
    if (m > MAX_BLOCK_M || n - m < 2)
        return count_by_streaks(work->x, n, m, r, &work->patience, matches);
    work->referee.r = r;
    find_order(&work->referee, n, levels->range, work->keys, &work->order);
    return count_by_blocks(work->block, &work->order, n, (int)m, &work->patience, matches);
}

STEP Outcome count_matches(Rows rows, ptrdiff_t m, double r, Interrupted interrupted, Matches *matches)
{
    Work work;
    Levels levels;
    Outcome outcome = open_work(&work, rows.length, interrupted);
    if (outcome == DONE)
        outcome = load_row(&work, rows, 0, &levels);
    if (outcome == DONE)
        outcome = count_loaded(&work, &levels, m, r, matches);
    free(work.allocation);
    return outcome;
}

INLINE Outcome features_of_row(Work *work, Rows rows, ptrdiff_t row, double *features)
{
    const double n = (double)rows.length;
    Levels levels;
    Matches matches;
    Outcome outcome = load_row(work, rows, row, &levels);
    if (outcome == DONE)
        outcome = count_loaded(work, &levels, 2, -1, &matches);
    if (outcome != DONE)
        return outcome;
    /* With no match, the entropy is the largest that a window of this length can have. */
    const double pairs = n > 3 ? (n - 2) * (n - 3) / 2 : 1;
    features[0] = levels.mean;
    features[1] = levels.root_amplitude;
    features[2] = levels.rms;
    features[3] = levels.peak;
    features[4] = levels.deviation;
    features[5] = levels.root_amplitude > 0 ? levels.peak / levels.root_amplitude : 1;
    features[6] = levels.mean_magnitude > 0 ? levels.rms / levels.mean_magnitude : 1;
    features[7] = log(matches.a ? (double)matches.b / (double)matches.a : pairs);
    return DONE;
}

STEP Outcome time_entropy(Rows rows, Interrupted interrupted, double *features)
{
    Work work;
    Outcome outcome = open_work(&work, rows.length, interrupted);
    for (ptrdiff_t row = 0; row < rows.rows && outcome == DONE; row++)
        outcome = features_of_row(&work, rows, row, features + row * FEATURE_COUNT);
    free(work.allocation);
    return outcome;
}
