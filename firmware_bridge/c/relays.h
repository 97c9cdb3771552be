/* From the monitor's flags to the relays. Time is an argument, and may wrap.
 *
 * OK and COVERED vouch for the monitor, so they need a heartbeat that keeps changing. The other relays
 * speak of the gearbox, which silence neither harms nor mends, so they stay as they were last set.
 * A forced relay says nothing of the gearbox, and silence drops it: nobody could end the forcing. */
#ifndef GW_RELAYS_H
#define GW_RELAYS_H

#include "messages.h"

/* As long as the monitor itself waits for a capture before it reports FAILURE. */
#define GW_HEARTBEAT_TIMEOUT_MS 5000u

typedef struct {
    gw_flags flags;
    uint32_t beat_ms, heard_ms;
    bool heard, alive;
} gw_relays;

/* `before_reset` is the last `flags.relays` if the board has kept it, and else 0. */
void gw_relays_init(gw_relays *relays, uint16_t before_reset);

void gw_relays_hear(gw_relays *relays, const gw_flags *flags, uint32_t now_ms);

/* The relays to energise. Call it on every pass of the main loop. */
uint16_t gw_relays_state(gw_relays *relays, uint32_t now_ms);

#endif
