#include "framing.h"

#include "bytes.h"

enum { SYNC_FIRST = 0xF5, SYNC_SECOND = 0xC1 };
enum { VERSION_AT = 2, KIND_AT = 3, LENGTH_AT = 4, CHECK_AT = 6 };

/* Four bits at a time: the table takes 64 bytes of flash instead of 1024. */
#define CRC_BIT(value) ((value) >> 1 ^ ((value) & 1 ? UINT32_C(0xEDB88320) : 0))
#define CRC_NIBBLE(value) CRC_BIT(CRC_BIT(CRC_BIT(CRC_BIT((uint32_t)(value)))))
#define CRC_ROW(first) CRC_NIBBLE(first), CRC_NIBBLE(first + 1), CRC_NIBBLE(first + 2), CRC_NIBBLE(first + 3)

uint32_t gw_crc32(const uint8_t *data, size_t count)
{
    static const uint32_t table[16] = {CRC_ROW(0), CRC_ROW(4), CRC_ROW(8), CRC_ROW(12)};
    uint32_t crc = UINT32_MAX;
    for (size_t at = 0; at < count; at++) {
        crc ^= data[at];
        crc = crc >> 4 ^ table[crc & 15];
        crc = crc >> 4 ^ table[crc & 15];
    }
    return ~crc;
}

static bool fits(size_t payload_bytes, size_t capacity)
{
    return payload_bytes <= GW_MAX_PAYLOAD_BYTES && GW_FRAME_BYTES(payload_bytes) <= capacity;
}

size_t gw_seal(uint8_t *frame, size_t capacity, uint8_t kind, size_t payload_bytes)
{
    if (!fits(payload_bytes, capacity))
        return 0;
    frame[0] = SYNC_FIRST;
    frame[1] = SYNC_SECOND;
    frame[VERSION_AT] = GW_VERSION;
    frame[KIND_AT] = kind;
    gw_put16(frame + LENGTH_AT, (uint16_t)payload_bytes);
    gw_put16(frame + CHECK_AT, (uint16_t)gw_crc32(frame, CHECK_AT));
    size_t checked = GW_HEADER_BYTES + payload_bytes;
    gw_put32(frame + checked, gw_crc32(frame, checked));
    return GW_FRAME_BYTES(payload_bytes);
}

void gw_decoder_init(gw_decoder *decoder, uint8_t *buffer, size_t capacity, gw_frame_handler *handler,
                     void *context)
{
    decoder->skipped_bytes = decoder->damaged = decoder->other_version = 0;
    decoder->handler = handler;
    decoder->context = context;
    decoder->buffer = buffer;
    decoder->capacity = capacity;
    decoder->filled = 0;
    decoder->wanted = GW_HEADER_BYTES;
    decoder->skipping = false;
}

static void drop(gw_decoder *decoder, size_t count)
{
    decoder->filled -= count;
    for (size_t at = 0; at < decoder->filled; at++)
        decoder->buffer[at] = decoder->buffer[at + count];
    decoder->wanted = GW_HEADER_BYTES;
}

/* Not past the frame: if bytes were lost, the next one starts within its stated length. */
static void skip_to_sync(gw_decoder *decoder)
{
    size_t count = 1;
    while (count < decoder->filled && decoder->buffer[count] != SYNC_FIRST)
        count++;
    decoder->skipped_bytes += (uint32_t)count;
    decoder->damaged += !decoder->skipping;
    decoder->skipping = true;
    drop(decoder, count);
}

static void check_header(gw_decoder *decoder)
{
    const uint8_t *frame = decoder->buffer;
    size_t payload_bytes = gw_get16(frame + LENGTH_AT);
    if (frame[0] == SYNC_FIRST && frame[1] == SYNC_SECOND && fits(payload_bytes, decoder->capacity) &&
        gw_get16(frame + CHECK_AT) == (uint16_t)gw_crc32(frame, CHECK_AT))
        decoder->wanted = GW_FRAME_BYTES(payload_bytes);
    else
        skip_to_sync(decoder);
}

static void check_frame(gw_decoder *decoder)
{
    const uint8_t *frame = decoder->buffer;
    size_t payload_bytes = decoder->wanted - GW_FRAME_BYTES(0), checked = GW_HEADER_BYTES + payload_bytes;
    if (gw_get32(frame + checked) != gw_crc32(frame, checked)) {
        skip_to_sync(decoder);
        return;
    }
    if (frame[VERSION_AT] == GW_VERSION)
        decoder->handler(decoder->context, frame[KIND_AT], frame + GW_HEADER_BYTES, payload_bytes);
    else
        decoder->other_version++;
    decoder->skipping = false;
    drop(decoder, decoder->wanted);
}

static void scan(gw_decoder *decoder)
{
    while (decoder->filled >= decoder->wanted)
        (decoder->wanted == GW_HEADER_BYTES ? check_header : check_frame)(decoder);
}

void gw_decoder_feed(gw_decoder *decoder, const uint8_t *data, size_t count)
{
    if (decoder->capacity < GW_FRAME_BYTES(0))
        return;
    for (size_t at = 0; at < count; at++) {
        decoder->buffer[decoder->filled++] = data[at];
        scan(decoder);
    }
}

void gw_decoder_flush(gw_decoder *decoder)
{
    while (decoder->filled) {
        skip_to_sync(decoder);
        scan(decoder);
    }
}
