/* What the Cython module sees of the vector paths.
 *
 * The algorithms are written once, in the headers that algorithms.h lists. Each path_*.c defines a few vector
 * operations, includes them, and so becomes one Path. Nothing here keeps state between calls. */
#ifndef GEARWATCH_DSP_H
#define GEARWATCH_DSP_H

#include <stddef.h>
#include <stdint.h>

#if defined(__GNUC__) && defined(__x86_64__)
#define HAVE_X86_PATHS 1
#elif defined(__GNUC__) && defined(__AARCH64EL__)
#define HAVE_NEON_PATH 1
#endif

#define MAX_PATHS 3
#define FEATURE_COUNT 8
/* A 32-bit sort key holds a sample's index and at least 7 bits of its value. */
#define MAX_SAMPLES (1 << 24)
/* The squares of that many samples must sum within a double. */
#define MAX_MAGNITUDE 1e150

typedef enum { DONE, BAD_SAMPLE, NO_MEMORY, INTERRUPTED } Outcome;

/* Rows of adjacent, aligned samples. */
typedef struct {
    const char *first;
    ptrdiff_t rows, row_bytes, length;
    int is_float32; /* else float64 */
} Rows;

/* Pairs of templates that match over m + 1 samples (a), and over m (b). */
typedef struct {
    int64_t a, b;
} Matches;

/* Asked now and then during a long count. Non-zero ends it. */
typedef int (*Interrupted)(void);

/* The tables for one segment length on one path. One free() releases them. */
typedef struct SpectrumPlan SpectrumPlan;

typedef struct {
    const char *name;
    /* Of the first row. A negative r stands for 0.2 of the standard deviation. */
    Outcome (*count_matches)(Rows, ptrdiff_t m, double r, Interrupted, Matches *);
    Outcome (*time_entropy)(Rows, Interrupted, double *features);
    SpectrumPlan *(*plan_spectrum)(ptrdiff_t segment);
    /* Of float32 rows. */
    Outcome (*mean_power)(const SpectrumPlan *, Rows, float *power);
} Path;

extern const Path gearwatch_avx512, gearwatch_avx2, gearwatch_neon, gearwatch_portable;

/* Lists the paths that this processor can run, fastest first, and returns their number. */
int gearwatch_usable_paths(const Path *paths[MAX_PATHS]);

#endif
