/* All that the firmware needs from a board. No function but board_wait may wait. */
#ifndef BOARD_H
#define BOARD_H

#include "messages.h"

/* Start the tick, the UART, the ADC and a hardware watchdog, and describe the ADC. */
const gw_hello *board_start(void);

uint32_t board_ms(void);

/* Copy the oldest whole block to `samples`, which is aligned to 4 bytes; false if there is none yet.
 * With a block, `lost_frames` is set to the number that are missing just before it. */
bool board_read_block(void *samples, uint32_t *lost_frames);

/* Each returns how many bytes it moved. */
size_t board_receive(uint8_t *data, size_t capacity);
size_t board_send(const uint8_t *data, size_t count);

/* A set bit energises a relay. It must work before board_start, and from a fault handler. */
void board_set_relays(uint16_t relays);

void board_feed_watchdog(void);

/* Sleep until the next tick at most, and if `sending`, only until the UART has room. */
void board_wait(bool sending);

#endif
