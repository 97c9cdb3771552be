/* Welch's mean power spectrum.
 *
 * Two real segments go through one complex FFT, as its real and imaginary parts. The sum of their powers in
 * bin k is half of |Z[k]|^2 + |Z[-k]|^2, so they never need to be told apart. The FFT decimates in frequency
 * and leaves its bins scrambled; powers are summed in that order and unscrambled once, at the end. */
enum { PAIRS_IN_FLOAT = 64, SAMPLES_IN_FLOAT = 512 }; /* Longer sums go on in doubles. */
enum { CACHED_VECTORS = 16384 / (2 * sizeof(Floats)) };

typedef struct {
    Floats re, im;
} Complex;

struct SpectrumPlan {
    ptrdiff_t segment;
    Floats *window;
    Complex *twiddles;  /* In the order of use. */
    uint32_t *place_of; /* Where each bin comes out. */
};

INLINE Floats floats_at(const float *x)
{
    Floats values;
    memcpy(&values, x, sizeof values);
    return values;
}

INLINE Floats floats_of(float value)
{
    float lanes[LANES];
    UNROLLED for (int lane = 0; lane < LANES; lane++)
        lanes[lane] = value;
    return floats_at(lanes);
}

INLINE Complex plus(Complex a, Complex b)
{
    return (Complex){floats_add(a.re, b.re), floats_add(a.im, b.im)};
}

INLINE Complex minus(Complex a, Complex b)
{
    return (Complex){floats_sub(a.re, b.re), floats_sub(a.im, b.im)};
}

INLINE Complex times(Complex a, Complex b)
{
    return (Complex){floats_mul_sub(a.im, b.im, floats_mul(a.re, b.re)),
                     floats_mul_add(a.im, b.re, floats_mul(a.re, b.im))};
}

/* exp(-2 pi i power t / period), with t from `first` across the lanes, wrapping at half the period. */
INLINE Complex twiddle(ptrdiff_t first, int power, ptrdiff_t period)
{
    float re[LANES], im[LANES];
    for (int lane = 0; lane < LANES; lane++) {
        double angle = -6.283185307179586 * power * (double)((first + lane) % (period / 2)) / (double)period;
        re[lane] = (float)cos(angle);
        im[lane] = (float)sin(angle);
    }
    return (Complex){floats_at(re), floats_at(im)};
}

STEP SpectrumPlan *plan_spectrum(ptrdiff_t segment)
{
    const ptrdiff_t vectors = segment / LANES;
    const size_t twiddle_bytes = (vectors + LANE_BITS) * sizeof(Complex);
    SpectrumPlan *plan = malloc(sizeof *plan + 8 * segment + twiddle_bytes + 3 * ALIGNMENT);
    if (!plan)
        return NULL;
    char *rest = (char *)(plan + 1);
    plan->segment = segment;
    plan->window = carve(&rest, 4 * segment);
    plan->place_of = carve(&rest, 4 * segment);
    Complex *next = plan->twiddles = carve(&rest, twiddle_bytes);

    for (ptrdiff_t v = 0; v < vectors; v++) {
        Floats sine = twiddle(v * LANES, 1, 2 * segment).im;
        plan->window[v] = floats_mul(sine, sine);
    }
    for (ptrdiff_t span = vectors; span >= 4; span /= 4)
        for (ptrdiff_t v = 0; v < span / 4; v++)
            for (int power = 1; power <= 3; power++)
                *next++ = twiddle(v * LANES, power, span * LANES);
    for (int distance = LANES; distance > 1; distance /= 2)
        *next++ = twiddle(0, 1, 2 * distance);
    /* Bit reversal, and then the lowest bit picks one of a pair of vectors: see add_power. */
    for (ptrdiff_t bin = 0, reversed = 0; bin < segment; bin++) {
        ptrdiff_t in_pair = reversed % (2 * LANES), bit = segment / 2;
        plan->place_of[bin] = (uint32_t)(reversed - in_pair + in_pair % 2 * LANES + in_pair / 2);
        for (; reversed & bit; bit /= 2)
            reversed ^= bit;
        reversed |= bit;
    }
    return plan;
}

/* The sum of x - origin over an even number of vectors. */
INLINE float short_sum_from(const float *x, ptrdiff_t count, Floats origin)
{
    Floats even = floats_of(0), odd = even;
    for (ptrdiff_t i = 0; i < count; i += 2 * LANES) {
        even = floats_add(even, floats_sub(floats_at(x + i), origin));
        odd = floats_add(odd, floats_sub(floats_at(x + i + LANES), origin));
    }
    float lanes[LANES];
    even = floats_add(even, odd);
    memcpy(lanes, &even, sizeof lanes);
    UNROLLED for (int lane = LANES - 1; lane > 0; lane--)
        lanes[(lane - 1) / 2] += lanes[lane];
    return lanes[0];
}

INLINE double sum_from(const float *x, ptrdiff_t count, Floats origin)
{
    const ptrdiff_t step = count < SAMPLES_IN_FLOAT ? count : SAMPLES_IN_FLOAT;
    double sum = 0;
    for (ptrdiff_t i = 0; i < count; i += step)
        sum += short_sum_from(x + i, step, origin);
    return sum;
}

