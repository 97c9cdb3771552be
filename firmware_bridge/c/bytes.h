/* Little-endian numbers at any alignment. Private to the library. */
#ifndef GW_BYTES_H
#define GW_BYTES_H

#include <stdint.h>

static inline uint16_t gw_get16(const uint8_t *at) { return (uint16_t)(at[0] | (unsigned)at[1] << 8); }

static inline uint32_t gw_get32(const uint8_t *at) { return gw_get16(at) | (uint32_t)gw_get16(at + 2) << 16; }

static inline void gw_put16(uint8_t *at, uint16_t value)
{
    at[0] = (uint8_t)value;
    at[1] = (uint8_t)(value >> 8);
}

static inline void gw_put32(uint8_t *at, uint32_t value)
{
    gw_put16(at, (uint16_t)value);
    gw_put16(at + 2, (uint16_t)(value >> 16));
}

#endif
