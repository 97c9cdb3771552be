#include "synthetic.h"

/* Angles are in 2**-32 of a turn, so they wrap by themselves. */
#define ANGLE_PER_FRAME(hz) ((uint32_t)((hz) * 4294967296.0 / SYNTHETIC_RATE_HZ))
#define SHAFT ANGLE_PER_FRAME(25)
#define IMPACT ANGLE_PER_FRAME(25 * 3.57)
#define RESONANCE ANGLE_PER_FRAME(3300)
#define TEETH 23u
#define COUNTS(g) ((int32_t)((g) * 32768 / SYNTHETIC_RANGE_G))
#define PULSE_COUNTS 21600
#define RINGING_FRAMES 40

/* Two parabolas are near enough to a sine. */
static int32_t tone(uint32_t angle, int32_t amplitude)
{
    int32_t along = (int32_t)(angle >> 16 & 0x7FFF);
    int32_t height = along * (0x8000 - along) / 0x2000 * amplitude / 0x8000;
    return angle >> 31 ? -height : height;
}

/* A sum of four even draws, from a hash of the index, so that a frame is the same however it is reached. */
static int32_t noise(uint32_t index, int32_t peak)
{
    for (int round = 0; round < 3; round++)
        index = (index ^ index >> 15) * 0x9E3779B1u + 1;
    uint32_t sum = (index & 255) + (index >> 8 & 255) + (index >> 16 & 255) + (index >> 24);
    return ((int32_t)sum - 510) * peak / 510;
}

static int32_t impact(uint32_t index)
{
    uint32_t age = index * IMPACT / IMPACT;
    int32_t left = age < RINGING_FRAMES ? RINGING_FRAMES - (int32_t)age : 0;
    return tone(age * RESONANCE, COUNTS(3) * left * left / (RINGING_FRAMES * RINGING_FRAMES));
}

void synthesise(int16_t *samples, uint32_t first_index, uint32_t frames, bool damaged)
{
    for (uint32_t index = first_index; frames--; index++) {
        uint32_t shaft = index * SHAFT;
        int32_t gears = tone(shaft * TEETH, COUNTS(0.3)) + tone(shaft * TEETH * 2, COUNTS(0.1));
        *samples++ = (int16_t)(gears + noise(index, COUNTS(0.5)) + (damaged ? impact(index) : 0));
        *samples++ = (int16_t)((shaft >> 29 ? 0 : PULSE_COUNTS) + noise(~index, 40));
    }
}
