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

#define EACH_VECTOR(i, v, n)                                                                                  \
    for (ptrdiff_t i = 0; i < (n); i += PARTS)                                                                \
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

STEP Range range_of(const double *x, ptrdiff_t n)
{
    const ptrdiff_t whole = n - n % PARTS;
    Doubles low[PART_VECTORS], high[PART_VECTORS];
    UNROLLED for (int v = 0; v < PART_VECTORS; v++)
        low[v] = high[v] = doubles_of(x[0]);
    EACH_VECTOR(i, v, whole) {
        low[v] = doubles_min(low[v], doubles_at(x + i, v));
        high[v] = doubles_max(high[v], doubles_at(x + i, v));
    }
    double rest[3 * PARTS];
    UNROLLED for (int v = 0; v < PART_VECTORS; v++) {
        put_doubles(rest, v, low[v]);
        put_doubles(rest + PARTS, v, high[v]);
    }
    memcpy(rest + 2 * PARTS, x + whole, (n - whole) * sizeof *x);
    Range range = {x[0], x[0]};
    for (ptrdiff_t i = 0; i < 2 * PARTS + n - whole; i++) {
        range.low = rest[i] < range.low ? rest[i] : range.low;
        range.high = rest[i] > range.high ? rest[i] : range.high;
    }
    return range;
}

/* The sums of x - centre and of its square. */
STEP void sum_around(double *x, ptrdiff_t n, double centre, double *sum, double *squares)
{
    fill_end(x, n, centre);
    Parts first = {0}, second = {0};
    EACH_VECTOR(i, v, n) {
        Doubles offset = doubles_sub(doubles_at(x + i, v), doubles_of(centre));
        first.vector[v] = doubles_add(first.vector[v], offset);
        second.vector[v] = doubles_add(second.vector[v], doubles_mul(offset, offset));
    }
    *sum = total_of(first);
    *squares = total_of(second);
}

/* The sums of abs(x) and of its square root. */
STEP void sum_magnitudes(double *x, ptrdiff_t n, double *sum, double *roots)
{
    fill_end(x, n, 0);
    Parts first = {0}, second = {0};
    EACH_VECTOR(i, v, n) {
        Doubles magnitude = doubles_abs(doubles_at(x + i, v));
        first.vector[v] = doubles_add(first.vector[v], magnitude);
        second.vector[v] = doubles_add(second.vector[v], doubles_sqrt(magnitude));
    }
    *sum = total_of(first);
    *roots = total_of(second);
}

typedef struct {
    Range range;
    double mean, rms, peak, deviation;
} Levels;

INLINE Outcome measure_levels(double *x, ptrdiff_t n, Levels *levels)
{
    double sum, squares;
    Range range = levels->range = range_of(x, n);
    levels->peak = fabs(range.low) > fabs(range.high) ? fabs(range.low) : fabs(range.high);
    sum_around(x, n, 0, &sum, &squares);
    if (!isfinite(sum) || levels->peak > MAX_MAGNITUDE)
        return BAD_SAMPLE;
    levels->mean = range.low == range.high ? range.low : sum / n;
    levels->rms = sqrt(squares / n);
    /* A second pass, and the remainder of its sum, keep a DC offset out of the deviation. */
    sum_around(x, n, levels->mean, &sum, &squares);
    squares -= sum * (sum / n);
    levels->deviation = n > 1 && squares > 0 ? sqrt(squares / (n - 1)) : 0;
    return DONE;
}
