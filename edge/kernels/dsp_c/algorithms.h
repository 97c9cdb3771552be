/* Included last by each path: builds every algorithm from its vector operations. */
enum {
    LANES = sizeof(Floats) / sizeof(float), /* also of Keys */
    LANE_BITS = LANES == 16 ? 4 : LANES == 8 ? 3 : 2,
    DOUBLE_LANES = sizeof(Doubles) / sizeof(double),
    WORDS = sizeof(Bits) / sizeof(uint64_t),
};

#include "levels.h"
#include "network.h"
#include "sort.h"
#include "runs.h"
#include "matches.h"
#include "time_entropy.h"
#include "spectrum.h"

const Path PATH = {PATH_NAME, count_matches, time_entropy, plan_spectrum, mean_power};
