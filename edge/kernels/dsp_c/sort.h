/* An exact sort of doubles on the 32-bit network.
 *
 * A key holds a sample's grade (its place in the range, coarsely) above its index. Samples that share a grade
 * and come out in the wrong order are sorted again within their own, far narrower range. */
enum { FEW_TO_INSERT = 24 };

/* Two factors, because one would overflow for the narrowest ranges. */
typedef struct {
    double low, boost, scale;
    int index_bits;
} Grading;

/* A few grades stay free at the top, below the keys that fill up the network. */
INLINE Grading grading_of(double low, double width, int index_bits)
{
    const double boost = width < 1e-150 ? 1e150 : 1, top = (UINT32_MAX >> index_bits) - 8;
    return (Grading){low, boost, width ? top / (width * boost) : 0, index_bits};
}

INLINE double in_grades(double distance, Grading grading) { return distance * grading.boost * grading.scale; }

INLINE int32_t grade_of(double value, Grading grading)
{
    return (int32_t)in_grades(value - grading.low, grading);
}

/* The network compares signed keys. */
INLINE int32_t key_of(double value, uint32_t index, Grading grading)
{
    return (int32_t)(((uint32_t)grade_of(value, grading) << grading.index_bits | index) ^ 0x80000000u);
}

INLINE void fill_and_sort(Keys *keys, ptrdiff_t n)
{
    const ptrdiff_t count = keys_for(n);
    for (ptrdiff_t i = n; i < count; i++)
        ((int32_t *)keys)[i] = INT32_MAX;
    sort_keys(keys, count / LANES);
}

/* The first position from i on that is lower than the one before it, or n. */
INLINE ptrdiff_t next_descent(const double *values, ptrdiff_t i, ptrdiff_t n)
{
    while (i < n && values[i] >= values[i - 1])
        i++;
    return i;
}

INLINE void insertion_sort(double *values, uint32_t *indices, ptrdiff_t n)
{
    for (ptrdiff_t i = 1, to; i < n; i++) {
        double value = values[i];
        uint32_t index = indices[i];
        for (to = i; to && values[to - 1] > value; to--) {
            values[to] = values[to - 1];
            indices[to] = indices[to - 1];
        }
        values[to] = value;
        indices[to] = index;
    }
}

typedef struct {
    const double *x;
    int index_bits;
    Keys *keys;
} Sorter;

/* Sorts samples of x, given by their values and their indices. */
STEP void sort_samples(const Sorter *sorter, double *values, uint32_t *indices, ptrdiff_t n)
{
    if (n <= FEW_TO_INSERT) {
        insertion_sort(values, indices, n);
        return;
    }
    if (next_descent(values, 1, n) == n)
        return;
    const Range range = widened((Range){values[0], values[0]}, values, n);
    const Grading grading = grading_of(range.low, range.high - range.low, sorter->index_bits);
    int32_t *keys = (int32_t *)sorter->keys;
    for (ptrdiff_t i = 0; i < n; i++)
        keys[i] = key_of(values[i], indices[i], grading);
    fill_and_sort(sorter->keys, n);
    for (ptrdiff_t lane = 0, i = 0, vectors = keys_for(n) / LANES; i < n; lane++)
        for (ptrdiff_t v = 0; v < vectors && i < n; v++, i++) {
            indices[i] = keys[v * LANES + lane] & ((1u << sorter->index_bits) - 1);
            values[i] = sorter->x[indices[i]];
        }

    for (ptrdiff_t end = 1; (end = next_descent(values, end, n)) < n;) {
        const int32_t grade = grade_of(values[end], grading);
        ptrdiff_t start = end;
        while (start && grade_of(values[start - 1], grading) == grade)
            start--;
        while (end < n && grade_of(values[end], grading) == grade)
            end++;
        sort_samples(sorter, values + start, indices + start, end - start);
    }
}
