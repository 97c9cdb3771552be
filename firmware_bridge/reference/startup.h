/* What any Cortex-M does at reset and on a fault. */
#ifndef STARTUP_H
#define STARTUP_H

typedef void handler(void);

/* The board's own table, from SysTick on, goes in this section. */
#define BOARD_VECTORS __attribute__((section(".vectors.board"), used))

/* Drop OK and reset. */
void fail(void);

/* From main.c. */
int main(void);
void drop_ok(void);

#endif
