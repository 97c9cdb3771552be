/* What a microcontroller and the monitor say to each other. messages.py is the other end. */
#ifndef GW_MESSAGES_H
#define GW_MESSAGES_H

#include "framing.h"

#define GW_MAX_CHANNELS 16u
#define GW_HELLO_EVERY_MS 250u

#define GW_HELLO_FRAME_BYTES(channels) GW_FRAME_BYTES(9u + 5u * (channels))
#define GW_SAMPLES_FRAME_BYTES(data_bytes) GW_FRAME_BYTES(12u + (data_bytes))
#define GW_FLAGS_FRAME_BYTES GW_FRAME_BYTES(8u)
/* Where a block's samples start in its frame. It is a multiple of 4, so DMA can put them there. */
#define GW_SAMPLES_AT (GW_HEADER_BYTES + 12u)

enum { GW_HELLO = 1, GW_SAMPLES = 2, GW_FLAGS = 3 };
enum { GW_UNIT_VOLT = 1, GW_UNIT_G = 2 };
enum { GW_OK = 1, GW_WARNING = 2, GW_ALARM = 4, GW_COVERED = 8, GW_FIRST_FAULT = 16 };

typedef struct {
    uint8_t unit;
    float full_scale; /* what the most negative integer stands for, without its sign */
} gw_scale;

typedef struct {
    uint32_t rate_millihertz;
    uint16_t block_frames;
    uint8_t sample_bytes; /* 2, 3 or 4 */
    bool synthetic;       /* the samples come from no sensor */
    uint8_t channels;
    gw_scale scales[GW_MAX_CHANNELS];
} gw_hello;

/* Starts at zero. */
typedef struct {
    uint64_t next_index;
    uint32_t lost_frames;
} gw_stream;

typedef struct {
    uint32_t heartbeat;
    uint16_t relays;
    uint16_t forced; /* further relays, for a wiring check */
} gw_flags;

/* Each returns the frame's length, or 0 if it does not fit. */
size_t gw_encode_hello(uint8_t *frame, size_t capacity, const gw_hello *hello);
/* The block's samples are already at frame + GW_SAMPLES_AT: interleaved, signed, little-endian. */
size_t gw_encode_samples(uint8_t *frame, size_t capacity, const gw_hello *hello, gw_stream *stream);

/* Count frames that were sampled, or should have been, and will never be sent. */
void gw_lose(gw_stream *stream, uint32_t frames);

/* False, with `flags` untouched, for any other frame. */
bool gw_parse_flags(uint8_t kind, const uint8_t *payload, size_t payload_bytes, gw_flags *flags);

#endif
