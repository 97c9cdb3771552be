BOARD ?= mps2
CPU ?= cortex-m3
OUT ?= build

CC = arm-none-eabi-gcc
# There is no C library, so the compiler must not turn loops into calls of memset.
CFLAGS = -mcpu=$(CPU) -mthumb -std=c99 -Os -g -ffreestanding -fno-tree-loop-distribute-patterns \
         -ffunction-sections -fdata-sections -Wall -Wextra -Wpedantic -Wconversion -Werror -I../c
SOURCES = main.c startup.c synthetic.c board_$(BOARD).c $(wildcard ../c/*.c)

$(OUT)/$(BOARD).elf: $(SOURCES) $(wildcard *.h ../c/*.h) board_$(BOARD).ld Makefile
	mkdir -p $(OUT)
	$(CC) $(CFLAGS) -nostdlib -Wl,--gc-sections -T board_$(BOARD).ld $(SOURCES) -lgcc -o $@

.PHONY: emulate
emulate: $(OUT)/mps2.elf
	qemu-system-arm -M mps2-an385 -display none -monitor none -nic none -serial pty -serial stdio \
	    -trace mps2_scc_write -kernel $<
