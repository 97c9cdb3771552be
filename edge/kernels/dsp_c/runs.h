/* For each sample, the run of sorted positions whose values lie within r of it.
 *
 * One walk finds every run. It stands at positions p <= q. If sorted[q] - sorted[p] > r, then p's run ends at
 * q and p moves on; otherwise q's run starts at p and q moves on. That is the definition's own subtraction,
 * and rounding keeps it monotonic, so the runs are exact. Each step waits for the one before, so the walk's
 * 2n steps are cut into legs that advance together. sorted[n] is infinite. */
enum { LEGS = 8 };

typedef struct {
    uint32_t start, end;
} Run;

/* Where p stands after this many steps. */
INLINE ptrdiff_t walked(const double *sorted, ptrdiff_t n, double r, ptrdiff_t steps)
{
    ptrdiff_t p = steps > n ? steps - n : 0;
    for (ptrdiff_t left = steps / 2 - p; left > 0; left /= 2)
        p += (left + 1) / 2 & -(ptrdiff_t)(sorted[steps - p - left / 2 - left % 2] - sorted[p + (left - 1) / 2] > r);
    return p;
}

/* Notes the step at which p leaves each position, and in the second half of `left_at` the same for q. */
STEP void walk_runs(const double *sorted, ptrdiff_t n, double r, uint32_t *left_at)
{
    const ptrdiff_t leg_steps = 2 * n / LEGS;
    ptrdiff_t at[LEGS];
    UNROLLED for (int leg = 0; leg < LEGS; leg++)
        at[leg] = walked(sorted, n, r, leg * leg_steps);
#define ADVANCE(p, step)                                                                                      \
    {                                                                                                         \
        ptrdiff_t q = (step) - p, beyond = sorted[q] - sorted[p] > r;                                         \
        left_at[beyond ? p : n + q] = (uint32_t)(step);                                                       \
        p += beyond;                                                                                          \
    }
    for (ptrdiff_t step = 0; step < leg_steps; step++)
        UNROLLED for (int leg = 0; leg < LEGS; leg++)
            ADVANCE(at[leg], step + leg * leg_steps)
    for (ptrdiff_t step = LEGS * leg_steps; step < 2 * n; step++)
        ADVANCE(at[LEGS - 1], step)
#undef ADVANCE
}

STEP void order_by_time(const uint32_t *order, const uint32_t *left_at, ptrdiff_t n, Run *runs, uint32_t *ranks)
{
    for (uint32_t rank = 0; rank < n; rank++) {
        uint32_t i = order[rank];
        runs[i] = (Run){left_at[n + rank] - rank, left_at[rank] - rank};
        ranks[i] = rank;
    }
}
