#include "startup.h"

#include <stdint.h>

#define AIRCR (*(volatile uint32_t *)0xE000ED0C)
#define AIRCR_RESET 0x05FA0004u

extern uint32_t data_image[], data_start[], data_end[], bss_start[], bss_end[], stack_top[];

void fail(void)
{
    drop_ok();
    __asm__ volatile("dsb" ::: "memory");
    AIRCR = AIRCR_RESET;
    for (;;) {
    }
}

void reset(void)
{
    const uint32_t *from = data_image;
    for (uint32_t *to = data_start; to < data_end; to++)
        *to = *from++;
    for (uint32_t *to = bss_start; to < bss_end; to++)
        *to = 0;
    main();
    fail();
}

__attribute__((section(".vectors.core"), used)) static const struct {
    uint32_t *stack;
    handler *up_to_systick[14];
} vectors = {stack_top, {reset, fail, fail, fail, fail, fail, 0, 0, 0, 0, fail, fail, 0, fail}};
