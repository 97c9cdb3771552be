/* The reference firmware: samples and hellos go out, flags come in and drive the relays.
 *
 * Nothing here waits for the line, so a monitor that has stopped reading cannot keep OK on. */
#include "board.h"
#include "relays.h"
#include "startup.h"

/* In RAM that a reset leaves alone. After a power cut the check is wrong, and nothing is kept. */
extern volatile struct {
    uint32_t relays, check;
} kept;

static gw_relays relays;
static uint16_t energised;

static struct {
    union {
        uint8_t bytes[GW_FRAME_BYTES(GW_MAX_PAYLOAD_BYTES)];
        uint32_t alignment;
    } frame;
    size_t length, sent;
} out;

static uint32_t check_of(uint32_t value) { return gw_crc32((const uint8_t *)&value, 3); }

static uint16_t kept_relays(void) { return kept.check == check_of(kept.relays) ? (uint16_t)kept.relays : 0; }

/* Without the forced ones, which would come back as real. */
static void keep_relays(void)
{
    kept.relays = relays.flags.relays;
    kept.check = check_of(relays.flags.relays);
}

static void set_relays(uint16_t state)
{
    energised = state;
    board_set_relays(state);
}

void drop_ok(void)
{
    gw_relays_init(&relays, kept_relays());
    keep_relays();
    set_relays(gw_relays_state(&relays, 0));
}

static void on_frame(void *context, uint8_t kind, const uint8_t *payload, size_t payload_bytes)
{
    gw_flags flags;
    (void)context;
    if (gw_parse_flags(kind, payload, payload_bytes, &flags))
        gw_relays_hear(&relays, &flags, board_ms());
}

static void mind_relays(gw_decoder *decoder)
{
    uint8_t bytes[64];
    gw_decoder_feed(decoder, bytes, board_receive(bytes, sizeof bytes));
    uint16_t state = gw_relays_state(&relays, board_ms());
    if (relays.flags.relays != kept.relays)
        keep_relays();
    if (state != energised)
        set_relays(state);
}

static size_t next_frame(const gw_hello *hello)
{
    static gw_stream stream;
    static uint32_t hello_ms = 0u - GW_HELLO_EVERY_MS;
    uint32_t lost_frames, now_ms = board_ms();
    if (now_ms - hello_ms >= GW_HELLO_EVERY_MS) {
        hello_ms = now_ms;
        return gw_encode_hello(out.frame.bytes, sizeof out.frame.bytes, hello);
    }
    if (!board_read_block(out.frame.bytes + GW_SAMPLES_AT, &lost_frames))
        return 0;
    gw_lose(&stream, lost_frames);
    return gw_encode_samples(out.frame.bytes, sizeof out.frame.bytes, hello, &stream);
}

int main(void)
{
    static uint8_t incoming[GW_FLAGS_FRAME_BYTES];
    gw_decoder decoder;
    drop_ok();
    const gw_hello *hello = board_start();
    gw_decoder_init(&decoder, incoming, sizeof incoming, on_frame, NULL);
    for (;;) {
        mind_relays(&decoder);
        board_feed_watchdog();
        if (out.sent == out.length) {
            out.length = next_frame(hello);
            out.sent = 0;
        }
        out.sent += board_send(out.frame.bytes + out.sent, out.length - out.sent);
        if (!out.length || out.sent < out.length)
            board_wait(out.length > 0);
    }
}
