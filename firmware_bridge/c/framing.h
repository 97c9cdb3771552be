/* Frames on a serial line. framing.py is the other end. C99 with no allocation, globals or C library. */
#ifndef GW_FRAMING_H
#define GW_FRAMING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define GW_VERSION 1u
#define GW_HEADER_BYTES 8u
#define GW_MAX_PAYLOAD_BYTES 4352u
#define GW_FRAME_BYTES(payload_bytes) (GW_HEADER_BYTES + (payload_bytes) + 4u)

uint32_t gw_crc32(const uint8_t *data, size_t count);

/* Put the header and the CRC around a payload that is already at frame + GW_HEADER_BYTES.
 * Returns the frame's length, or 0 if it does not fit. */
size_t gw_seal(uint8_t *frame, size_t capacity, uint8_t kind, size_t payload_bytes);

/* The payload is valid only during the call, which must not feed the same decoder. */
typedef void gw_frame_handler(void *context, uint8_t kind, const uint8_t *payload, size_t payload_bytes);

typedef struct {
    uint32_t skipped_bytes; /* that belonged to no whole frame */
    uint32_t damaged;       /* unbroken stretches of such bytes */
    uint32_t other_version; /* whole frames that were not passed on */
    /* The rest is private. */
    gw_frame_handler *handler;
    void *context;
    uint8_t *buffer;
    size_t capacity, filled, wanted;
    bool skipping;
} gw_decoder;

/* `capacity` is GW_FRAME_BYTES of the longest payload to accept; longer frames count as damage. */
void gw_decoder_init(gw_decoder *decoder, uint8_t *buffer, size_t capacity, gw_frame_handler *handler,
                     void *context);

void gw_decoder_feed(gw_decoder *decoder, const uint8_t *data, size_t count);

/* For a line gone quiet: give up on a frame that was cut short, and pass on those it was hiding. */
void gw_decoder_flush(gw_decoder *decoder);

#endif
