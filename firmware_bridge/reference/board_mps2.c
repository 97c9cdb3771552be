/* Arm's MPS2 with the AN385 image, a Cortex-M3, as QEMU emulates it.
 *
 * UART 0 is the link, and the eight LEDs of the serial configuration controller are the relays. There is no
 * ADC, so samples are synthetic: `f` on UART 1 damages the imagined bearing, and any other key mends it. */
#include "board.h"
#include "startup.h"
#include "synthetic.h"

#define CLOCK_HZ 25000000u
#define BAUD 921600u
#define TICK_MS 5u
#define WATCHDOG_MS 2000u
#define BLOCK_FRAMES 128u
#define BLOCK_MS (1000u * BLOCK_FRAMES / SYNTHETIC_RATE_HZ)
/* What an ADC's DMA buffer would hold before it overruns. */
#define BUFFER_BLOCKS 32u
#define CYCLES_PER_MS (CLOCK_HZ / 1000u)

typedef volatile struct { uint32_t data, state, control, interrupts, divider; } uart;
typedef volatile struct { uint32_t control, value, reload; } timer;
typedef volatile struct { uint32_t load, value, control, clear; } watchdog;
typedef volatile struct { uint32_t control, reload, value; } systick;

#define LINK ((uart *)0x40004000)
#define KEYS ((uart *)0x40005000)
#define TIMER ((timer *)0x40000000)
#define WATCHDOG ((watchdog *)0x40008000)
#define SYSTICK ((systick *)0xE000E010)
#define LEDS (*(volatile uint32_t *)0x4002F004)
#define NVIC_ENABLE (*(volatile uint32_t *)0xE000E100)

/* The same two bits serve a UART's state, control and interrupts. */
enum { TX = 1, RX = 2, TX_INTERRUPT = 4, RX_INTERRUPT = 8 };
enum { TIMER_RUN = 1, WATCHDOG_NMI_THEN_RESET = 3, SYSTICK_RUN_AND_INTERRUPT = 7, LINK_IRQS = 3 };

static volatile uint8_t received[256], received_end, received_start;

static void on_tick(void) {}

static void on_room(void) { LINK->interrupts = TX; }

/* The UART holds a single byte. If the ring is full it is dropped, which the CRC will show. */
static void on_byte(void)
{
    LINK->interrupts = RX;
    while (LINK->state & RX) {
        received[received_end] = (uint8_t)LINK->data;
        if ((uint8_t)(received_end + 1) != received_start)
            received_end++;
    }
}

BOARD_VECTORS static handler *const vectors[] = {on_tick, on_byte, on_room};

const gw_hello *board_start(void)
{
    static const gw_hello hello = {
        .rate_millihertz = SYNTHETIC_RATE_HZ * 1000u,
        .block_frames = BLOCK_FRAMES,
        .sample_bytes = sizeof(int16_t),
        .synthetic = true,
        .channels = 2,
        .scales = {{GW_UNIT_G, SYNTHETIC_RANGE_G}, {GW_UNIT_VOLT, SYNTHETIC_RANGE_V}},
    };
    WATCHDOG->load = WATCHDOG_MS * CYCLES_PER_MS;
    WATCHDOG->control = WATCHDOG_NMI_THEN_RESET;
    TIMER->reload = UINT32_MAX;
    TIMER->control = TIMER_RUN;
    SYSTICK->reload = TICK_MS * CYCLES_PER_MS - 1;
    SYSTICK->value = 0;
    SYSTICK->control = SYSTICK_RUN_AND_INTERRUPT;
    LINK->divider = KEYS->divider = CLOCK_HZ / BAUD;
    LINK->control = TX | RX | RX_INTERRUPT;
    KEYS->control = RX;
    NVIC_ENABLE = LINK_IRQS;
    return &hello;
}

/* From a free-running timer, because counting ticks loses time whenever one is served late. */
uint32_t board_ms(void)
{
    static uint32_t now_ms, counted_cycles;
    uint32_t passed_ms = (~TIMER->value - counted_cycles) / CYCLES_PER_MS;
    counted_cycles += passed_ms * CYCLES_PER_MS;
    return now_ms += passed_ms;
}

bool board_read_block(void *samples, uint32_t *lost_frames)
{
    static uint32_t blocks;
    static bool damaged;
    uint32_t waiting = (board_ms() - blocks * BLOCK_MS) / BLOCK_MS;
    if (!waiting)
        return false;
    if (KEYS->state & RX)
        damaged = KEYS->data == 'f';
    uint32_t overrun = waiting > BUFFER_BLOCKS ? waiting - 1 : 0;
    *lost_frames = overrun * BLOCK_FRAMES;
    blocks += overrun;
    synthesise(samples, blocks++ * BLOCK_FRAMES, BLOCK_FRAMES, damaged);
    return true;
}

size_t board_receive(uint8_t *data, size_t capacity)
{
    size_t count = 0;
    for (; count < capacity && received_start != received_end; received_start++)
        data[count++] = received[received_start];
    return count;
}

size_t board_send(const uint8_t *data, size_t count)
{
    size_t sent = 0;
    while (sent < count && !(LINK->state & TX))
        LINK->data = data[sent++];
    return sent;
}

void board_set_relays(uint16_t relays) { LEDS = relays & 0xFFu; }

void board_feed_watchdog(void) { WATCHDOG->clear = 1; }

void board_wait(bool sending)
{
    /* While interrupts are masked, one that comes between the check and the sleep still ends the sleep. */
    __asm__ volatile("cpsid i" ::: "memory");
    if (sending)
        LINK->control |= TX_INTERRUPT;
    if (!sending || LINK->state & TX)
        __asm__ volatile("wfi");
    LINK->control = TX | RX | RX_INTERRUPT;
    __asm__ volatile("cpsie i" ::: "memory");
}
