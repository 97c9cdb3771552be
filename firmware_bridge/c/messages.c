#include "messages.h"

#include "bytes.h"

typedef char float_has_32_bits[sizeof(float) == sizeof(uint32_t) ? 1 : -1];

static uint32_t bits_of(float value)
{
    union {
        float value;
        uint32_t bits;
    } both = {value};
    return both.bits;
}

size_t gw_encode_hello(uint8_t *frame, size_t capacity, const gw_hello *hello)
{
    size_t frame_bytes = GW_HELLO_FRAME_BYTES(hello->channels);
    if (hello->channels > GW_MAX_CHANNELS || frame_bytes > capacity)
        return 0;
    uint8_t *at = frame + GW_HEADER_BYTES;
    gw_put32(at, hello->rate_millihertz);
    gw_put16(at + 4, hello->block_frames);
    at[6] = hello->sample_bytes;
    at[7] = hello->synthetic;
    at[8] = hello->channels;
    at += 9;
    for (uint8_t channel = 0; channel < hello->channels; channel++, at += 5) {
        at[0] = hello->scales[channel].unit;
        gw_put32(at + 1, bits_of(hello->scales[channel].full_scale));
    }
    return gw_seal(frame, capacity, GW_HELLO, frame_bytes - GW_FRAME_BYTES(0));
}

size_t gw_encode_samples(uint8_t *frame, size_t capacity, const gw_hello *hello, gw_stream *stream)
{
    uint32_t frame_bytes =
        GW_SAMPLES_FRAME_BYTES((uint32_t)hello->block_frames * hello->channels * hello->sample_bytes);
    if (frame_bytes > capacity || frame_bytes > GW_FRAME_BYTES(GW_MAX_PAYLOAD_BYTES))
        return 0;
    uint8_t *at = frame + GW_HEADER_BYTES;
    gw_put32(at, (uint32_t)stream->next_index);
    gw_put32(at + 4, (uint32_t)(stream->next_index >> 32));
    gw_put32(at + 8, stream->lost_frames);
    stream->next_index += hello->block_frames;
    return gw_seal(frame, capacity, GW_SAMPLES, frame_bytes - GW_FRAME_BYTES(0));
}

void gw_lose(gw_stream *stream, uint32_t frames)
{
    stream->next_index += frames;
    stream->lost_frames += frames;
}

bool gw_parse_flags(uint8_t kind, const uint8_t *payload, size_t payload_bytes, gw_flags *flags)
{
    if (kind != GW_FLAGS || GW_FRAME_BYTES(payload_bytes) != GW_FLAGS_FRAME_BYTES)
        return false;
    flags->heartbeat = gw_get32(payload);
    flags->relays = gw_get16(payload + 4);
    flags->forced = gw_get16(payload + 6);
    return true;
}
