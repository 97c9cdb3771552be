#include "relays.h"

void gw_relays_init(gw_relays *relays, uint16_t before_reset)
{
    relays->flags.heartbeat = relays->beat_ms = relays->heard_ms = 0;
    relays->flags.relays = before_reset;
    relays->flags.forced = 0;
    relays->heard = relays->alive = false;
}

void gw_relays_hear(gw_relays *relays, const gw_flags *flags, uint32_t now_ms)
{
    /* One message proves nothing: it may be the only one that a stuck monitor still sends. */
    if (relays->heard && flags->heartbeat != relays->flags.heartbeat) {
        relays->alive = true;
        relays->beat_ms = now_ms;
    }
    relays->heard = true;
    relays->heard_ms = now_ms;
    relays->flags.heartbeat = flags->heartbeat;
    relays->flags.relays = flags->relays;
    relays->flags.forced = flags->forced;
}

uint16_t gw_relays_state(gw_relays *relays, uint32_t now_ms)
{
    /* Remembered, or an old beat would look fresh again when the clock wraps. */
    if (now_ms - relays->beat_ms >= GW_HEARTBEAT_TIMEOUT_MS)
        relays->alive = false;
    if (now_ms - relays->heard_ms >= GW_HEARTBEAT_TIMEOUT_MS)
        relays->flags.forced = 0;
    int wanted = relays->flags.relays | relays->flags.forced;
    return (uint16_t)(relays->alive ? wanted : wanted & ~(GW_OK | GW_COVERED));
}
