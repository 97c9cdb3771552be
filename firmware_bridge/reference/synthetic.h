/* A stand-in for an ADC: an accelerometer and a tachometer on the gearbox of machine.toml, at 25 Hz. */
#ifndef SYNTHETIC_H
#define SYNTHETIC_H

#include <stdbool.h>
#include <stdint.h>

#define SYNTHETIC_RATE_HZ 12800u
#define SYNTHETIC_RANGE_G 16.0f
#define SYNTHETIC_RANGE_V 5.0f

/* Two samples a frame. `damaged` adds the impacts of a fault in the bearing's outer race. */
void synthesise(int16_t *samples, uint32_t first_index, uint32_t frames, bool damaged);

#endif
