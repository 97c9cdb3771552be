/* Extremes and sums of a window.
 *
 * Every path keeps eight partial sums and adds them in one order, so all agree on the tolerance to the last
 * bit. A summed array has room for eight more values, for a filler that adds nothing. */
enum { PARTS = 8, PART_VECTORS = PARTS / DOUBLE_LANES };

typedef struct {
    Doubles vector[PART_VECTORS];
} Parts;

typedef struct {
    double low, high;
} Range;

#define EACH_VECTOR(i, v, n)                                                                                 \
    for (ptrdiff_t i = 0; i < (n); i += PARTS)                                                               \
    UNROLLED for (int v = 0; v < PART_VECTORS; v++)

INLINE Doubles doubles_at(const double *x, int vector)
{
    Doubles values;
    memcpy(&values, x + vector * DOUBLE_LANES, sizeof values);
    return values;
}

INLINE void put_doubles(double *x, int vector, Doubles values)
{
    memcpy(x + vector * DOUBLE_LANES, &values, sizeof values);
}

INLINE Doubles doubles_of(double value)
{
    const double lanes[PARTS] = {value, value, value, value, value, value, value, value};
    return doubles_at(lanes, 0);
}

INLINE void fill_end(double *x, ptrdiff_t n, double filler)
{
    for (ptrdiff_t i = n; i % PARTS; i++)
        x[i] = filler;
}

INLINE double total_of(Parts sums)
{
    double p[PARTS];
    UNROLLED for (int v = 0; v < PART_VECTORS; v++)
        put_doubles(p, v, sums.vector[v]);
    return ((p[0] + p[4]) + (p[2] + p[6])) + ((p[1] + p[5]) + (p[3] + p[7]));
}

typedef struct {
    Range range;
    double mean, mean_magnitude, root_amplitude, rms, peak, deviation;
} Levels;

INLINE Range widened(Range range, const double *x, ptrdiff_t n)
{
    for (ptrdiff_t i = 0; i < n; i++) {
        range.low = x[i] < range.low ? x[i] : range.low;
        range.high = x[i] > range.high ? x[i] : range.high;
    }
    return range;
}

/* All in one pass, so that the rest is done while the square roots are awaited. */
STEP void sum_and_bound(double *x, ptrdiff_t n, Levels *levels)
{
    Parts values = {0}, magnitudes = {0}, roots = {0};
    Doubles low = doubles_of(x[0]), high = low;
    const ptrdiff_t whole = n - n % PARTS;
    fill_end(x, n, 0);
    EACH_VECTOR(i, v, n) {
        const Doubles value = doubles_at(x + i, v), magnitude = doubles_abs(value);
        values.vector[v] = doubles_add(values.vector[v], value);
        magnitudes.vector[v] = doubles_add(magnitudes.vector[v], magnitude);
        roots.vector[v] = doubles_add(roots.vector[v], doubles_sqrt(magnitude));
        if (i < whole) {
            low = doubles_min(low, value);
            high = doubles_max(high, value);
        }
    }
    double bounds[2 * DOUBLE_LANES];
    put_doubles(bounds, 0, low);
    put_doubles(bounds, 1, high);
    levels->range = widened(widened((Range){x[0], x[0]}, bounds, 2 * DOUBLE_LANES), x + whole, n - whole);
    levels->mean = total_of(values) / n;
    levels->mean_magnitude = total_of(magnitudes) / n;
    const double mean_root = total_of(roots) / n;
    levels->root_amplitude = mean_root * mean_root;
}

/* A second pass, and the remainder of its plain sum, keep a DC offset out of the deviation. */
STEP double squares_around(double *x, ptrdiff_t n, double mean)
{
    Parts offsets = {0}, squares = {0};
    fill_end(x, n, mean);
    EACH_VECTOR(i, v, n) {
        const Doubles offset = doubles_sub(doubles_at(x + i, v), doubles_of(mean));
        offsets.vector[v] = doubles_add(offsets.vector[v], offset);
        squares.vector[v] = doubles_add(squares.vector[v], doubles_mul(offset, offset));
    }
    const double remainder = total_of(offsets), total = total_of(squares) - remainder * (remainder / n);
    return total > 0 ? total : 0;
}

INLINE Outcome measure_levels(double *x, ptrdiff_t n, Levels *levels)
{
    sum_and_bound(x, n, levels);
    const Range range = levels->range;
    levels->peak = fabs(range.low) > fabs(range.high) ? fabs(range.low) : fabs(range.high);
    if (!isfinite(levels->mean) || levels->peak > MAX_MAGNITUDE)
        return BAD_SAMPLE;
    if (range.low == range.high)
        levels->mean = range.low;
    const double squares = squares_around(x, n, levels->mean);
    levels->rms = sqrt(levels->mean * levels->mean + squares / n);
    levels->deviation = n > 1 ? sqrt(squares / (n - 1)) : 0;
    return DONE;
}