/* Windows the segment at x and, if `both`, the next. Counting from a sample keeps DC out of the rounding. */
STEP void load_segments(const SpectrumPlan *plan, const float *x, int both, Complex *restrict z)
{
    const ptrdiff_t half = plan->segment / 2;
    const float *next = both ? x + half : x;
    const Floats origin = floats_of(x[half]), *window = plan->window, weight = floats_of((float)both);
    const double shared = sum_from(x + half, half, origin), per_sample = 0.5 / (double)half;
    const Floats mean = floats_of((float)((sum_from(x, half, origin) + shared) * per_sample));
    const Floats next_mean = floats_of((float)((sum_from(next + half, half, origin) + shared) * per_sample));
    for (ptrdiff_t v = 0; v < 2 * half / LANES; v++) {
        Floats re = floats_sub(floats_sub(floats_at(x + v * LANES), origin), mean);
        Floats im = floats_sub(floats_sub(floats_at(next + v * LANES), origin), next_mean);
        z[v] = (Complex){floats_mul(re, window[v]), floats_mul(floats_mul(im, weight), window[v])};
    }
}

/* Two radix-2 stages at once on each `span` vectors. */
STEP void radix_4_pass(Complex *z, ptrdiff_t vectors, ptrdiff_t span, const Complex *restrict twiddles)
{
    const ptrdiff_t quarter = span / 4;
    for (Complex *start = z; start < z + vectors; start += span) {
        const Complex *w = twiddles;
        for (Complex *at = start; at < start + quarter; at++, w += 3) {
            Complex a = at[0], b = at[quarter], c = at[2 * quarter], d = at[3 * quarter];
            Complex even = plus(a, c), odd = plus(b, d), p = minus(a, c), q = minus(b, d);
            at[0] = plus(even, odd);
            at[quarter] = times(minus(even, odd), w[1]);
            at[2 * quarter] = times((Complex){floats_add(p.re, q.im), floats_sub(p.im, q.re)}, w[0]);
            at[3 * quarter] = times((Complex){floats_sub(p.re, q.im), floats_add(p.im, q.re)}, w[2]);
        }
    }
}

/* The last stages, on each pair of vectors: between the two if `span` is 2, and then among their lanes. */
STEP void add_power(const Complex *z, ptrdiff_t vectors, ptrdiff_t span, const Complex *w,
                    Floats *restrict power)
{
    for (ptrdiff_t v = 0; v < vectors; v += 2) {
        Complex a = z[v], b = z[v + 1];
        UNROLLED for (int stage = 0; stage <= LANE_BITS; stage++) {
            if (stage) {
                floats_exchange(&a.re, &b.re, LANES >> stage);
                floats_exchange(&a.im, &b.im, LANES >> stage);
            } else if (span == 1)
                continue;
            Complex difference = minus(a, b);
            a = plus(a, b);
            b = stage < LANE_BITS ? times(difference, w[stage]) : difference;
        }
        power[v] = floats_mul_add(a.re, a.re, floats_mul_add(a.im, a.im, power[v]));
        power[v + 1] = floats_mul_add(b.re, b.re, floats_mul_add(b.im, b.im, power[v + 1]));
    }
}

/* Depth first, until a part fits the fastest cache. */
STEP void transform(Complex *z, ptrdiff_t vectors, const Complex *twiddles, Floats *power)
{
    ptrdiff_t span = vectors;
    for (; span >= 4; span /= 4) {
        radix_4_pass(z, vectors, span, twiddles);
        twiddles += 3 * span / 4;
        if (span > CACHED_VECTORS) {
            for (ptrdiff_t part = 0; part < span; part += span / 4)
                transform(z + part, span / 4, twiddles, power + part);
            return;
        }
    }
    add_power(z, vectors, span, twiddles, power);
}

STEP void unscramble(const SpectrumPlan *plan, const Floats *power, double *restrict sums)
{
    const ptrdiff_t segment = plan->segment;
    for (ptrdiff_t bin = 0; bin <= segment / 2; bin++) {
        float up, down;
        memcpy(&up, (const char *)power + 4 * plan->place_of[bin], 4);
        memcpy(&down, (const char *)power + 4 * plan->place_of[-bin & (segment - 1)], 4);
        sums[bin] += up + down;
    }
}

STEP Outcome mean_power(const SpectrumPlan *plan, Rows rows, float *out)
{
    const ptrdiff_t segment = plan->segment, half = segment / 2, segments = rows.length / half - 1;
    char *allocation = malloc(12 * segment + 8 * (half + 1) + 3 * ALIGNMENT), *rest = allocation;
    if (!allocation)
        return NO_MEMORY;
    Complex *z = carve(&rest, 8 * segment);
    Floats *power = carve(&rest, 4 * segment);
    double *sums = carve(&rest, 8 * (half + 1));
    /* The squares of a Hann window average 3/8. */
    const double scale = 1 / (0.375 * (double)segment * (double)segment * (double)segments);
    int finite = 1;
    for (ptrdiff_t row = 0; row < rows.rows; row++, out += half + 1) {
        const float *x = (const float *)(rows.first + row * rows.row_bytes);
        memset(sums, 0, 8 * (half + 1));
        for (ptrdiff_t s = 0; s < segments;) {
            memset(power, 0, 4 * segment);
            for (int pair = 0; pair < PAIRS_IN_FLOAT && s < segments; pair++, s += 2) {
                load_segments(plan, x + s * half, s + 1 < segments, z);
                transform(z, segment / LANES, plan->twiddles, power);
            }
            unscramble(plan, power, sums);
        }
        sums[0] /= 2;
        sums[half] /= 2;
        for (ptrdiff_t bin = 0; bin <= half; bin++) {
            out[bin] = (float)(sums[bin] * scale);
            finite &= out[bin] <= FLT_MAX;
        }
        for (ptrdiff_t i = (segments + 1) * half; i < rows.length; i++)
            finite &= fabsf(x[i]) <= FLT_MAX;
    }
    free(allocation);
    return finite ? DONE : BAD_SAMPLE;
}
